/* `cordon allow`: writes rules from the command line into a policy file. */
#include "policy/base/scoped.h"
#include "policy/base/text.h"
#include "tools/project/project.h"
#include "tools/project/risk.h"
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

/* The operands as a policy of their own, which checks them and makes their paths absolute. */
static int compile_operands(const struct options *options, const struct project *project,
                            struct policy **typed, struct problem *problem)
{
    struct builder *builder = builder_new(&project->dirs);
    int error = builder ? 0 : problem_set(problem, ENOMEM, "out of memory");
    for (int i = 0; !error && i < options->operand_count; i++)
        error = builder_add_option(builder, "allow", options->operands[i], problem);
    if (!error)
        error = builder_finish(builder, typed, problem);
    builder_free(builder);
    return error;
}

static int write_rules(const struct options *options, const struct project *project,
                       const struct policy *typed, struct problem *problem)
{
    scoped_free struct new_rule *rules =
        memory_allocate(options->rule_count + options->operand_count, sizeof *rules);
    size_t count = 0;
    for (; count < options->rule_count; count++)
        rules[count] = (struct new_rule){"policy", "include",
                                         string_format("%s", options->rules[count].value), NULL};
    for (int i = 0; i < policy_rule_count(typed); i++) {
        struct rule rule = policy_rule(typed, i);
        if (!rule.derived)
            rules[count++] =
                (struct new_rule){op_name(rule.op), "allow", spell(typed, &rule), NULL};
    }
    int error = project_add_rules(project, options->user, rules, count, problem);
    scoped_free char *file =
        string_printable(options->user ? project->local_file : project->policy_file);
    for (size_t i = 0; i < count; i++) {
        if (!error)
            printf("%s: [%s] %s = %s\n", file, rules[i].section, rules[i].key, rules[i].target);
        free((char *)rules[i].target);
    }
    return error;
}

/* Returns the exit status. An untrusted file has been remarked on already. */
static int verify(const struct options *options, const struct policy *typed)
{
    struct problem problem;
    scoped_project struct project project = {0};
    struct options now = {
        .workspace = options->workspace, .session = options->session, .messages = "none"};
    if (project_load(&now, &project, &problem) < 0)
        return command_fail(&problem, EXIT_DENIED);
    int status = 0;
    for (int i = 0; i < policy_rule_count(typed); i++) {
        struct rule rule = policy_rule(typed, i);
        struct decision decision;
        if (rule.derived || !sample_decide(project.policy, &rule, &decision) ||
            decision.verdict == VERDICT_ALLOW)
            continue;
        status = EXIT_DENIED;
        scoped_free char *cause = sample_cause(project.policy, &decision);
        if (options->user || !project.untrusted)
            command_say("%s %s is still denied: %s", op_name(rule.op), rule.pattern, cause);
    }
    return status;
}

/* Returns whether there was anything to warn of. */
static bool warn_of_risks(const struct options *options, const struct project *project,
                          const struct policy *typed)
{
    struct problem problem;
    scoped_project struct project loaded = {0};
    struct options now = {
        .workspace = options->workspace, .session = options->session, .messages = "none"};
    /* A policy that does not load is reported later, when the rules are written or verified. */
    const struct policy *policy =
        project_load(&now, &loaded, &problem) == 0 ? loaded.policy : typed;
    bool risky = false;
    for (int i = 0; i < options->operand_count; i++)
        risky |= risk_warn_of_option(policy, &project->dirs, options->operands[i]);
    for (size_t i = 0; i < options->rule_count; i++)
        risky |= risk_warn_of_preset(policy, &project->dirs, options->rules[i].value);
    return risky;
}

static int allow_main(const struct options *options)
{
    struct problem problem;
    scoped_project struct project project = {0};
    scoped_free struct policy *typed = NULL;
    if (options->operand_count == 0 && options->rule_count == 0) {
        command_say("no rule to add; try 'cordon allow write=~/.cache/tool'");
        return EXIT_ERROR;
    }
    if (project_refuse_inside("allow", &problem) < 0 ||
        project_find(options, &project, &problem) < 0 ||
        compile_operands(options, &project, &typed, &problem) < 0)
        return command_fail(&problem, EXIT_ERROR);
    struct options chosen = *options;
    if (warn_of_risks(options, &project, typed) && !risk_confirm(&chosen)) {
        puts("Nothing was added.");
        return EXIT_DENIED;
    }
    if (write_rules(&chosen, &project, typed, &problem) < 0)
        return command_fail(&problem, EXIT_ERROR);
    return verify(&chosen, typed);
}

const struct command command_allow = {
    .name = "allow",
    .usage = "[--user] OP=TARGET...",
    .summary = "add a rule to the project's policy",
    .help = "Adds rules to the workspace's .cordon.ini, keeping its comments and order. A file\n"
            "that was trusted stays trusted. A relative path starts at the current directory.\n\n"
            "  cordon allow write=~/.cache/tool connect=example.com:443\n"
            "  cordon allow --user 'exec=git push'\n\n"
            "It warns of a rule that opens a credential, the home directory, a container\n"
            "engine or a way to run code outside. On a terminal it then asks first.\n\n"
            "The exit status is 1 if you decline or another rule still denies it, and 2 for an\n"
            "error.\n",
    .options = "user preset yes workspace session",
    .main = allow_main,
};
