/* Explains a recorded run: its denials, grouped by cause. */
#include "policy/base/scoped.h"
#include "tools/commands/why/why.h"
#include "tools/log/session_log.h"
#include "tools/report/message.h"

#define CAUSES_SHOWN 40

static void add_heading(struct formatter *output, const struct cause *cause)
{
    message_verdict(output, cause->examples[0]);
    format_add(output, STYLE_PLAIN, " ");
    if (cause->targets == 1) {
        message_target(output, STYLE_BOLD, cause->examples[0]);
    } else {
        format_add(output, STYLE_PLAIN, "of ");
        format_count(output, STYLE_BOLD, cause->targets, cause->directory ? "path" : "target");
    }
    if (cause->targets > 1 && cause->directory) {
        format_add(output, STYLE_PLAIN, " in ");
        format_path(output, STYLE_BOLD, cause->directory);
    }
    if (cause->calls > cause->targets) {
        format_add(output, STYLE_PLAIN, "  (");
        format_count(output, STYLE_PLAIN, cause->calls, "call");
        format_add(output, STYLE_PLAIN, ")");
    }
    format_end_line(output);
}

static void add_examples(struct formatter *output, const struct cause *cause,
                         const char *const *command)
{
    /* In a crowd, or when the first is the directory of the rest, one example tells enough. */
    bool crowd = cause->directory && (cause->targets > CAUSE_EXAMPLES ||
                                      strcmp(cause->directory, cause->examples[0]->target) == 0);
    size_t shown = crowd ? 1 : cause->example_count;
    message_rule(output, 2, cause->examples[0]);
    for (size_t i = 0; i < shown; i++) {
        const struct record *example = cause->examples[i], *before = cause->examples[i - (i > 0)];
        format_add(output, STYLE_PLAIN, "  ");
        message_target(output, STYLE_BOLD, example);
        format_end_line(output);
        if (i == 0 || example->pid != before->pid)
            message_caller(output, 4, example, command);
        message_call(output, 4, example);
        message_fix(output, 4, example);
    }
    if (cause->targets > (long long)shown) {
        format_add(output, STYLE_PLAIN, "  and ");
        format_count(output, STYLE_PLAIN, cause->targets - shown, "other");
        format_line(output, ", which `cordon log %s` lists",
                    cause->examples[0]->run ? cause->examples[0]->run : "RUN");
    }
}

static void add_cause(struct formatter *output, const struct cause *cause,
                      const char *const *command)
{
    const struct record *example = cause->examples[0];
    format_end_line(output);
    add_heading(output, cause);
    if (cause->targets > 1) {
        add_examples(output, cause, command);
        return;
    }
    message_caller(output, 2, example, command);
    message_call(output, 2, example);
    message_rule(output, 2, example);
    message_fix(output, 2, example);
}

static void print_run(struct tally *tally, const struct run_facts *facts)
{
    struct formatter output = format_on_stdout(tally->dirs);
    const struct record *start = facts->starts == 1 ? facts->start : NULL;
    message_run(&output, facts);
    format_line(&output, "%s", tally->calls == 0 ? " had no denial" : "");

    size_t count = 0;
    bool learnable = false;
    tally_sort(tally);
    for (const struct cause *cause = tally->causes; cause; cause = cause->hh.next) {
        learnable |= !cause_is_alarming(cause);
        if (count++ < CAUSES_SHOWN)
            add_cause(&output, cause, start ? start->argv : NULL);
    }
    if (learnable || count > CAUSES_SHOWN || (start && start->removed_env && start->removed_env[0]))
        format_end_line(&output);
    if (count > CAUSES_SHOWN)
        format_line(&output, "--json has %zu more causes.", count - CAUSES_SHOWN);
    if (start)
        message_removed(&output, start->removed_env, record_is_audit(start));
    if (learnable)
        format_line(&output, "`cordon learn` proposes rules for what no rule covers.");
}

static void print_json(struct tally *tally, const struct run_facts *facts)
{
    record_print_json(json_pack("{si ss so? so? so}", "v", RECORD_VERSION, "type", "why", "start",
                                facts->start ? record_to_json(facts->start) : NULL, "end",
                                facts->end ? record_to_json(facts->end) : NULL, "causes",
                                message_causes_as_json(tally)));
}

/* With no denial to explain, a variable that the last run went without may be the answer. */
static int explain_nothing(const struct project *project, struct problem *reason, bool json)
{
    struct formatter output = format_on_stdout(&project->dirs);
    scoped_reader struct reader reader = {0};
    struct record start;
    if (json) {
        print_json(&(struct tally){0}, &reader.facts);
        return 0;
    }
    format_line(&output, "%s", reason->text);
    if (reader_open(&reader, project, "last", reason) == 0 && reader_next(&reader, &start))
        message_removed(&output, start.removed_env, record_is_audit(&start));
    return 0;
}

int why_run(const struct project *project, const char *run, bool whole_session, bool json)
{
    struct problem problem;
    scoped_reader struct reader reader = {0};
    scoped_tally struct tally tally = {.dirs = &project->dirs};
    int error = whole_session && !run ? session_log_open(&reader, project, &problem)
                                      : reader_open(&reader, project, run, &problem);
    if (error == -ENOENT && !run)
        return explain_nothing(project, &problem, json);
    if (error < 0)
        return command_fail(&problem, EXIT_ERROR);
    for (struct record record; reader_next(&reader, &record);)
        if (record_decides(&record) && !record_is_allowed(&record) &&
            !(record.step && whole_session && !run)) /* the step's own log is there too */
            tally_add(&tally, &record);
    if (reader_check(&reader, &problem) < 0)
        return command_fail(&problem, EXIT_ERROR);
    (json ? print_json : print_run)(&tally, &reader.facts);
    return 0;
}
