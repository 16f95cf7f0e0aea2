/* Makes the environment of a program in a container from the image's and the host's. */
#pragma once

#include "policy/match/policy.h"

/* Changes this process's own, which is the image's. `host` is already filtered. Returns 0 or -1. */
int variables_merge(const struct policy *policy, const char *const *host, const char *cwd);
