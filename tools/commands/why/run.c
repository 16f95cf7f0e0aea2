/* Explains a recorded run: its denials, grouped by cause. */
#include "policy/base/scoped.h"
#include "tools/commands/why/why.h"
#include "tools/report/message.h"

#define CAUSES_SHOWN 40

static void add_heading(struct page *page, const struct cause *cause)
{
    message_verdict(page, cause->examples[0]);
    page_add(page, STYLE_PLAIN, " ");
    if (cause->targets == 1) {
        message_target(page, STYLE_BOLD, cause->examples[0]);
    } else {
        page_add(page, STYLE_PLAIN, "of ");
        page_count(page, STYLE_BOLD, cause->targets, cause->directory ? "path" : "target");
    }
    if (cause->targets > 1 && cause->directory) {
        page_add(page, STYLE_PLAIN, " in ");
        page_path(page, STYLE_BOLD, cause->directory);
    }
    if (cause->calls > cause->targets) {
        page_add(page, STYLE_PLAIN, "  (");
        page_count(page, STYLE_PLAIN, cause->calls, "call");
        page_add(page, STYLE_PLAIN, ")");
    }
    page_end_line(page);
}

static void add_examples(struct page *page, const struct cause *cause, const char *const *command)
{
    /* In a crowd, or when the first is the directory of the rest, one example tells enough. */
    bool crowd = cause->directory && (cause->targets > CAUSE_EXAMPLES ||
                                      strcmp(cause->directory, cause->examples[0]->target) == 0);
    size_t shown = crowd ? 1 : cause->example_count;
    message_rule(page, 2, cause->examples[0]);
    for (size_t i = 0; i < shown; i++) {
        const struct record *example = cause->examples[i], *before = cause->examples[i - (i > 0)];
        page_add(page, STYLE_PLAIN, "  ");
        message_target(page, STYLE_BOLD, example);
        page_end_line(page);
        if (i == 0 || example->pid != before->pid)
            message_caller(page, 4, example, command);
        message_call(page, 4, example);
        message_fix(page, 4, example);
    }
    if (cause->targets > (long long)shown) {
        page_add(page, STYLE_PLAIN, "  and ");
        page_count(page, STYLE_PLAIN, cause->targets - shown, "other");
        page_line(page, ", which `cordon log %s` lists",
                  cause->examples[0]->run ? cause->examples[0]->run : "RUN");
    }
}

static void add_cause(struct page *page, const struct cause *cause, const char *const *command)
{
    const struct record *example = cause->examples[0];
    page_end_line(page);
    add_heading(page, cause);
    if (cause->targets > 1) {
        add_examples(page, cause, command);
        return;
    }
    message_caller(page, 2, example, command);
    message_call(page, 2, example);
    message_rule(page, 2, example);
    message_fix(page, 2, example);
}

static void print_run(struct tally *tally, const struct run_facts *facts)
{
    struct page page = page_on_stdout(tally->places);
    const struct record *start = facts->starts == 1 ? facts->start : NULL;
    message_run(&page, facts);
    page_line(&page, "%s", tally->calls == 0 ? " had no denial" : "");

    size_t count = 0;
    bool learnable = false;
    tally_sort(tally);
    for (const struct cause *cause = tally->causes; cause; cause = cause->hh.next) {
        learnable |= !cause_is_alarming(cause);
        if (count++ < CAUSES_SHOWN)
            add_cause(&page, cause, start ? start->argv : NULL);
    }
    if (learnable || count > CAUSES_SHOWN || (start && start->removed_env && start->removed_env[0]))
        page_end_line(&page);
    if (count > CAUSES_SHOWN)
        page_line(&page, "--json has %zu more causes.", count - CAUSES_SHOWN);
    if (start)
        message_removed(&page, start->removed_env, record_is_audit(start));
    if (learnable)
        page_line(&page, "`cordon learn` proposes rules for what no rule covers.");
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
    struct page page = page_on_stdout(&project->places);
    scoped_reader struct reader reader = {0};
    struct record start;
    if (json) {
        print_json(&(struct tally){0}, &reader.facts);
        return 0;
    }
    page_line(&page, "%s", reason->text);
    if (reader_open(&reader, project, "last", reason) == 0 && reader_next(&reader, &start))
        message_removed(&page, start.removed_env, record_is_audit(&start));
    return 0;
}

int why_run(const struct project *project, const char *run, bool json)
{
    struct problem problem;
    scoped_reader struct reader reader = {0};
    scoped_tally struct tally tally = {.places = &project->places};
    int error = reader_open(&reader, project, run, &problem);
    if (error == -ENOENT && !run)
        return explain_nothing(project, &problem, json);
    if (error < 0)
        return command_fail(&problem, EXIT_ERROR);
    for (struct record record; reader_next(&reader, &record);)
        if (record_decides(&record) && !record_is_allowed(&record))
            tally_add(&tally, &record);
    if (reader_check(&reader, &problem) < 0)
        return command_fail(&problem, EXIT_ERROR);
    (json ? print_json : print_run)(&tally, &reader.facts);
    return 0;
}
