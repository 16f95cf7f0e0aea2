/* A session's private directory, and the record in it that keeps the first run's workspace. */
#pragma once

#include "tools/project/project.h"

#include <time.h>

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

/* Visits the sessions of the project's workspace, each as a copy of the project that borrows all
 * that it points to. `used` is when a run last joined or left it. */
void session_each(const struct project *project,
                  void (*visit)(const struct project *in_session, struct timespec used,
                                void *context),
                  void *context);

/* If the project has no session, gives it the workspace's latest. -ENOENT if there is none. */
int session_take_latest(struct project *project);
