/* Lists the runs that have journals, and the space that these take. */
#pragma once

#include "tools/undo/history.h"
#include "tools/undo/request.h"

#include <jansson.h>

/* Returns the exit status. */
int overview_print(const struct undo_job *job, const struct history *history);

/* From outside or inside a sandbox: an object that gives history_state by run id, or NULL. */
json_t *overview_states(const struct project *project);

/* "+2 ~1 -30", without the counts that are 0. */
void overview_add_counts(struct formatter *output, long long created, long long modified,
                         long long deleted);
