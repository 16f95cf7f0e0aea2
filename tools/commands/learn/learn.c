/* `cordon learn`: prints a proposal as policy text, and with --write adds it to the policy. */
#include "tools/commands/learn/learn.h"
#include "tools/project/risk.h"

#include "policy/base/scoped.h"
#include "tools/log/session_log.h"
#include "tools/report/message.h"

#define RUN_LIMIT 200
#define LEFT_SHOWN 30
#define REASON_COLUMN 40

struct learning {
    struct reader readers[RUN_LIMIT];
    size_t run_count;
    struct proposal proposal;
    struct new_rule rules[DRAFT_LIMIT];
    char reasons[DRAFT_LIMIT][128];
};

static void learning_free(struct learning **learning)
{
    for (size_t i = 0; i < (*learning)->run_count; i++)
        reader_close(&(*learning)->readers[i]);
    proposal_release(&(*learning)->proposal);
    free(*learning);
}

/* The latest run with a denial may be one step of many. */
static void widen_to_whole_agent(struct reader *reader, const struct project *project)
{
    struct record start;
    struct reader whole = {0};
    if (reader_next(reader, &start) && start.parent &&
        reader_open(&whole, project, start.parent, &(struct problem){0}) == 0) {
        whole.name = reader->name;
        reader_close(reader);
        *reader = whole;
    } else {
        reader_rewind(reader);
        reader->silent = false;
    }
}

static int open_runs(struct learning *learning, const struct options *options,
                     struct problem *problem)
{
    if (options->operand_count > RUN_LIMIT)
        return problem_set(problem, E2BIG, "learn takes at most %d runs; join their logs with cat",
                           RUN_LIMIT);
    if (options->operand_count == 0 && learning->proposal.project->session) {
        learning->run_count = 1;
        return session_log_open(learning->readers, learning->proposal.project, problem);
    }
    do {
        int error = reader_open(&learning->readers[learning->run_count], learning->proposal.project,
                                options->operands[learning->run_count], problem);
        if (error < 0)
            return error;
    } while (++learning->run_count < (size_t)options->operand_count);
    if (options->operand_count == 0)
        widen_to_whole_agent(learning->readers, learning->proposal.project);
    return 0;
}

static int compare_drafts(const void *left, const void *right)
{
    const struct draft *first = left, *second = right;
    if (first->kind != second->kind)
        return first->kind < second->kind ? -1 : 1;
    if (first->section != second->section)
        return first->section < second->section ? -1 : 1;
    return strcmp(first->target, second->target);
}

static void word_rules(struct learning *learning)
{
    struct proposal *proposal = &learning->proposal;
    qsort(proposal->drafts, proposal->count, sizeof *proposal->drafts, compare_drafts);
    for (size_t i = 0; i < proposal->count; i++) {
        const struct draft *draft = &proposal->drafts[i];
        const struct users *users = &draft->users;
        const char *joint = users->more ? ", " : " and ";

        snprintf(learning->reasons[i], sizeof learning->reasons[i], "needed by %s%s%s%s",
                 users->names[0][0] ? users->names[0] : "a recorded run",
                 users->names[1][0] ? joint : "", users->names[1],
                 users->more ? " and others" : "");
        learning->rules[i] = draft_as_rule(draft);
        learning->rules[i].reason = draft->kind == DRAFT_KEEP ? KEEP_REASON : learning->reasons[i];
    }
}

static void add_rules(struct formatter *output, const struct learning *learning)
{
    for (size_t i = 0; i < learning->proposal.count; i++) {
        const struct new_rule *rule = &learning->rules[i];
        if (i == 0 || strcmp(rule->section, rule[-1].section) != 0) {
            format_end_line(output);
            format_add(output, STYLE_BOLD, "[%s]", rule->section);
            format_end_line(output);
        }
        format_add(output, STYLE_GREEN, "%s = %s", rule->key, rule->target);
        format_tab(output, REASON_COLUMN);
        format_line(output, "; %s", rule->reason);
    }
}

static void add_left_cause(struct formatter *output, const struct cause *cause)
{
    const struct record *example = cause->examples[0];
    format_add(output, STYLE_PLAIN, ";   ");
    message_cause(output, cause);
    format_add(output, STYLE_PLAIN, ";           ");
    if (record_is_explicit(example))
        message_rule_text(output, &example->rule);
    else if (op_parse(example->op) < 0 && example->reason)
        format_add(output, STYLE_PLAIN, "%s", example->reason);
    else
        format_add(output, STYLE_PLAIN, "no narrow rule would allow it");
    format_end_line(output);
}

static void add_verdict(struct formatter *output, struct proposal *proposal)
{
    format_end_line(output);
    format_add(output, STYLE_PLAIN, "; Replayed ");
    format_count(output, STYLE_PLAIN, proposal->calls, "call");
    if (proposal->left.calls > 0)
        format_line(output, ". These stay denied, and are for you to decide with `cordon allow`:");
    else
        format_line(output, ": %s",
                    proposal->count > 0 ? "these rules allow all that was needed."
                                        : "the policy needs no new rule.");
    size_t count = 0;
    tally_sort(&proposal->left);
    for (const struct cause *cause = proposal->left.causes; cause; cause = cause->hh.next)
        if (count++ < LEFT_SHOWN)
            add_left_cause(output, cause);
    if (count > LEFT_SHOWN)
        format_line(output, ";   and %zu more, which --json lists", count - LEFT_SHOWN);
}

static void add_hints(struct formatter *output, const struct learning *learning)
{
    const struct record *start = learning->readers[learning->run_count - 1].facts.start;
    if (!start)
        return;
    if (record_is_audit(start) && start->removed_env && start->removed_env[0]) {
        format_add(output, STYLE_PLAIN, "; ");
        message_removed(output, start->removed_env, true);
    }
    if (!record_is_audit(start) && learning->proposal.count > 0)
        format_line(output,
                    "; The command may have stopped early; `cordon audit --dry-run` records "
                    "all that it needs.");
}

