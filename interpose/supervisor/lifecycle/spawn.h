/* Starts the program, confined. */
#pragma once

#include "interpose/supervisor/lifecycle/saved_signals.h"
#include "interpose/supervisor/supervisor.h"

/* How starting the program went. */
struct start {
    enum { START_OK, START_FAILED, START_UNSUPPORTED } result;
    int error; /* an errno; with START_OK, that of execve */
    struct problem problem;
};

/* Sets supervisor->program and ->listener, and returns when the program has been executed or has
 * failed to be. A worker must have been started. Unless it is NULL, the child calls `confirm` once
 * it has its filter; if that says no, nothing is run and the result is false. */
bool spawn_program(struct supervisor *supervisor, char *const *envp,
                   const struct saved_signals *signals, bool (*confirm)(void), struct start *start);
