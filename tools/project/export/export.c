/* The way from a compiled policy to another sandbox's settings. */
#include "policy/base/memory.h"
#include "policy/base/scoped.h"
#include "tools/project/export/plan.h"

#include <string.h>

enum { RULE_LIMIT = 2000, SETTING_ROOM = 16 };

static const struct format *const formats[] = {&format_srt, &format_claude, &format_codex,
                                               &format_cursor};

/* So that no rule is dropped silently, whatever sections a policy gains. */
static void note_unhandled(struct plan *plan)
{
    static const char cause[] = "it has no such setting";
    for (int i = 0; i < plan->rule_count; i++) {
        const struct rule *rule = &plan->rules[i];
        if (plan->handled[i] || rule->ignored)
            continue;
        if (rule->op == OP_SECRET && !plan->withholds_secrets) {
            plan_note(plan, i, EFFECT_LOOSER,
                      "commands get the real value of the secret's variable");
        } else if (rule->op == OP_SECRET) {
            plan_note(plan, i, EFFECT_STRICTER,
                      "the secret is not supplied in this way, and commands do not see it");
        } else if (rule->op >= OP_UNDO || rule->sets) {
            if (rule->layer != LAYER_BUILTIN)
                plan_note(plan, i, EFFECT_LEFT_OUT, cause);
        } else if (rule->verdict != VERDICT_ALLOW) {
            plan_note(plan, i, EFFECT_LOOSER, cause);
        } else if (rule->op == OP_CONNECT || rule->op == OP_LISTEN) {
            plan_note(plan, i, EFFECT_STRICTER, cause);
        } else {
            plan_note(plan, i, EFFECT_LEFT_OUT, cause);
        }
    }
}

static void note_setting(struct plan *plan, enum effect effect, const char *name)
{
    plan->exported->differences[plan->exported->difference_count++] =
        (struct difference){effect, "it has no such setting", RULE_NONE, name};
}

static void note_settings(struct plan *plan)
{
    for (enum limit limit = 0; limit < LIMIT_COUNT; limit++) {
        bool journal = limit == LIMIT_UNDO_SIZE || limit == LIMIT_UNDO_FILE;
        if (policy_sets_limit(plan->policy, limit))
            note_setting(plan, journal ? EFFECT_LEFT_OUT : EFFECT_LOOSER, limit_name(limit));
    }
    if (policy_container(plan->policy))
        note_setting(plan, EFFECT_LOOSER, "container");
    if (policy_audits(plan->policy))
        note_setting(plan, EFFECT_STRICTER, "mode");
    for (const char *const *caveat = plan->format->caveats; *caveat; caveat++)
        plan_note(plan, RULE_NONE, EFFECT_LOOSER, *caveat);
}

static void note_questions(struct plan *plan)
{
    for (int i = 0; i < plan->rule_count; i++) {
        enum op op = plan->rules[i].op;
        if (plan->rules[i].verdict == VERDICT_ASK && plan->handled[i] &&
            (op == OP_READ || op == OP_WRITE || op == OP_CONNECT || op == OP_HTTP))
            plan_note(plan, i, EFFECT_STRICTER, "an ask rule is exported as a denial");
    }
}

static int fill(struct plan *plan, struct problem *problem)
{
    int own = 0;
    for (int i = 0; i < plan->rule_count; i++) {
        plan->rules[i] = policy_rule(plan->policy, i);
        own += plan->rules[i].layer != LAYER_BUILTIN;
    }
    if (own > RULE_LIMIT)
        return problem_set(problem, E2BIG,
                           "the policy has %d rules, and at most %d can be exported; name a "
                           "directory or use a wildcard instead",
                           own, RULE_LIMIT);
    int result = plan_hosts(plan, problem);
    if (result < 0)
        return result;
    plan_paths(plan);
    plan_sockets(plan);
    plan->exported->text = plan->format->write(plan);
    note_questions(plan);
    note_unhandled(plan);
    note_settings(plan);
    return plan->exported->text ? 0 : problem_set(problem, ENOMEM, "out of memory");
}

static void plan_release(struct plan *plan)
{
    for (struct path_entry *entry = plan->paths; entry != plan->paths_end; entry++) {
        free(entry->pattern);
        free(entry->literal);
        free(entry->text);
    }
    free(plan->paths);
    free(plan->hosts);
    free(plan->rules);
    free(plan->handled);
    json_decref(plan->sockets);
}

int export_policy(const struct policy *policy, const char *format, struct exported *exported,
                  struct problem *problem)
{
    *exported = (struct exported){0};
    struct plan plan = {policy, .exported = exported, .rule_count = policy_rule_count(policy)};
    for (size_t i = 0; i < COUNT(formats); i++)
        if (!strcmp(formats[i]->name, format))
            plan.format = formats[i];
    if (!plan.format)
        return problem_set(problem, EINVAL, "unknown format '%.80s'; use --format " EXPORT_FORMATS,
                           format);
    size_t count = (size_t)plan.rule_count;
    plan.rules = memory_allocate(count + 1, sizeof *plan.rules);
    plan.handled = memory_allocate(count + 1, sizeof *plan.handled);
    exported->differences = memory_allocate(count * EFFECT_COUNT + LIMIT_COUNT + SETTING_ROOM,
                                            sizeof *exported->differences);
    int result = fill(&plan, problem);
    plan_release(&plan);
    if (result < 0)
        export_release(exported);
    return result;
}

void export_release(struct exported *exported)
{
    free(exported->text);
    free(exported->differences);
    *exported = (struct exported){0};
}
