/* Carries what the user's rules mean over to git's directories, which they seldom spell out. */
#include "policy/compile/builder.h"

/* Git writes FILE.lock and renames it, so whoever allows a protected file means its lock too. */
static bool is_lock_of(const char *lock, const char *file)
{
    size_t length = strlen(file);
    return strncmp(lock, file, length) == 0 && strcmp(lock + length, ".lock") == 0;
}

/* A linked worktree keeps its history outside the workspace, and that is read-only with it. */
static bool is_outside_root(const struct builder *builder, const struct stored_rule *denial,
                            const char *workspace)
{
    return strcmp(builder_string(builder, denial->text), "deny = .") == 0 &&
           !path_beneath(builder_string(builder, denial->pattern), workspace);
}

/* The workspace, or its `.git`, which in a linked worktree is only a pointer. */
static bool holds_history(const struct builder *builder, const char *pattern)
{
    char buffer[PATH_ROOM];
    struct text path = text_start(buffer, sizeof buffer);
    glob_add_unescaped(&path, span_of(pattern));
    const char *rest = path_beneath(buffer, builder_string(builder, builder->head.workspace));
    return rest && (!*rest || strcmp(rest, "/.git") == 0);
}

/*
 * Git, outside the sandbox, writes through a symlink among its data. The exception is `modules`:
 * git makes a symlink in each new git directory there, to learn whether the file system has them.
 */
static void forbid_symlinks(const struct builder *builder, struct buffer *rules,
                            struct stored_rule rule)
{
    if (strcmp(builder_string(builder, rule.text), "allow = ./modules") == 0)
        return;
    for (size_t i = rules_count(rules); i-- > 0 && rules_at(rules, i)->text == rule.text;)
        rules_at(rules, i)->flags |= RULE_NO_SYMLINKS;
}

void repository_derive(const struct builder *builder, struct buffer *rules, struct stored_rule rule)
{
    if (rule.op == OP_WRITE && rule.flags & RULE_CONTAINED && rule.verdict == VERDICT_ALLOW)
        forbid_symlinks(builder, rules, rule);
    if (rule.op != OP_WRITE || rule.flags & (RULE_CONTAINED | RULE_FALLBACK | RULE_WILD))
        return;
    const char *pattern = builder_string(builder, rule.pattern);
    const char *name = strrchr(pattern, '/') + 1;
    bool opens = rule.verdict != VERDICT_DENY &&
                 (strcmp(name, "config") == 0 || strcmp(name, "config.worktree") == 0);
    bool closes = rule.verdict != VERDICT_ALLOW && rule.layer != LAYER_BUILTIN &&
                  holds_history(builder, pattern);
    rule.flags |= RULE_DERIVED;
    for (size_t i = 0; (opens || closes) && i < rules_count(&builder->rules); i++) {
        const struct stored_rule *denial = rules_at(&builder->rules, i);
        if (!(denial->flags & RULE_CONTAINED) || denial->op != OP_WRITE)
            continue;
        rule.pattern = denial->pattern;
        if ((opens && is_lock_of(builder_string(builder, denial->pattern), pattern)) ||
            (closes && is_outside_root(builder, denial, pattern)))
            buffer_add(rules, &rule, sizeof rule);
    }
}
