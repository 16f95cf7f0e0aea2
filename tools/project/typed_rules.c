/* Compiles typed rules, which checks them, and spells them again for a file. */
#include "tools/project/typed_rules.h"

#include "policy/base/scoped.h"
#include "policy/base/text.h"
#include "tools/project/sample.h"

#include <string.h>

#define SPECIAL "$'{,;#"

/* Quotes would join a command's words, so there each special character is escaped instead. */
static char *spell(const struct policy *policy, const struct rule *rule)
{
    scoped_free char *pattern = sample_abbreviate(policy, rule);
    bool words = rule->op == OP_EXEC, quoted = !words && strpbrk(pattern, " " SPECIAL);
    size_t size = 3 * strlen(pattern) + sizeof "\"\"";
    scoped_free char *buffer = memory_allocate(size, 1);
    struct text text = text_start(buffer, size);
    text_add(&text, quoted ? "\"" : "");
    for (const char *at = pattern; *at; at++) {
        if (*at == '\\')
            text_add_bytes(&text, at++, 1);
        else if (*at == '"' || (words && strchr(SPECIAL, *at)))
            text_add(&text, "\\");
        text_add_bytes(&text, at, 1);
        if (words && *at == ' ' && (at[1] == '\0' || (at[1] == ' ' && at[-1] != '\\')))
            text_add(&text, "\"\"");
    }
    text_add(&text, quoted ? "\"" : "");
    return string_printable(buffer);
}

static void insert(struct typed_rules *rules, size_t index, struct new_rule line)
{
    struct new_rule *lines = memory_allocate(rules->count + 1, sizeof *lines);
    for (size_t i = 0; i < rules->count; i++)
        lines[i + (i >= index)] = rules->lines[i];
    lines[index] = line;
    free(rules->lines);
    rules->lines = lines;
    rules->count++;
}

int typed_rules_read(const struct base_dirs *dirs, const char *key, const char *const *words,
                     struct typed_rules *rules, struct problem *problem)
{
    struct builder *builder = builder_new(dirs);
    int error = builder ? 0 : problem_set(problem, ENOMEM, "out of memory");
    for (; !error && *words; words++)
        error = builder_add_option(builder, key, *words, problem);
    if (!error)
        error = builder_finish(builder, &rules->policy, problem);
    builder_free(builder);
    for (int i = 0; !error && i < policy_rule_count(rules->policy); i++) {
        struct rule rule = policy_rule(rules->policy, i);
        if (!rule.derived)
            insert(rules, rules->count,
                   (struct new_rule){op_name(rule.op), key, spell(rules->policy, &rule), NULL});
    }
    return error;
}

int typed_rules_read_fix(const struct base_dirs *dirs, const char *const *fix_rules,
                         struct typed_rules *rules, struct problem *problem)
{
    struct base_dirs at_root = *dirs;
    at_root.cwd = dirs->workspace;
    return typed_rules_read(&at_root, "allow", fix_rules, rules, problem);
}

void typed_rules_add_preset(struct typed_rules *rules, const char *name)
{
    size_t index = 0;
    while (index < rules->count && strcmp(rules->lines[index].section, "policy") == 0)
        index++;
    insert(rules, index, (struct new_rule){"policy", "include", string_format("%s", name), NULL});
}

char *typed_rules_text(const struct new_rule *lines, size_t count)
{
    char *text = memory_allocate(1, 1);
    for (size_t i = 0; i < count; i++) {
        scoped_free char *before = text;
        text = string_format("%s[%s]\n%s = %s\n", before, lines[i].section, lines[i].key,
                             lines[i].target);
    }
    return text;
}

void typed_rules_release(struct typed_rules *rules)
{
    for (size_t i = 0; i < rules->count; i++)
        free((char *)rules->lines[i].target);
    free(rules->lines);
    free(rules->policy);
}
