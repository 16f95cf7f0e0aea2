/* Undoes runs, or redoes them, and says what was done or what stood in the way. */
#pragma once

#include "tools/undo/history.h"
#include "tools/undo/job.h"

/* The history must be locked. Returns the exit status. */
int rewind_history(const struct undo_job *job, struct history *history);
