/* A rule's pattern is "NAME HOST" or "NAME=COMMAND". */
#include "tools/secrets/rules.h"

#include "policy/base/memory.h"

#include <fnmatch.h>
#include <string.h>

static size_t name_length(const struct rule *rule)
{
    return strcspn(rule->pattern, " =");
}

bool secret_rule_injects(const struct rule *rule)
{
    return rule->op == OP_SECRET && !rule->ignored && rule->pattern[name_length(rule)] == ' ';
}

char *secret_rule_name(const struct rule *rule)
{
    return string_format("%.*s", (int)name_length(rule), rule->pattern);
}

const char *secret_rule_target(const struct rule *rule)
{
    return rule->pattern + name_length(rule) + 1;
}

static const char *find_last(const struct policy *policy, const char *name, char separator)
{
    size_t length = strlen(name);
    for (int i = policy_rule_count(policy) - 1; i >= 0; i--) {
        struct rule rule = policy_rule(policy, i);
        if (rule.op == OP_SECRET && !rule.ignored && strncmp(rule.pattern, name, length) == 0 &&
            rule.pattern[length] == separator)
            return secret_rule_target(&rule);
    }
    return NULL;
}

bool secret_is_injected(const struct policy *policy, const char *name)
{
    return find_last(policy, name, ' ');
}

const char *secret_find_command(const struct policy *policy, const char *name)
{
    return find_last(policy, name, '=');
}

/* A decision names only one of the denials that match. With no giver, any but a mask counts. */
static bool has_denial(const struct policy *policy, const struct rule *giver, const char *name)
{
    for (int i = 0; i < policy_rule_count(policy); i++) {
        struct rule rule = policy_rule(policy, i);
        bool stronger =
            !giver || rule.layer > giver->layer ||
            (rule.group != 0 && (rule.group != giver->group || rule.layer == LAYER_OPTIONS));
        if (rule.op == OP_ENV && rule.verdict != VERDICT_ALLOW && stronger &&
            !(rule.masks && (!giver || giver->masks)) &&
            fnmatch(rule.pattern, name, rule.fold_case ? FNM_CASEFOLD : 0) == 0)
            return true;
    }
    return false;
}

bool variable_is_overruled(const struct policy *policy, const struct rule *giver, const char *name)
{
    return policy_decide(policy, &(struct request){.op = OP_ENV, .variable = name}).verdict !=
               VERDICT_ALLOW &&
           has_denial(policy, giver, name);
}

bool variable_has_denial(const struct policy *policy, const char *name)
{
    return has_denial(policy, NULL, name);
}
