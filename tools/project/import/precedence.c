/*
 * In a policy the most specific rule wins. In srt and Claude Code a denial nearly always wins,
 * however broad. This rewrites a draft until the two ways give the same verdicts.
 */
#include "policy/base/scoped.h"
#include "policy/base/text.h"
#include "policy/compile/builder.h"
#include "tools/command.h"
#include "tools/project/git_dir.h"
#include "tools/project/import/imported_policy.h"
#include "tools/project/import/overlap.h"

#include <string.h>

/* How much of a looser rule a stricter one covers. */
enum reach { REACH_NONE, REACH_PART, REACH_ALL };

static bool has_wildcard(const char *pattern)
{
    return glob_shape(span_of(pattern)).head < strlen(pattern);
}

static enum reach path_reach(const struct imported_rule *strict, const struct imported_rule *loose)
{
    const char *outer = strict->resolved ? strict->resolved : strict->pattern;
    const char *inner = loose->resolved ? loose->resolved : loose->pattern;
    if (!overlap_within(loose->pattern, strict->pattern) && !overlap_within(inner, outer))
        return REACH_NONE;
    bool certain = !has_wildcard(inner) || path_beneath(inner, outer);
    return certain ? REACH_ALL : REACH_PART;
}

/* ":PORT", or "" */
static const char *port_of(const char *host)
{
    const char *colon = strchr(host + (*host == '[' ? strcspn(host, "]") : 0), ':');
    return colon ? colon : host + strlen(host);
}

static enum reach host_reach(const struct imported_rule *strict, const struct imported_rule *loose)
{
    struct host_pattern outer, inner;
    if (host_parse(strict->target, &outer) || host_parse(loose->target, &inner) ||
        !overlap_host(&inner, &outer))
        return REACH_NONE;
    if (!outer.port || outer.port == inner.port)
        return REACH_ALL;
    /* A rule with a port wins as it is for its own host, and so does a denial for all hosts. */
    bool wins =
        overlap_host(&outer, &inner) || (outer.kind == HOST_ANY && strict->verdict == VERDICT_DENY);
    return inner.port || wins ? REACH_NONE : REACH_PART;
}

static void settle_part(struct imported_policy *imported_policy, const struct imported_rule *strict,
                        struct imported_rule *loose)
{
    if (loose->op == OP_CONNECT) {
        scoped_free char *target = string_format("%s%s", loose->target, port_of(strict->target));
        imported_add(imported_policy,
                     (struct intent){OP_CONNECT, strict->verdict, true, strict->reason}, target);
        return;
    }
    loose->overruled = true;
    imported_warn(imported_policy,
                  "%s: '%s' is left out, as its wildcard could reach into '%s' of %s",
                  loose->reason, loose->target, strict->target, strict->reason);
}

/* Leaving an `ask` rule out would let the rest of its requests through. */
static void settle_request(struct imported_policy *imported_policy,
                           const struct imported_rule *strict, struct imported_rule *loose)
{
    loose->overruled = loose->verdict == VERDICT_ALLOW;
    if (!loose->overruled)
        loose->verdict = VERDICT_DENY;
    imported_warn(imported_policy, "%s: '%s' is %s, as it meets a rule of %s", loose->reason,
                  strchr(loose->target, ' ') + 1, loose->overruled ? "left out" : "denied",
                  strict->reason);
}

static void settle(struct imported_policy *imported_policy, const struct imported_rule *strict,
                   struct imported_rule *loose)
{
    if (strict->op != loose->op || strict->verdict <= loose->verdict || strict->yields ||
        loose->overruled)
        return;
    if (strict->op == OP_HTTP && requests_outrank(strict, loose))
        settle_request(imported_policy, strict, loose);
    enum reach reach = strict->pattern ? path_reach(strict, loose)

                       : strict->op == OP_CONNECT ? host_reach(strict, loose)
                                                  : REACH_NONE;
    if (reach == REACH_ALL)
        loose->overruled = true;
    else if (reach == REACH_PART)
        settle_part(imported_policy, strict, loose);
}

