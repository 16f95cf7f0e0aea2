/* `cordon log`: lists a workspace's runs, or shows one line by line. */
#include "policy/base/scoped.h"
#include "tools/report/message.h"

#include <time.h>

enum column {
    COLUMN_TIME = 10,
    COLUMN_MODE = 31,
    COLUMN_END = 40,
    COLUMN_DENIALS = 52,
    COLUMN_COMMAND = 61,
};
#define COMMAND_WIDTH 50

static void add_local_time(struct page *page, const char *stamp, bool with_date)
{
    struct tm fields = {0};
    char text[64];
    if (!stamp || !strptime(stamp, "%Y-%m-%dT%H:%M:%S", &fields))
        return;
    time_t when = timegm(&fields);
    if (localtime_r(&when, &fields) && strftime(text, sizeof text, "%F %T", &fields) > 0)
        page_add(page, STYLE_FAINT, "%s", with_date ? text : strchr(text, ' ') + 1);
}

static void add_row(struct page *page, const struct record *start, const struct record *end)
{
    page_add(page, STYLE_BOLD, "%s", start->run ? start->run : "");
    page_tab(page, COLUMN_TIME);
    add_local_time(page, start->time, true);
    page_tab(page, COLUMN_MODE);
    page_add(page, STYLE_PLAIN, "%s", record_is_audit(start) ? "audit" : "run");
    page_tab(page, COLUMN_END);
    message_ending(page, end);
    page_tab(page, COLUMN_DENIALS);
    long long denials = end ? end->denied + end->would_deny : 0;
    if (end)
        page_number(page, denials ? STYLE_RED : STYLE_PLAIN, denials);
    page_add(page, STYLE_PLAIN, "%s", !end ? "?" : end->partial ? "+?" : "");
    page_tab(page, COLUMN_COMMAND);
    page_command(page, STYLE_PLAIN, start->argv, COMMAND_WIDTH);
    page_end_line(page);
}

/* One object for a run: its start record, with the counts of its end. */
static void print_run_as_json(const struct record *start, const struct record *end)
{
    json_t *object = record_to_json(start), *counts = end ? record_to_json(end) : NULL;
    json_object_set_new(object, "type", json_string("run"));
    json_object_set_new(object, "finished", json_boolean(end != NULL));
    json_object_update_missing(object, counts);
    json_decref(counts);
    record_print_json(object);
}

static void list_run(struct page *page, const struct record *start, const struct record *end,
                     bool json)
{
    if (start && json)
        print_run_as_json(start, end);
    else if (start)
        add_row(page, start, end);
}

static int list_runs(const struct project *project, bool json, struct problem *problem)
{
    struct page page = page_on_stdout(&project->places);
    scoped_reader struct reader reader = {0};
    scoped_free struct record *start = NULL;
    int error = reader_open_list(&reader, project, problem);
    if (error < 0)
        return error;
    for (struct record record; reader_next(&reader, &record);) {
        if (record.type != RECORD_START && record.type != RECORD_END)
            continue;
        if (reader.records == 1 && !json)
            page_line(&page,
                      "RUN       STARTED              MODE     ENDING      DENIALS  COMMAND");
        list_run(&page, start, record.type == RECORD_END ? &record : NULL, json);
        free(start);
        start = record.type == RECORD_START ? record_copy(&record) : NULL;
    }
    list_run(&page, start, NULL, json);
    if (reader.records == 0 && !json)
        page_line(&page, "no run is recorded for %s", project->places.workspace);
    return 0;
}

static void add_start(struct page *page, const struct record *start)
{
    page_add(page, STYLE_BOLD, "%s %s: ", record_is_audit(start) ? "audit" : "run",
             start->run ? start->run : "");
    page_command(page, STYLE_BOLD, start->argv, 4 * COMMAND_WIDTH);
    if (start->cwd)
        page_add(page, STYLE_PLAIN, "  in %s", start->cwd);
    page_end_line(page);
    message_removed(page, start->removed_env, record_is_audit(start));
}

static void add_decision(struct page *page, const struct record *record)
{
    const char *caller = record_caller_name(record);
    message_verdict(page, record);
    page_add(page, STYLE_PLAIN, " ");
    message_target(page, STYLE_PLAIN, record);
    if (caller)
        page_add(page, STYLE_FAINT, "  by %.40s (pid %lld)", caller, record->pid);
    if (record->type == RECORD_REPEAT) {
        page_add(page, STYLE_FAINT, "  ");
        page_count(page, STYLE_FAINT, record->count, "more time");
    }
    page_end_line(page);
}

static void add_end(struct page *page, const struct record *end)
{
    message_ending(page, end);
    page_add(page, STYLE_PLAIN, ", ");
    page_count(page, STYLE_PLAIN, end->denied, "denial");
    if (end->would_deny) {
        page_add(page, STYLE_PLAIN, ", ");
        page_count(page, STYLE_PLAIN, end->would_deny, "would-be denial");
    }
    if (end->allowed) {
        page_add(page, STYLE_PLAIN, ", ");
        page_count(page, STYLE_PLAIN, end->allowed, "allowed call");
    }
    page_end_line(page);
}

static void add_record(struct page *page, const struct record *record)
{
    add_local_time(page, record->time, record->type == RECORD_START);
    page_tab(page, 0);
    if (record->type == RECORD_START)
        add_start(page, record);
    else if (record->type == RECORD_END)
        add_end(page, record);
    else if (record_decides(record))
        add_decision(page, record);
    else
        page_line(page, "%s", record->text ? record->text : "");
}

static int show_run(const struct project *project, const char *run, bool json,
                    struct problem *problem)
{
    struct page page = page_on_stdout(&project->places);
    scoped_reader struct reader reader = {0};
    int error = reader_open(&reader, project, run, problem);
    if (error < 0)
        return error;
    for (struct record record; !ferror(stdout) && reader_next(&reader, &record);) {
        if (json)
            record_print_json(record_to_json(&record));
        else
            add_record(&page, &record);
    }
    if (!json && reader.facts.starts > reader.facts.ends)
        page_line(&page, "unfinished: the run is still going, or was cut short");
    return reader_check(&reader, problem);
}

static int log_main(const struct options *options)
{
    struct problem problem;
    scoped_project struct project project = {0};
    int error = options->operand_count > 1
                    ? problem_set(&problem, EINVAL, "log takes one run, but '%.80s' follows it",
                                  options->operands[1])
                    : project_find(options, &project, &problem);
    if (error == 0)
        error = options->operand_count > 0
                    ? show_run(&project, options->operands[0], options->json, &problem)
                    : list_runs(&project, options->json, &problem);
    return error < 0 ? command_fail(&problem, EXIT_ERROR) : 0;
}

const struct command command_log = {
    .name = "log",
    .usage = "[OPTIONS] [RUN]",
    .summary = "list this workspace's runs, or show one",
    .help = "Lists the recorded runs of this workspace, oldest first, or shows the decisions\n"
            "of one. A RUN is an id, 'last' or a log file. With --json, each line is a JSON\n"
            "object. It works inside a sandbox too.\n",
    .options = "workspace session json",
    .main = log_main,
};
