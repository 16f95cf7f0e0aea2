/* The seal of a journal says what its run left each path as, so that later changes are noticed. */
#pragma once

#include "policy/base/problem.h"

#include <stdbool.h>
#include <stdint.h>

struct seal_summary {
    uint64_t created, modified, deleted; /* net, of all but directories; a move is `modified` */
    uint64_t directories;                /* made, removed, moved or given other metadata */
    uint64_t bytes;                      /* that the journal takes on disk */
    bool incomplete;                     /* something could not be saved */
    bool deleted_history;                /* a git repository's objects directory is gone */
    bool late; /* its writer was killed, so it was sealed later. An undo like this is unfinished */
};

/* Seals a journal that has just been closed. Returns 0 or -errno: -ENOENT if there is none. */
int seal_write(const char *directory, bool incomplete, struct seal_summary *summary,
               struct problem *problem);

/* Reads the summary alone, or seals the journal late. -EBUSY if it is still being written. */
int seal_summarize(const char *directory, struct seal_summary *summary, struct problem *problem);
