/* `cordon check`: validates the policy in force, and prints it with each rule's origin. */
#include "policy/base/scoped.h"
#include "policy/explain/limit_text.h"
#include "policy/seatbelt/seatbelt.h"
#include "tools/commands/check/advice.h"
#include "tools/formats/log/record.h"
#include "tools/project/sample.h"
#include "tools/report/report.h"

#include <jansson.h>
#include <string.h>

static const char *const layer_names[] = {
    [LAYER_BUILTIN] = "built-in", [LAYER_ADMIN] = "administrator", [LAYER_USER] = "user",
    [LAYER_PROJECT] = "project",  [LAYER_LOCAL] = "local",         [LAYER_OPTIONS] = "options",
};

static const char *const verdict_names[] = {
    [VERDICT_ALLOW] = "allow", [VERDICT_ASK] = "ask", [VERDICT_DENY] = "deny"};

static const char *mode_of(const struct policy *policy)
{
    return policy_audits(policy) ? "audit" : "enforce";
}

static void print_setting(const char *name, const char *value)
{
    scoped_free char *printable = value ? string_printable(value) : NULL;
    if (value)
        printf("%-10s %s\n", name, printable);
}

/* The rule as written, unless its `.` is not the workspace or it stands for a link's target. */
static char *restate(const struct policy *policy, const struct rule *rule)
{
    scoped_free char *target = sample_abbreviate(policy, rule);
    int key = strcspn(rule->text, "=") + strlen("= ");
    if (rule->derived)
        return string_format("%s -> %s", rule->text, target);
    if (op_takes_path(rule->op) && rule->text[key] == '.')
        return string_format("%.*s%s", key, rule->text, target);
    return string_format("%s", rule->text);
}

static void print_rule(const struct policy *policy, const struct rule *rule)
{
    scoped_free char *origin = sample_origin(policy, rule);
    scoped_free char *text = restate(policy, rule);
    scoped_free char *line =
        string_format("%-44s ; %s%s%s%s", text, origin, rule->ignored ? ", ignored" : "",
                      *rule->reason ? ": " : "", rule->reason);
    scoped_free char *printable = string_printable(line);
    puts(printable);
}

static void print_advice(const struct advice *advice, void *context)
{
    (void)context;
    command_say("warning: %s", advice->text);
}

static void print_text(const struct policy *policy)
{
    print_setting("workspace", policy_workspace(policy));
    print_setting("mode", mode_of(policy));
    print_setting("container", policy_container(policy));
    for (enum limit limit = 0; limit < LIMIT_COUNT; limit++)
        if (policy_sets_limit(policy, limit))
            print_setting(limit_name(limit), limit_text(limit, policy_limit(policy, limit)).text);
    for (enum op op = 0; op < OP_COUNT; op++) {
        printf("\n[%s]\n", op_name(op));
        for (int i = 0; i < policy_rule_count(policy); i++) {
            struct rule rule = policy_rule(policy, i);
            if (rule.op == op)
                print_rule(policy, &rule);
        }
    }
    advice_visit(policy, print_advice, NULL);
}

static json_t *describe_rule(const struct policy *policy, int index)
{
    struct rule rule = policy_rule(policy, index);
    return json_pack("{ss ss ss so si so so so sb sb sb sb}", "op", op_name(rule.op), "verdict",
                     verdict_names[rule.verdict], "layer", layer_names[rule.layer], "file",
                     record_string(rule.file), "line", (int)rule.line, "text",
                     record_string(rule.text), "reason", record_string(rule.reason), "pattern",
                     record_string(rule.pattern), "quiet", rule.quiet, "derived", rule.derived,
                     "ignored", rule.ignored, "masks", rule.masks);
}

static void collect_advice(const struct advice *advice, void *warnings)
{
    json_t *rule = advice->rule == RULE_NONE ? json_null() : json_integer(advice->rule);
    json_array_append_new(warnings, json_pack("{ss so so}", "kind", advice->kind, "rule", rule,
                                              "text", record_string(advice->text)));
}

static void print_json(const struct project *project)
{
    const struct policy *policy = project->policy;
    const char *container = policy_container(policy);
    json_t *rules = json_array(), *warnings = json_array();
    for (int i = 0; i < policy_rule_count(policy); i++)
        json_array_append_new(rules, describe_rule(policy, i));
    advice_visit(policy, collect_advice, warnings);
    json_t *all = json_pack("{si so ss so sb so so}", "v", 1, "workspace",
                            record_string(policy_workspace(policy)), "mode", mode_of(policy),
                            "container", container ? record_string(container) : json_null(),
                            "untrusted", project->untrusted, "rules", rules, "warnings", warnings);
    json_t *limits = json_object();
    for (enum limit limit = 0; limit < LIMIT_COUNT; limit++)
        if (policy_limit(policy, limit))
            json_object_set_new(limits, limit_name(limit),
                                json_integer((json_int_t)policy_limit(policy, limit)));
    json_object_set_new(all, "limits", limits);
    record_print_json(all);
}

static int print_seatbelt(const struct policy *policy)
{
    int error = seatbelt_write(policy, &(struct seatbelt){0}, stdout);
    if (error)
        command_say("cannot write the profile: %s", strerror(-error));
    return error ? EXIT_ERROR : 0;
}

static int check_main(const struct options *options)
{
    struct problem problem;
    scoped_project struct project project = {0};
    if (options->seatbelt && (options->json || options->against)) {
        command_say("--seatbelt does not go with --json or --against");
        return EXIT_ERROR;
    }
    if (project_load(options, &project, &problem) < 0)
        return command_fail(&problem, EXIT_ERROR);
    if (options->against)
        return report_replay(&project, options->against, options->json);
    if (options->seatbelt)
        return print_seatbelt(project.policy);
    if (options->json)
        print_json(&project);
    else
        print_text(project.policy);
    return 0;
}

const struct command command_check = {
    .name = "check",
    .usage = "[OPTIONS] [--against RUN]",
    .summary = "validate and print the policy in force",
    .help = "Prints every rule in force with its origin, and warns of rules that have no\n"
            "effect, are risky or very broad, or make runs slower. With --against, shows what\n"
            "the policy would decide differently for a recorded RUN: an id, 'last' or a log\n"
            "file.\n\n"
            "The exit status is 0 for a valid policy, warnings or not, 1 if --against finds\n"
            "something newly denied, and 2 for an error.\n",
    .options = POLICY_OPTIONS " limit against json seatbelt",
    .no_operands = true,
    .main = check_main,
};
