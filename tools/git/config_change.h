/* Judges a change to a git configuration by the settings that differ. */
#pragma once

#include "policy/match/policy.h"

/* NULL if every setting that is added, changed or removed is known to run no program and to
 * redirect nothing that git trusts. Otherwise the reason, which names the key; the caller frees it.
 * The policy tells which local repositories a command could have put hooks in. */
char *config_change_judge(const struct policy *policy, const char *path, const char *old,
                          const char *new);
