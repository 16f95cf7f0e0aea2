/* Reverts one transaction of a run that is still going on. */
#pragma once

#include "policy/base/problem.h"
#include "policy/match/policy.h"

#include <stdint.h>

struct transaction {
    uint32_t id;
    /* When its changes were made, in ms since the epoch. A file that last changed at another time
     * has someone else's work, of which the journal knows nothing if it came from outside. */
    const struct period {
        int64_t start, end;
    } * periods;
    size_t period_count;
};

/* The journal's writer must wait meanwhile, since the revert appends its own records to it. Changes
 * only what the policy allows. Returns 0 or -errno. */
int transaction_revert(const char *directory, const struct transaction *transaction,
                       const struct policy *policy, struct problem *problem);
