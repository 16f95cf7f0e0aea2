/* Finds the presets that fit what was needed, and keeps them from lifting a denial. */
#include "policy/base/scoped.h"
#include "tools/commands/learn/learn.h"

#define KEEP_LIMIT 2 /* a preset that lifts more than this is the user's to choose */

struct fitting {
    const struct policy *before, *after;
    struct users users;
    bool fits;
};

bool folded_is_allowed(const struct folded *folded, const struct policy *policy)
{
    struct request request = {.op = folded->section,
                              .path = folded->example,
                              .makes_directory = folded->example_is_directory};
    return policy_decide(policy, &request).verdict == VERDICT_ALLOW;
}

static void try_example(const struct folded *folded, void *context)
{
    struct fitting *fitting = context;
    if (!folded_is_allowed(folded, fitting->after) || folded_is_allowed(folded, fitting->before))
        return;
    fitting->fits = true;
    users_merge(&fitting->users, folded->users);
}

size_t presets_lifting(const struct policy *before, const struct policy *after, struct rule *rules,
                       size_t room)
{
    size_t count = 0;
    for (int i = 0; i < policy_rule_count(after); i++) {
        struct rule rule = policy_rule(after, i);
        struct problem ignored;
        struct parsed_request parsed = {0};
        if (rule.verdict != VERDICT_ALLOW || rule.derived || rule.op >= OP_UNDO ||
            request_parse(rule.op, rule.pattern, &parsed, &ignored) < 0)
            continue;
        struct decision old = policy_decide(before, &parsed.request);
        if (learn_is_explicit(before, &old) &&
            policy_decide(after, &parsed.request).verdict == VERDICT_ALLOW && count++ < room)
            rules[count - 1] = rule;
        free(parsed.storage);
    }
    return count;
}

/* With the preset just drafted: whether it fits, given the denials that this drafts after it. */
static bool fit_preset(struct proposal *proposal, struct needs *paths[PATH_SECTIONS])
{
    struct draft *preset = &proposal->drafts[proposal->count - 1];
    scoped_free struct policy *after = drafts_compile(proposal);
    struct fitting fitting = {.before = drafts_policy(proposal), .after = after};
    for (int section = 0; after && section < PATH_SECTIONS; section++)
        needs_fold(paths[section], try_example, &fitting);
    if (!fitting.fits)
        return false;
    preset->users = fitting.users;

    struct rule lifting[KEEP_LIMIT];
    size_t count = presets_lifting(fitting.before, after, lifting, KEEP_LIMIT);
    for (size_t i = 0; i < count && count <= KEEP_LIMIT; i++) {
        const char *equals = strchr(lifting[i].text, '=');
        if (!equals)
            return false;
        drafts_add(proposal, DRAFT_KEEP, lifting[i].op, equals + 1 + strspn(equals + 1, " "),
                   &fitting.users);
    }
    return count <= KEEP_LIMIT;
}

void presets_draft(struct proposal *proposal, struct needs *paths[PATH_SECTIONS])
{
    const struct preset *preset;
    for (size_t i = 0; (preset = preset_at(i)); i++) {
        size_t known = proposal->count;
        /* No denial could keep it from putting a credential at every command's disposal. */
        if (preset->selectable && !strstr(preset->text, "[secret]"))
            drafts_add(proposal, DRAFT_PRESET, OP_COUNT, preset->name, &(struct users){0});
        if (proposal->count > known && !fit_preset(proposal, paths))
            drafts_drop(proposal, known);
        drafts_adopt(proposal, known);
    }
}
