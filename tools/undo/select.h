/* Chooses the journals that a request means, by setting `selected` in their entries. */
#pragma once

#include "tools/undo/history.h"
#include "tools/undo/job.h"

/* Whether the job may see this journal: from inside, only those of its own session. */
bool select_may_see(const struct undo_job *job, const struct history_entry *entry);

/* Selects runs, or for a redo, undos. Returns 0; -ENOENT if there are no such changes; -ESTALE if
 * there are, but not in a journal that can be used; or another -errno. */
int select_journals(const struct undo_job *job, struct history *history, struct problem *problem);

/* The net effect of the selected journals. With `remaining`, less what has been reverted of it. */
int select_effect(const struct history *history, bool remaining, struct effect **effect,
                  struct problem *problem);
