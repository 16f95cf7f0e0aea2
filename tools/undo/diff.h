/* Shows what runs changed. */
#pragma once

#include "tools/undo/history.h"
#include "tools/undo/job.h"

/* A patch is printed as it is, so it must not go straight to a terminal. Returns the exit status.
 */
int diff_print(const struct undo_job *job, struct history *history);
