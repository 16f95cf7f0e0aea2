/* Collects rules from settings, checking each one and putting its path in Cordon's form. */
#include "tools/project/import/imported_policy.h"

#include "policy/base/file.h"
#include "policy/base/scoped.h"
#include "policy/base/text.h"
#include "tools/command.h"

#include <stdarg.h>
#include <string.h>

enum { TARGET_LIMIT = 1024, WARNING_LIMIT = 100 };

void imported_warn(struct imported_policy *imported_policy, const char *format, ...)
{
    struct imported *imported = imported_policy->imported;
    if (imported->warning_count > WARNING_LIMIT)
        return;
    if (!imported->warnings)
        imported->warnings = memory_allocate(WARNING_LIMIT + 1, sizeof *imported->warnings);
    char words[2 * TARGET_LIMIT] = "further warnings are not shown";
    va_list arguments;
    va_start(arguments, format);
    if (imported->warning_count < WARNING_LIMIT)
        vsnprintf(words, sizeof words, format, arguments);
    va_end(arguments);
    scoped_free char *line = string_format("%s: %s", imported_policy->file, words);
    imported->warnings[imported->warning_count++] = string_printable(line);
}

void imported_fail(struct imported_policy *imported_policy, const char *format, ...)
{
    char words[2 * TARGET_LIMIT];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(words, sizeof words, format, arguments);
    va_end(arguments);
    if (!imported_policy->error)
        imported_policy->error =
            problem_set(imported_policy->problem, EINVAL, "%s: %s", imported_policy->file, words);
}

char *imported_escape(const char *path, const char *special)
{
    char *escaped = memory_allocate(strlen(path) + 1, 2);
    for (char *end = escaped; *path; *end++ = *path++)
        if (strchr(special, *path))
            *end++ = '\\';
    return escaped;
}

char *draft_line(const struct imported_rule *rule)
{
    static const char *const keys[] = {"allow", "ask", "deny"};
    const char *target = rule->target;
    bool quoted = rule->op != OP_EXEC && rule->op != OP_HTTP && rule->op != OP_SECRET &&
                  strpbrk(target, " ;#$,{\"'");
    scoped_free char *text = imported_escape(target, "\"");
    return string_format(quoted ? "%s = \"%s\"" : "%s = %s",
                         rule->op == OP_SECRET ? "inject" : keys[rule->verdict], text);
}

/* Returns why a rule cannot stand in a policy, or NULL. */
static const char *find_fault(const struct imported_policy *imported_policy,
                              const struct imported_rule *rule, struct problem *problem)
{
    if (strlen(rule->target) > TARGET_LIMIT)
        return "it is longer than 1,024 bytes";
    scoped_free char *printable = string_printable(rule->target);
    if (strcmp(printable, rule->target) != 0)
        return "it holds a control character";
    scoped_free char *line = draft_line(rule);
    scoped_free char *text = string_format("[%s]\n%s\n", op_name(rule->op), line);
    struct source source = {.layer = LAYER_PROJECT, .name = "rule"};
    if (builder_add_text(imported_policy->checker, &source, text, strlen(text), problem) == 0)
        return NULL;
    const char *after_place = strstr(problem->text, ": ");
    return after_place ? after_place + 2 : problem->text;
}

static struct imported_rule *add(struct imported_policy *imported_policy, struct intent intent,
                                 const char *target)
{
    if (imported_policy->count == IMPORT_RULE_LIMIT)
        imported_fail(imported_policy, "more than %d rules, the limit for imported settings",
                      IMPORT_RULE_LIMIT);
    if (imported_policy->error)
        return NULL;
    struct imported_rule rule = {intent.op, intent.verdict, intent.yields,
                                 .target = string_format("%s", target)};
    struct problem problem;
    const char *fault = find_fault(imported_policy, &rule, &problem);
    if (fault) {
        if (intent.verdict == VERDICT_ALLOW)
            imported_warn(imported_policy, "%.200s: '%.200s' is left out: %s", intent.reason,
                          target, fault);
        else
            imported_fail(imported_policy, "%.200s: '%.200s' cannot be held: %s", intent.reason,
                          target, fault);
        free(rule.target);
        return NULL;
    }
    scoped_free char *reason = string_format("%.400s", intent.reason);
    rule.reason = string_printable(reason);
    imported_policy->rules[imported_policy->count] = rule;
    return &imported_policy->rules[imported_policy->count++];
}

void imported_add(struct imported_policy *imported_policy, struct intent intent, const char *target)
{
    add(imported_policy, intent, target);
}

/* Without `.`, `..`, doubled slashes, or the endings that only mean "and all beneath it". */
static char *normalise(const char *directory, const char *path)
{
    scoped_free char *escaped = imported_escape(directory, IMPORT_WILDCARDS);
    scoped_free char *whole = string_format("%s/%s", escaped, path);
    char *result = memory_allocate(strlen(whole) + 2, 1), *end = result, *rest = whole;
    for (const char *name; (name = strsep(&rest, "/"));) {
        if (!strcmp(name, "..") && end > result)
            *(end = strrchr(result, '/')) = '\0';
        else if (*name && strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
            end += sprintf(end, "/%s", name);
    }
    while (end - result >= 3 && !strcmp(end - 3, "/**"))
        *(end -= 3) = '\0';
    if (end == result)
        *end = '/';
    return result;
}

static char *shorten(const char *pattern, const char *directory, const char *name)
{
    scoped_free char *escaped = imported_escape(directory, IMPORT_WILDCARDS);
    const char *rest = path_beneath(pattern, escaped);
    return rest ? string_format("%s%s", name, rest) : NULL;
}

/* What was relative to the project, or to the home directory, stays so. */
static char *spell(const struct imported_policy *imported_policy, const char *pattern,
                   const char *start)
{
    char *target = NULL;
    if (start && path_beneath(start, imported_policy->dirs->workspace))
        target = shorten(pattern, imported_policy->dirs->workspace, ".");
    if (!target && strcmp(imported_policy->dirs->home, "/") != 0)
        target = shorten(pattern, imported_policy->dirs->home, "~");
    return target ? target : string_format("%s", pattern);
}

void imported_add_path(struct imported_policy *imported_policy, struct intent intent,
                       const char *base, const char *path)
{
    bool at_home = path[0] == '~' && (!path[1] || path[1] == '/');
    const char *start = at_home || path[0] == '/' ? NULL : base;
    if (!*path)
        imported_fail(imported_policy, "%s: a path is empty", intent.reason);
    if (path[0] == '~' && !at_home)
        imported_fail(imported_policy,
                      "%s: '%.200s' names another user's home; write the full path", intent.reason,
                      path);
    char *pattern = normalise(at_home ? imported_policy->dirs->home
                              : start ? start
                                      : "",
                              path + at_home);
    scoped_free char *target = spell(imported_policy, pattern, start);
    struct imported_rule *rule = add(imported_policy, intent, target);
    if (!rule) {
        free(pattern);
        return;
    }
    rule->pattern = pattern;
    if (!strpbrk(pattern, IMPORT_WILDCARDS)) {
        scoped_free char *resolved = file_resolve(pattern);
        rule->resolved = imported_escape(resolved, IMPORT_WILDCARDS);
    }
}
