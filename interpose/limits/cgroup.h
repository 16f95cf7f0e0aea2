/*
 * A run's cgroup, on Linux, where the user has been delegated a part of the v2 hierarchy. A cgroup
 * with processes cannot pass controllers on, so the run's is made beside Cordon's own. One run to a
 * process.
 */
#pragma once

#include "policy/match/policy.h"

/* Whether cgroup_make would succeed. */
bool cgroup_is_delegated(void);

/* Returns the path of its cgroup.procs, or NULL if the policy needs none or none can be made. */
const char *cgroup_make(const struct policy *policy);

/* Whether the kernel has killed a process for LIMIT_MEMORY, or refused one for LIMIT_PROCESSES. */
bool cgroup_was_reached(enum limit limit);

int cgroup_kill(void);

/* Does nothing if there is none, or if it still has processes. */
void cgroup_remove(void);