static void print_text(struct learning *learning, const char *written)
{
    struct formatter output = format_on_stdout(&learning->proposal.project->dirs);
    for (size_t i = 0; i < learning->run_count; i++) {
        format_add(&output, STYLE_PLAIN, "; From ");
        message_run(&output, &learning->readers[i].facts);
        format_end_line(&output);
    }
    add_rules(&output, learning);
    add_verdict(&output, &learning->proposal);
    add_hints(&output, learning);
    if (written) {
        format_add(&output, STYLE_PLAIN, "; Added ");
        format_count(&output, STYLE_PLAIN, learning->proposal.count, "rule");
        format_add(&output, STYLE_PLAIN, " to ");
        format_path(&output, STYLE_BOLD, written);
        format_end_line(&output);
    } else if (learning->proposal.count > 0) {
        format_line(&output, "; Nothing was changed: `cordon learn --write` adds these rules.");
    }
}

static void print_json(struct learning *learning, const char *written)
{
    json_t *rules = json_array();
    for (size_t i = 0; i < learning->proposal.count; i++) {
        const struct new_rule *rule = &learning->rules[i];
        json_array_append_new(rules, json_pack("{ss ss so so}", "section", rule->section, "key",
                                               rule->key, "target", record_string(rule->target),
                                               "reason", record_string(rule->reason)));
    }
    record_print_json(json_pack("{si ss sI so so so?}", "v", RECORD_VERSION, "type", "proposal",
                                "calls", (json_int_t)learning->proposal.calls, "rules", rules,
                                "still_denied", message_causes_as_json(&learning->proposal.left),
                                "written", record_string(written)));
}

/* In the file, the rules may stand in another order than they did in the replay. */
static int check_written(const struct project *before, const struct options *options,
                         struct problem *problem)
{
    scoped_project struct project after = {0};
    struct options quietly = *options;
    struct rule lifting;
    quietly.messages = "none";
    int error = project_load(&quietly, &after, problem);
    if (error < 0)
        return error;
    if (after.untrusted && !options->user)
        command_say("the new rules take effect once `cordon trust` has accepted the file");
    if (presets_lifting(before->policy, after.policy, &lifting, 1) > 0)
        command_say("%s now allows %s, which was denied; move [policy] to the top of the file to "
                    "keep the denial",
                    lifting.file, lifting.pattern);
    return 0;
}

/* A proposed preset needs no warning: it comes with rules that keep the denials it would lift. */
static bool warn_of_risks(const struct learning *learning)
{
    const struct project *project = learning->proposal.project;
    struct base_dirs dirs = project->dirs;
    dirs.cwd = dirs.workspace; /* as in the file */
    bool risky = false;
    for (size_t i = 0; i < learning->proposal.count; i++) {
        const struct new_rule *rule = &learning->rules[i];
        scoped_free char *option = string_format("%s=%s", rule->section, rule->target);
        if (strcmp(rule->key, "allow") == 0)
            risky |= risk_warn_of_option(project->policy, &dirs, option);
    }
    return risky;
}

/* Returns the exit status, or -errno. */
static int learn(struct learning *learning, struct options *options, struct problem *problem)
{
    const struct project *project = learning->proposal.project;
    int error = open_runs(learning, options, problem);
    if (error == -ENOENT && options->operand_count == 0) {
        command_say("%s; `cordon audit --dry-run -- COMMAND` records what a command needs",
                    problem->text);
        if (options->json)
            print_json(learning, NULL);
        return 0;
    }
    if (error == 0)
        error = proposal_make(&learning->proposal, learning->readers, learning->run_count, problem);
    if (error < 0)
        return error;
    word_rules(learning);
    if (warn_of_risks(learning) && options->write && !risk_confirm(options)) {
        command_say("nothing was added");
        return EXIT_DENIED;
    }

    const char *written = NULL;
    if (options->write && learning->proposal.count > 0) {
        written = options->user ? project->local_file : project->policy_file;
        error = project_add_rules(project, options->user, learning->rules, learning->proposal.count,
                                  problem);
    }
    if (error == 0)
        (options->json ? print_json : print_text)(learning, written);
    return error == 0 && written ? check_written(project, options, problem) : error;
}

static int learn_main(const struct options *options)
{
    struct problem problem;
    scoped_project struct project project = {0};
    __attribute__((cleanup(learning_free))) struct learning *learning =
        memory_allocate(1, sizeof *learning);
    learning->proposal.project = &project;
    struct options chosen = *options;
    int error = options->write ? project_refuse_inside("learn --write", &problem) : 0;
    if (error == 0)
        error = project_load(options, &project, &problem);
    if (error == 0)
        error = learn(learning, &chosen, &problem);
    return error < 0 ? command_fail(&problem, EXIT_ERROR) : error;
}

const struct command command_learn = {
    .name = "learn",
    .usage = "[OPTIONS] [RUN...]",
    .summary = "propose the rules that recorded runs needed",
    .help = "Prints the fewest and narrowest rules under which the runs would not have been\n"
            "denied, and checks them by replay. A RUN is an id, 'last' or a log file; the\n"
            "default is this workspace's latest run that had a denial, or in a session, all of\n"
            "the session's. What a rule denies on purpose is only listed, for you to decide.\n"
            "Read the proposal before you keep it: it allows whatever else the command did.\n\n"
            "  cordon audit --dry-run -- make test\n"
            "  cordon learn --write\n",
    .options = POLICY_OPTIONS " write user yes json",
    .main = learn_main,
};
