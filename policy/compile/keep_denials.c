/*
 * Makes the policy of an audit that keeps its denials: the policy itself, followed in the same
 * block by a copy in which whatever no rule denies is allowed. That copy is what is enforced.
 */
#include "policy/compile/build.h"
#include "policy/match/block.h"

#include <stdlib.h>

struct policy *policy_waive_defaults(const struct policy *policy)
{
    size_t offset = (policy->size + _Alignof(struct policy) - 1) & -_Alignof(struct policy);
    struct policy *both = calloc(1, offset + policy->size);
    if (!both)
        return NULL;
    memcpy(both, policy, policy->size);
    both->enforced = (uint32_t)offset;
    struct policy *enforced = memcpy((char *)both + offset, policy, policy->size);
    enforced->allows_by_default = true;
    for (uint32_t i = 0; i < enforced->rule_count; i++) {
        struct stored_rule *rule = (struct stored_rule *)block_rule(enforced, (int)i);
        if (rule->flags & RULE_FALLBACK)
            rule->verdict = VERDICT_ALLOW;
    }
    return both;
}
