/* Matches the operation and the target of a denial, as its message shows them, against [quiet]. */
#include "tools/report/quiet.h"

#include <fnmatch.h>
#include <string.h>

static bool matches(const char *pattern, const char *op, const char *target)
{
    size_t length = op ? strlen(op) : 0;
    return op && strncmp(pattern, op, length) == 0 && pattern[length] == ' ' &&
           fnmatch(pattern + length + 1, target, FNM_LEADING_DIR) == 0;
}

bool quiet_covers(const struct policy *policy, const struct record *record)
{
    if (record->rule.admin || !policy_has(policy, TRAIT_QUIETS))
        return false;
    for (int i = 0; i < policy_rule_count(policy); i++) {
        struct rule rule = policy_rule(policy, i);
        if (rule.op == OP_QUIET && !rule.ignored &&
            (matches(rule.pattern, record->op, record->target) ||
             matches(rule.pattern, record->section, record->target)))
            return true;
    }
    return false;
}
