/* Finds and signals the processes that descend from this one, which must be a subreaper. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

struct descendants {
    /* Children that are not the sandbox's, which are skipped with their descendants. */
    const pid_t *excluded;
    size_t excluded_count;
    /* What the last scan found. Zombies do not count. */
    int count;
    bool running;
    pid_t first;
    char first_name[16];
};

/* Scans /proc, and sends each descendant the signal unless it is 0. */
void descendants_signal(struct descendants *descendants, int number);
