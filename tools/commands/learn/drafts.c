/* Keeps the lines of a proposal, and the policy that they would make. */
#include "policy/base/scoped.h"
#include "tools/commands/learn/learn.h"

const struct policy *drafts_policy(const struct proposal *proposal)
{
    return proposal->trial ? proposal->trial : proposal->project->policy;
}

struct new_rule draft_as_rule(const struct draft *draft)
{
    static const char *const keys[] = {
        [DRAFT_PRESET] = "include", [DRAFT_KEEP] = "deny", [DRAFT_ALLOW] = "allow"};
    return (struct new_rule){.section =
                                 draft->kind == DRAFT_PRESET ? "policy" : op_name(draft->section),
                             .key = keys[draft->kind],
                             .target = draft->target};
}

struct policy *drafts_compile(const struct proposal *proposal)
{
    struct problem ignored;
    struct policy *policy = NULL;
    struct builder *builder = builder_from_policy(proposal->project->policy);
    struct source source = {.layer = LAYER_PROJECT, .name = "proposal"};
    if (!builder)
        return NULL;
    int error = 0;
    for (size_t i = 0; i < proposal->count && error == 0; i++) {
        struct new_rule rule = draft_as_rule(&proposal->drafts[i]);
        scoped_free char *text =
            string_format("[%s]\n%s = %s\n", rule.section, rule.key, rule.target);
        error = builder_add_text(builder, &source, text, strlen(text), &ignored);
    }
    if (error == 0)
        error = builder_finish(builder, &policy, &ignored);
    builder_free(builder);
    return error == 0 ? policy : NULL;
}

void drafts_add(struct proposal *proposal, enum draft_kind kind, enum op section,
                const char *target, const struct users *users)
{
    for (size_t i = 0; i < proposal->count; i++) {
        struct draft *draft = &proposal->drafts[i];
        if (draft->kind == kind && draft->section == section && !strcmp(draft->target, target)) {
            users_merge(&draft->users, users);
            return;
        }
    }
    if (proposal->count < DRAFT_LIMIT)
        proposal->drafts[proposal->count++] =
            (struct draft){kind, section, string_format("%s", target), *users};
}

void drafts_drop(struct proposal *proposal, size_t keep)
{
    while (proposal->count > keep)
        free(proposal->drafts[--proposal->count].target);
}

void drafts_adopt(struct proposal *proposal, size_t known)
{
    struct policy *policy = proposal->count > known ? drafts_compile(proposal) : NULL;
    if (!policy) {
        drafts_drop(proposal, known);
        return;
    }
    free(proposal->trial);
    proposal->trial = policy;
}
