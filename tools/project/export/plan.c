/* The parts of a plan that every format uses. */
#include "tools/project/export/plan.h"

#include "policy/base/memory.h"
#include "policy/base/scoped.h"
#include "policy/base/text.h"

#include <string.h>

void plan_note(struct plan *plan, int rule, enum effect effect, const char *cause)
{
    struct exported *exported = plan->exported;
    for (size_t i = 0; rule != RULE_NONE && i < exported->difference_count; i++)
        if (exported->differences[i].rule == rule && exported->differences[i].effect == effect)
            return;
    exported->differences[exported->difference_count++] =
        (struct difference){effect, cause, rule, NULL};
}

void plan_append(json_t *list, const char *string)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        if (!strcmp(json_string_value(json_array_get(list, i)) ?: "", string))
            return;
    json_array_append_new(list, json_string(string));
}

char *plan_dump(json_t *settings)
{
    scoped_free char *text = json_dumps(settings, JSON_INDENT(2));
    json_decref(settings);
    return text ? string_format("%s\n", text) : NULL;
}

static bool is_variable_name(const char *name, bool wildcards)
{
    static const char characters[] =
        "*?0123456789_ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    return !strchr("0123456789", name[0]) && !name[strspn(name, characters + (wildcards ? 0 : 2))];
}

json_t *plan_variables(struct plan *plan, bool wildcards)
{
    json_t *names = json_array();
    for (int i = 0; i < plan->rule_count; i++) {
        const struct rule *rule = &plan->rules[i];
        if (rule->op == OP_SECRET && !rule->ignored) {
            scoped_free char *name =
                string_format("%.*s", (int)strcspn(rule->pattern, " ="), rule->pattern);
            plan_append(names, name);
            plan->withholds_secrets = true;
        }
        if (rule->op != OP_ENV || rule->sets)
            continue;
        plan->handled[i] = true;
        struct request request = {.op = OP_ENV, .variable = rule->pattern};
        bool literal = !strpbrk(rule->pattern, "*?[\\");
        if (rule->verdict == VERDICT_ALLOW) {
            if (wildcards)
                plan_note(plan, i, EFFECT_STRICTER, "a removed variable can have no exception");
        } else if (literal && policy_decide(plan->policy, &request).verdict == VERDICT_ALLOW) {
            continue;
        } else if (is_variable_name(rule->pattern, wildcards)) {
            plan_append(names, rule->pattern);
        } else {
            plan_note(plan, i, EFFECT_LOOSER,
                      "it removes variables only by plain name; deny each that you have");
        }
    }
    return names;
}
