/* Makes the arguments that the letters of a signature stand for. Each call has its own process. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct argument {
    bool is_int; /* else it is as wide as a pointer */
    intptr_t value;
};

struct scene {
    bool writes;  /* whether an open is for writing */
    pid_t victim; /* the process to signal */
    bool owns_victim;
    union {
        int number;
        void *pointer;
        char room[4096];
    } results[4]; /* one for each '&' */
    int result_count;
};

/* Exits if the letter is unknown or the fixture is incomplete. */
struct argument argument_make(char letter, struct scene *scene);
