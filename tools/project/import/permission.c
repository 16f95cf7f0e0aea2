/* Reads Claude Code's permission rules, which have the form Tool or Tool(specifier). */
#include "policy/base/scoped.h"
#include "tools/command.h"
#include "tools/project/import/imported_policy.h"

#include <string.h>

/* Each returns false if the rule has no equivalent. `specifier` may be cut short in place. */
typedef bool read_specifier(struct imported_policy *imported_policy, struct intent intent,
                            char *specifier);

static bool read_path(struct imported_policy *imported_policy, struct intent intent, char *path)
{
    /* A rule for the whole tool is about the tool: for commands it would mean every file. */
    if (!*path)
        return intent.verdict == VERDICT_ALLOW;
    /* All may be read already, and this is not meant to reopen what a sandbox denies. */
    if (intent.op == OP_READ && intent.verdict == VERDICT_ALLOW)
        return true;
    if (*path == '!')
        return false;
    if (*path == '/') {
        imported_add_path(imported_policy, intent, imported_policy->base, path[1] ? path + 1 : ".");
        return true;
    }
    /* As in gitignore, a name with no slash before its end matches at any depth. */
    const char *slash = strchr(path, '/');
    bool any_depth = (!slash || !slash[1]) && strspn(path, "~.") < strcspn(path, "/");
    scoped_free char *pattern = string_format("%s%s", any_depth ? "**/" : "", path);
    imported_add_path(imported_policy, intent, imported_policy->cwd, pattern);
    return true;
}

static bool read_command(struct imported_policy *imported_policy, struct intent intent,
                         char *command)
{
    /* Cordon runs what is not denied, and no allow of Claude Code's beats a denial. */
    if (intent.verdict == VERDICT_ALLOW)
        return true;
    size_t length = strlen(command);
    if (length > 2 && !strcmp(command + length - 2, ":*"))
        command[length - 2] = ' ';
    /* Cordon sees a program and its arguments, after the shell has done its work. */
    size_t program = strcspn(command, " ");
    if (strpbrk(command, "|&;<>()$`\"'\\\n") || memchr(command, '=', program))
        return false;
    bool relative = memchr(command, '/', program) && !strchr("/~.", *command);
    scoped_free char *words = imported_escape(*command ? command : "*", "#,{");
    scoped_free char *target = string_format("^%s%s$", relative ? "./" : "", words);
    imported_add(imported_policy, intent, target);
    return true;
}

static bool read_domain(struct imported_policy *imported_policy, struct intent intent,
                        char *specifier)
{
    if (strncmp(specifier, "domain:", strlen("domain:")) != 0)
        return false;
    imported_add(imported_policy, intent, specifier + strlen("domain:"));
    return true;
}

static const struct {
    const char *name;
    enum op op;
    bool only_restricts; /* its allows say too little about what a command may do */
    read_specifier *read;
} tools[] = {
    {"Read", OP_READ, false, read_path},          {"Edit", OP_WRITE, false, read_path},
    {"Write", OP_WRITE, false, read_path},        {"Bash", OP_EXEC, false, read_command},
    {"WebFetch", OP_CONNECT, false, read_domain}, {"MultiEdit", OP_WRITE, true, read_path},
    {"NotebookEdit", OP_WRITE, true, read_path},  {"Glob", OP_READ, true, read_path},
    {"Grep", OP_READ, true, read_path},
};

/* Cuts a rule into its tool and its specifier, or returns NULL if it is malformed. */
static char *cut_specifier(char *rule)
{
    size_t length = strlen(rule);
    while (length && rule[length - 1] == ' ')
        rule[--length] = '\0';
    char *open = strchr(rule, '(');
    if (!open)
        return rule + length;
    if (rule[length - 1] != ')')
        return NULL;
    *open = rule[length - 1] = '\0';
    return open + 1;
}

void permission_read(struct imported_policy *imported_policy, enum verdict verdict, const char *key,
                     const char *rule)
{
    scoped_free char *tool = string_format("%s", rule + strspn(rule, " "));
    char *specifier = cut_specifier(tool);
    if (!specifier) {
        (verdict == VERDICT_ALLOW ? imported_warn : imported_fail)(
            imported_policy, "%s: '%.200s' does not end in its closing ')'", key, rule);
        return;
    }
    /* A rule for a whole tool, or for one that is not listed here, is about the agent and not about
     * commands. One that starts with `!` is an exception, so leaving it out only tightens. */
    bool restricts = verdict != VERDICT_ALLOW && *specifier && *specifier != '!';
    for (size_t i = 0; i < COUNT(tools); i++) {
        struct intent intent = {tools[i].op, verdict, .reason = key};
        if (strcmp(tools[i].name, tool) != 0 ||
            (verdict == VERDICT_ALLOW && tools[i].only_restricts))
            continue;
        if (tools[i].read(imported_policy, intent, specifier))
            return;
        if (restricts)
            imported_fail(imported_policy,
                          "%s: %.200s cannot be enforced, since a rule names one %s; rewrite or "
                          "remove it in a copy of the file",
                          key, rule,
                          tools[i].op == OP_EXEC ? "program and its arguments, with no shell syntax"
                                                 : "host, as in domain:example.com");
    }
    if (strncmp(tool, "mcp__", strlen("mcp__")) != 0)
        imported_warn(imported_policy, "%s: %.200s has no equivalent, and is left out", key, rule);
    else if (imported_policy->mcp_rules++ == 0)
        imported_policy->first_mcp = rule;
}
