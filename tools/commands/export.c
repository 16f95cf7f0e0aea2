/* `cordon export`: prints the policy as another tool's settings, and says where they differ. */
#include "tools/project/export/export.h"
#include "policy/base/scoped.h"
#include "tools/formats/log/record.h"
#include "tools/project/project.h"
#include "tools/project/sample.h"

#include <string.h>

static const char *const effect_names[EFFECT_COUNT] = {"looser", "stricter", "left out"};

static bool same_kind(const struct difference *one, const struct difference *other)
{
    return one->effect == other->effect && !strcmp(one->cause, other->cause);
}

static void print_item(const char *before, const char *text, const char *after)
{
    scoped_free char *printable = string_printable(text);
    fprintf(stderr, "%s%s%s", before, printable, after);
}

/* The user's own rules get a line each, and the built-in ones a line for each section. */
static void print_kind(const struct policy *policy, const struct difference *first,
                       const struct difference *end)
{
    command_say("%s: %s", effect_names[first->effect], first->cause);
    for (const struct difference *at = first; at < end; at++) {
        if (!same_kind(first, at))
            continue;
        if (at->setting)
            print_item("    ", at->setting, "\n");
        if (at->rule == RULE_NONE || policy_rule(policy, at->rule).layer == LAYER_BUILTIN)
            continue;
        scoped_free char *citation = sample_cite(policy, at->rule);
        print_item("    ", citation, "\n");
    }
    for (enum op op = 0; op < OP_COUNT; op++) {
        scoped_free char *start = string_format("    built-in [%s] ", op_name(op));
        bool begun = false;
        for (const struct difference *at = first; at < end; at++) {
            if (!same_kind(first, at) || at->rule == RULE_NONE)
                continue;
            struct rule rule = policy_rule(policy, at->rule);
            if (rule.layer != LAYER_BUILTIN || rule.op != op)
                continue;
            scoped_free char *target = sample_abbreviate(policy, &rule);
            print_item(begun ? ", " : start, target, "");
            begun = true;
        }
        fputs(begun ? "\n" : "", stderr);
    }
}

static void print_differences(const struct policy *policy, const struct exported *exported)
{
    const struct difference *start = exported->differences;
    const struct difference *end = start + exported->difference_count;
    for (enum effect effect = 0; effect < EFFECT_COUNT; effect++) {
        for (const struct difference *at = start; at < end; at++) {
            const struct difference *first = start;
            while (!same_kind(first, at))
                first++;
            if (first == at && at->effect == effect)
                print_kind(policy, at, end);
        }
    }
}

static json_t *describe(const struct policy *policy, const struct difference *difference)
{
    json_t *rule = json_null();
    if (difference->rule != RULE_NONE) {
        struct rule found = policy_rule(policy, difference->rule);
        rule = json_pack("{ss so si so so}", "op", op_name(found.op), "file",
                         record_string(found.file), "line", (int)found.line, "text",
                         record_string(found.text), "pattern", record_string(found.pattern));
    }
    return json_pack("{ss ss so ss?}", "effect", effect_names[difference->effect], "cause",
                     difference->cause, "rule", rule, "setting", difference->setting);
}

static void print_json(const struct policy *policy, const struct exported *exported)
{
    json_t *differences = json_array();
    for (size_t i = 0; i < exported->difference_count; i++)
        json_array_append_new(differences, describe(policy, &exported->differences[i]));
    record_print_json(
        json_pack("{si ss so}", "v", 1, "settings", exported->text, "differences", differences));
}

static int export_main(const struct options *options)
{
    if (!options->format) {
        command_say("say which tool to write for, with --format " EXPORT_FORMATS);
        return EXIT_ERROR;
    }
    struct problem problem;
    struct exported exported;
    scoped_project struct project project = {0};
    if (project_load(options, &project, &problem) < 0 ||
        export_policy(project.policy, options->format, &exported, &problem) < 0)
        return command_fail(&problem, EXIT_ERROR);
    if (options->json) {
        print_json(project.policy, &exported);
    } else {
        fputs(exported.text, stdout);
        fflush(stdout);
        print_differences(project.policy, &exported);
    }
    export_release(&exported);
    return 0;
}

const struct command command_export = {
    .name = "export",
    .usage = "[OPTIONS] --format " EXPORT_FORMATS,
    .summary = "print the policy as another tool's settings",
    .help = "Prints the policy in force, built-in rules included, as the settings of srt, Claude\n"
            "Code, Codex or Cursor. Standard error names each rule that the settings do not keep:\n"
            "'looser' where the tool may allow more, and 'stricter' where it may deny more.\n",
    .options = POLICY_OPTIONS " format json",
    .no_operands = true,
    .main = export_main,
};
