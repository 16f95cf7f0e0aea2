/*
 * Puts back the tree as it was before an effect's journals.
 *
 * A revert writes a journal of its own, and keeps no other record of its progress. So:
 * - to redo, revert the effect of the undo's journals;
 * - to finish an undo that was killed or failed, or to undo the rest after an undo by path, revert
 *   the effect of the runs' journals followed by that undo's.
 */
#pragma once

#include "interpose/journal/journal.h"
#include "tools/undo/effect.h"
#include "tools/undo/seal.h"

enum obstacle {
    OBSTACLE_CHANGED, /* it is not as the run left it, or was changed between two of the runs */
    OBSTACLE_ADDED,   /* it is new, in a directory that would be removed */
    OBSTACLE_DENIED,  /* by `limit`; `force` does not lift this */
    OBSTACLE_FAILED,  /* while reverting: `error`, an errno, says why */
};

struct revert_request {
    struct selection selection;
    bool force;
    bool old_times; /* for a dry run: changed files get their old times too */
    /* Any of these three may be NULL. */
    const char *workspace;       /* searched for the other names of a file with hard links */
    const struct policy *skips;  /* what its [undo] rules skip goes with its directory */
    const struct policy *limit;  /* from inside a sandbox: change only what this allows */
    struct journal_settings own; /* the revert's journal, beside those that it reverts */

    /* Either may be NULL. */
    void (*obstacle)(enum obstacle obstacle, const char *path, int error, void *context);
    void (*progress)(uint64_t done, uint64_t total, void *context);
    void *context;
};

/* Changes nothing. Returns 0; 1 after reporting each obstacle that stops the revert (with `force`,
 * the others are reported too); or -errno, as for a saved file that is damaged. */
int revert_check(struct effect *effect, const struct revert_request *request,
                 struct problem *problem);

/* Checks, returning as above; then reverts, and seals its journal, which exists only if it changed
 * something. It goes on past a path that fails, and then returns -errno, and its seal says
 * `incomplete`. After this the effect can only be freed. SIGIO must be blocked or ignored. */
int revert(struct effect *effect, const struct revert_request *request,
           struct seal_summary *summary, struct problem *problem);
