/* Lists the runs that have journals, and the space that these take. */
#pragma once

#include "tools/undo/history.h"
#include "tools/undo/job.h"

/* Returns the exit status. */
int overview_print(const struct undo_job *job, const struct history *history);

/* "+2 ~1 -30", without the counts that are 0. */
void overview_add_counts(struct formatter *output, long long created, long long modified,
                         long long deleted);
