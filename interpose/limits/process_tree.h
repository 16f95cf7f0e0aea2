/* Measures and signals the descendants of a process, on Linux. The cost grows with their number,
 * not with the machine's. One that is being reparented can be missed by a single call. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct tree_usage {
    uint64_t memory; /* bytes resident or swapped, less what mapped files could give back */
    uint64_t threads;
};

bool process_tree_is_visible(void);

/* Unless `exactly`, which is much slower, a page counts once for each process that maps it. */
struct tree_usage process_tree_measure(pid_t root, bool exactly);

void process_tree_signal(pid_t root, int number);
