/* The journals of one workspace, and which of them have been reverted. */
#pragma once

#include "tools/project/project.h"
#include "tools/undo/label.h"
#include "tools/undo/seal.h"

#include <stddef.h>

#define scoped_history __attribute__((cleanup(history_release)))

struct history_entry {
    char *directory;
    const char *name; /* its last component */
    struct label label;
    struct seal_summary summary; /* zero while it is running, or if it is damaged */
    uint64_t written;            /* when its last record was, in nanoseconds since 1970 */
    bool running;                /* it is still being written */
    bool damaged;                /* then the label may have no more than the run's id */
    bool reverted;               /* a run that is undone, or an undo that is redone */
    bool selected;
};

/* Start it zeroed. */
struct history {
    struct history_entry *entries; /* in the order of their last changes */
    size_t count;
};

/* Adds the journals in one workspace's directory of the store. Returns 0 or -errno. */
int history_add_directory(struct history *history, const char *directory);

/* Loads a workspace's journals. Having none is no error. */
int history_load(const struct project *project, const char *workspace, struct history *history,
                 struct problem *problem);
void history_release(struct history *history);

/* flocks a workspace's directory of the store: LOCK_EX to revert or remove journals, and LOCK_SH to
 * read them. Returns a descriptor or -errno. */
int history_lock(const char *directory, int operation);

int history_set_reverted(struct history_entry *entry, bool reverted); /* 0 or -errno */

/* Whether an undo or a redo was made to revert the other journal. */
bool history_reverts(const struct history_entry *entry, const struct history_entry *other);

/* Whether it is a run that has ended, changed something and is not undone. */
bool history_is_pending(const struct history_entry *entry);

/* "running", "damaged", "undone", "partly undone", "incomplete", or NULL for none of those. */
const char *history_state(const struct history *history, const struct history_entry *entry);
