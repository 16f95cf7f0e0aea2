/* A session's private directory, and the record in it that keeps the first run's workspace. */
#pragma once

#include "tools/project/project.h"

/* Sets the project's session and session_dir, if there is a session, and makes nothing. */
int session_locate(const struct options *options, struct project *project, struct problem *problem);

/* Sets the project's workspace from its session's record. Returns 0, with the workspace left
 * NULL, if the session has not begun. */
int session_recall(struct project *project, struct problem *problem);

/* Records the workspace. -EEXIST if another run has just done so. */
int session_begin(const struct options *options, struct project *project, struct problem *problem);

/* Ends the project's session, or without one all sessions of its workspace. Returns how many
 * runs were alive. */
int session_stop(const struct project *project, struct problem *problem);
