/* Reverts one transaction of a run that is still going on. */
#pragma once

#include "policy/base/problem.h"
#include "policy/match/policy.h"

#include <stdint.h>

/* The journal's writer must wait meanwhile, since the revert appends its own records to it. Changes
 * only what the policy allows. Returns 0 or -errno. */
int transaction_revert(const char *directory, uint32_t id, const struct policy *policy,
                       struct problem *problem);
