/* The signal state that Cordon was started with, which the program is to have. */
#pragma once

#include <signal.h>
#include <stddef.h>

struct saved_signals {
    sigset_t mask;
    struct sigaction child_action;
};

/* Safe after vfork. */
static inline void saved_signals_restore(const struct saved_signals *saved)
{
    sigaction(SIGCHLD, &saved->child_action, NULL);
    sigprocmask(SIG_SETMASK, &saved->mask, NULL);
}