static bool covers(const struct imported_rule *rule, const char *pattern)
{
    if (rule->resolved)
        return path_beneath(pattern, rule->resolved) || path_beneath(pattern, rule->pattern);
    /* A wildcard covers another if it matches that one's text, as `*` does `*.pub`. */
    scoped_free char *text = imported_escape(pattern, "*?");
    return overlap_within(text, rule->pattern);
}

/* The deepest rule that is sure to cover a pattern, or NULL. One that does not yield comes first.
 */
static const struct imported_rule *find_cover(const struct imported_policy *imported_policy,
                                              enum op op, const char *pattern)
{
    const struct imported_rule *best = NULL;
    for (const struct imported_rule *rule = imported_policy->rules;
         rule < imported_policy->rules + imported_policy->count; rule++) {
        if (rule->op != op || rule->overruled || !rule->pattern || !covers(rule, pattern))
            continue;
        if (rule->verdict != VERDICT_ALLOW && !rule->yields)
            return rule;
        size_t depth = strlen(rule->pattern), deepest = best ? strlen(best->pattern) : 0;
        if (depth > deepest || (depth == deepest && rule->verdict == VERDICT_ALLOW))
            best = rule;
    }
    return best;
}

void precedence_close(struct imported_policy *imported_policy, const char *base, const char *path,
                      const char *reason)
{
    scoped_free char *pattern = imported_escape(base ? base : path, IMPORT_WILDCARDS);
    if (!find_cover(imported_policy, OP_WRITE, pattern))
        imported_add_path(imported_policy, (struct intent){OP_WRITE, VERDICT_DENY, true, reason},
                          base, path);
}

static int build_defaults(const struct imported_policy *imported_policy, struct policy **policy)
{
    struct builder *builder = builder_new(imported_policy->dirs);
    if (!builder)
        return problem_set(imported_policy->problem, ENOMEM, "out of memory");
    scoped_free char *git_dir = git_dir_find(imported_policy->dirs->workspace);
    struct source source = {.layer = LAYER_BUILTIN, .base = git_dir};
    int result = builder_add_defaults(builder, imported_policy->problem);
    if (result == 0 && git_dir)
        result = builder_add_preset(builder, &source, "repository", imported_policy->problem);
    if (result == 0)
        result = builder_finish(builder, policy, imported_policy->problem);
    builder_free(builder);
    return result;
}

/* A built-in allow, as for ~/.ssh/known_hosts, would win over an imported denial above it. */
static void cancel_built_in_allows(struct imported_policy *imported_policy)
{
    scoped_free struct policy *policy = NULL;
    imported_policy->error = build_defaults(imported_policy, &policy);
    scoped_free char *workspace =
        imported_escape(imported_policy->dirs->workspace, IMPORT_WILDCARDS);
    for (int i = 0; !imported_policy->error && i < policy_rule_count(policy); i++) {
        struct rule rule = policy_rule(policy, i);
        if (rule.verdict != VERDICT_ALLOW || path_beneath(rule.pattern, "/dev"))
            continue;
        const struct imported_rule *cover = find_cover(imported_policy, rule.op, rule.pattern);
        if (!cover || cover->verdict == VERDICT_ALLOW || !strcmp(cover->pattern, rule.pattern))
            continue;
        const char *inside = path_beneath(rule.pattern, workspace);
        scoped_free char *path =
            string_format(inside ? ".%s" : "%s", inside ? inside : rule.pattern);
        imported_add_path(imported_policy,
                          (struct intent){rule.op, cover->verdict, true, cover->reason},
                          imported_policy->dirs->workspace, path);
    }
}

void precedence_keep(struct imported_policy *imported_policy)
{
    size_t count = imported_policy->count;
    for (size_t strict = 0; strict < count; strict++)
        for (size_t loose = 0; loose < count; loose++)
            settle(imported_policy, &imported_policy->rules[strict],
                   &imported_policy->rules[loose]);
    if (!imported_policy->error)
        cancel_built_in_allows(imported_policy);
}
