/* Ends a run that reaches its limit on time, memory or processes. One run to a process. */
#pragma once

#include "interpose/sandbox.h"

static inline bool watchdog_is_needed(const struct policy *policy)
{
    return policy_limit(policy, LIMIT_TIME) || policy_limit(policy, LIMIT_MEMORY) ||
           policy_limit(policy, LIMIT_PROCESSES);
}

/* Returns -ENOTSUP if the run has a limit that this platform cannot enforce. */
int watchdog_check_support(const struct sandbox *sandbox, struct problem *problem);

/* Watches the descendants of `root`, a subreaper, from a thread of its own. If `waiting` is not 0,
 * it is the program, not yet running, and is made the kernel's first choice when memory runs out.
 * Does nothing for a run without limits. */
void watchdog_start(const struct sandbox *sandbox, pid_t root, pid_t waiting);

/* The run's wait status, given the program's: a signal if a limit was reached. */
int watchdog_status(int status);
