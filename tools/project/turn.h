/* A turn is what an agent does between two prompts. It is named by the time of the first. */
#pragma once

#include "tools/project/project.h"

/* Starts a turn of the project's session, which must have begun. Returns 0 or -errno. */
int turn_begin(const struct project *project, const char *time, struct problem *problem);

/* The session's turn, to be freed; or NULL if its agent has reported no prompt. */
char *turn_current(const struct project *project);
