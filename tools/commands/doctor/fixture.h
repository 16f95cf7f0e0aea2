/* The scratch directory in which one call is tried, and the traces that the call leaves there. */
#pragma once

#include "tools/commands/doctor/probes.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct fixture {
    char *path;
    uint64_t fingerprint;
    int listener;
    pid_t victim;
};

/* Takes `path`, whose parent exists. What is `foreign` (a process to signal, a name to look up)
 * lies outside any sandbox. Returns 0 or -errno; release the fixture either way. */
int fixture_make(struct fixture *fixture, char *path, enum family family, bool foreign);

/* Whether a file changed, the socket was connected to, or the foreign process was signalled. */
bool fixture_was_touched(struct fixture *fixture);

/* Leaves the files, for fixture_remove_tree. */
void fixture_release(struct fixture *fixture);

void fixture_remove_tree(const char *path);
