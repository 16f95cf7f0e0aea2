/* `cordon allow` and `cordon deny`: add rules to a policy file, or take them out. */
#include "policy/base/scoped.h"
#include "tools/commands/grant.h"
#include "tools/project/grants.h"
#include "tools/project/risk.h"
#include "tools/project/sample.h"

#include <string.h>

static void print_rule(const char *lead, const char *file, const struct new_rule *rule)
{
    scoped_free char *name = string_printable(file);
    printf("%s%s: [%s] %s = %s\n", lead, name, rule->section, rule->key, rule->target);
}

static int write_rules(const struct options *options, const struct project *project,
                       const struct typed_rules *typed, struct problem *problem)
{
    int error = project_add_rules(project, options->user, typed->lines, typed->count, problem);
    for (size_t i = 0; !error && i < typed->count; i++)
        print_rule("", options->user ? project->local_file : project->policy_file,
                   &typed->lines[i]);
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
            decision.verdict == rule.verdict)
            continue;
        status = EXIT_DENIED;
        scoped_free char *cause = sample_cause(project.policy, &decision);
        if (rule.verdict == VERDICT_DENY)
            command_say("%s %s is not denied: %s", op_name(rule.op), rule.pattern, cause);
        else if (options->user || !project.untrusted)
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

/* Returns from how many places, or -errno. */
static int remove_rule(const struct options *options, const struct project *project,
                       const struct new_rule *rule, struct problem *problem)
{
    int total = grants_revoke(project, rule, problem);
    if (total > 0)
        print_rule("removed from ", "the grants", rule);
    for (int user = 1; total >= 0 && user >= options->user; user--) {
        int count = project_remove_rule(project, user, rule, problem);
        if (count > 0)
            print_rule("removed from ", user ? project->local_file : project->policy_file, rule);
        total = count < 0 ? count : total + count;
    }
    return total;
}

static int remove_rules(const struct options *options, const struct project *project,
                        const struct typed_rules *typed)
{
    struct problem problem;
    int status = 0;
    for (size_t i = 0; i < typed->count; i++) {
        const struct new_rule *rule = &typed->lines[i];
        int count = remove_rule(options, project, rule, &problem);
        if (count < 0)
            return command_fail(&problem, EXIT_ERROR);
        if (count > 0)
            continue;
        command_say("[%s] %s = %s is not in %syour own rules for this workspace; `cordon check` "
                    "shows where each rule comes from",
                    rule->section, rule->key, rule->target,
                    options->user ? "" : PROJECT_FILE " or in ");
        status = EXIT_DENIED;
    }
    return status;
}

/* `key` is the command's name, and that of its rules. */
static int read_rules(const char *key, const struct options *options, struct project *project,
                      struct typed_rules *typed, struct problem *problem)
{
    if (options->operand_count == 0 && options->rule_count == 0)
        return problem_set(problem, EINVAL, "no rule to %s; try 'cordon %s write=~/.cache/tool'",
                           options->remove ? "remove" : "add", key);
    if (options->grant_for && options->remove)
        return problem_set(problem, EINVAL, "--remove ends a grant too; leave --for out");
    int error = project_refuse_inside(key, problem) ?: project_find(options, project, problem);
    if (!error)
        error = typed_rules_read(&project->dirs, key, (const char *const *)options->operands, typed,
                                 problem);
    for (size_t i = 0; i < options->rule_count; i++)
        typed_rules_add_preset(typed, options->rules[i].value);
    return error;
}

static int allow_main(const struct options *options)
{
    struct problem problem;
    scoped_project struct project project = {0};
    scoped_typed_rules struct typed_rules typed = {0};
    if (read_rules("allow", options, &project, &typed, &problem) < 0 ||
        (options->grant_for && grant_check(options, &project, &typed, &problem) < 0))
        return command_fail(&problem, EXIT_ERROR);
    if (options->remove)
        return remove_rules(options, &project, &typed);
    struct options chosen = *options;
    chosen.user |= options->grant_for != NULL;
    if (warn_of_risks(options, &project, typed.policy) && !risk_confirm(&chosen)) {
        puts("Nothing was added.");
        return EXIT_DENIED;
    }
    if (options->grant_for)
        return grant_give(options, &project, &typed);
    if (write_rules(&chosen, &project, &typed, &problem) < 0)
        return command_fail(&problem, EXIT_ERROR);
    return verify(&chosen, typed.policy);
}

static int deny_main(const struct options *options)
{
    struct problem problem;
    scoped_project struct project project = {0};
    scoped_typed_rules struct typed_rules typed = {0};
    if (read_rules("deny", options, &project, &typed, &problem) < 0)
        return command_fail(&problem, EXIT_ERROR);
    if (options->remove)
        return remove_rules(options, &project, &typed);
    if (write_rules(options, &project, &typed, &problem) < 0)
        return command_fail(&problem, EXIT_ERROR);
    for (size_t i = 0; i < typed.count; i++) {
        struct new_rule granted = typed.lines[i];
        granted.key = "allow";
        int count = grants_revoke(&project, &granted, &problem);
        if (count < 0)
            return command_fail(&problem, EXIT_ERROR);
        if (count > 0)
            print_rule("removed from ", "the grants", &granted);
    }
    return verify(options, typed.policy);
}

const struct command command_allow = {
    .name = "allow",
    .usage = "[--user | --for SPAN] [--remove] OP=TARGET...",
    .summary = "add a rule to the project's policy",
    .help = "Adds rules to the workspace's .cordon.ini, keeping its comments and order. A file\n"
            "that was trusted stays trusted. A relative path starts at the current directory.\n\n"
            "  cordon allow write=~/.cache/tool connect=example.com:443\n"
            "  cordon allow --user 'exec=git push'\n"
            "  cordon allow --for 30m connect=example.com\n\n"
            "--for makes a grant, which ends by itself and changes no file. SPAN is once (the\n"
            "next run that needs it), session (the latest, unless one is named), or a time.\n"
            "--remove takes a rule out of the grants, your own rules and .cordon.ini.\n\n"
            "It warns of a rule that opens a credential, the home directory, a container\n"
            "engine or a way to run code outside. On a terminal it then asks first.\n\n"
            "The exit status is 1 if you decline or another rule still denies it, and 2 for an\n"
            "error.\n",
    .options = "user for remove preset yes workspace session",
    .main = allow_main,
};

const struct command command_deny = {
    .name = "deny",
    .usage = "[--user] [--remove] OP=TARGET...",
    .summary = "add a denial to the project's policy",
    .help = "Adds denials to the workspace's .cordon.ini, or to your own rules for it, as\n"
            "'cordon allow' adds allows. They apply from the next run on.\n\n"
            "  cordon deny read=./secrets 'exec=git push'\n\n"
            "The exit status is 1 if another rule wins over it, or if --remove does not find\n"
            "it, and 2 for an error.\n",
    .options = "user remove workspace session",
    .main = deny_main,
};
