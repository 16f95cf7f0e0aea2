/* Finds and signals the processes that descend from this one, which must be a subreaper. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

struct descendants {
    /* Children that are not the sandbox's, and are left alone with all of theirs. */
    const pid_t *spared;
    size_t spared_count;
    /* What the last census found. Zombies do not count. */
    int count;
    bool running;
    pid_t first;
    char first_name[16];
};

/* Takes a census, and sends each the signal unless it is 0. */
void descendants_signal(struct descendants *descendants, int number);
