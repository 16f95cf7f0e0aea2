/* `cordon log`: lists a workspace's runs, or shows one line by line. */
#include "policy/base/scoped.h"
#include "tools/report/message.h"
#include "tools/undo/overview.h"
#include "tools/undo/request.h"

#include <string.h>
#include <time.h>

enum column {
    COLUMN_TIME = 10,
    COLUMN_MODE = 31,
    COLUMN_END = 40,
    COLUMN_DENIALS = 52,
    COLUMN_CHANGES = 61,
    COLUMN_COMMAND = 82,
};
#define COMMAND_WIDTH 50

static void add_local_time(struct formatter *output, const char *stamp, bool with_date)
{
    struct tm fields = {0};
    char text[64];
    if (!stamp || !strptime(stamp, "%Y-%m-%dT%H:%M:%S", &fields))
        return;
    time_t when = timegm(&fields);
    if (localtime_r(&when, &fields) && strftime(text, sizeof text, "%F %T", &fields) > 0)
        format_add(output, STYLE_FAINT, "%s", with_date ? text : strchr(text, ' ') + 1);
}

/* `state` is that of the run's journal now, or NULL. */
static void add_changes(struct formatter *output, const struct record *end, const char *state)
{
    bool counted = end && (end->created || end->modified || end->deleted);
    if (counted)
        overview_add_counts(output, end->created, end->modified, end->deleted);
    if (!state && end && end->undo && strcmp(end->undo, "complete") != 0)
        state = strcmp(end->undo, "off") == 0 ? "no journal" : end->undo;
    if (state)
        format_add(output, STYLE_FAINT, "%s%s", counted ? " " : "", state);
}

static void add_row(struct formatter *output, const struct record *start, const struct record *end,
                    const char *state)
{
    format_add(output, STYLE_BOLD, "%s", start->run ? start->run : "");
    format_tab(output, COLUMN_TIME);
    add_local_time(output, start->time, true);
    format_tab(output, COLUMN_MODE);
    format_add(output, STYLE_PLAIN, "%s", record_is_audit(start) ? "audit" : "run");
    format_tab(output, COLUMN_END);
    message_ending(output, end);
    format_tab(output, COLUMN_DENIALS);
    long long denials = end ? end->denied + end->would_deny : 0;
    if (end)
        format_number(output, denials ? STYLE_RED : STYLE_PLAIN, denials);
    format_add(output, STYLE_PLAIN, "%s", !end ? "?" : end->partial ? "+?" : "");
    format_tab(output, COLUMN_CHANGES);
    add_changes(output, end, state);
    format_tab(output, COLUMN_COMMAND);
    format_run_command(output, STYLE_PLAIN, start->command, start->argv, COMMAND_WIDTH);
    format_end_line(output);
}

/* One object for a run: its start record, with the counts of its end. */
static void print_run_as_json(const struct record *start, const struct record *end,
                              const char *state)
{
    json_t *object = record_to_json(start), *counts = end ? record_to_json(end) : NULL;
    json_object_set_new(object, "type", json_string("run"));
    json_object_set_new(object, "finished", json_boolean(end != NULL));
    json_object_set_new(object, "undone", json_boolean(state && strcmp(state, "undone") == 0));
    json_object_update_missing(object, counts);
    json_decref(counts);
    record_print_json(object);
}

static void list_run(struct formatter *output, const struct record *start, const struct record *end,
                     const json_t *states, bool json)
{
    const char *state = json_string_value(json_object_get(states, start ? start->run : NULL));
    if (start && json)
        print_run_as_json(start, end, state);
    else if (start)
        add_row(output, start, end, state);
}

static int list_runs(const struct project *project, bool json, struct problem *problem)
{
    struct formatter output = format_on_stdout(&project->dirs);
    scoped_reader struct reader reader = {0};
    scoped_free struct record *start = NULL;
    int error = reader_open_list(&reader, project, problem);
    if (error < 0)
        return error;
    json_auto_t *states = request_states(project);
    for (struct record record; reader_next(&reader, &record);) {
        if (record.type != RECORD_START && record.type != RECORD_END)
            continue;
        if (reader.records == 1 && !json)
            format_line(&output, "RUN       STARTED              MODE     ENDING      DENIALS  "
                                 "FILES                COMMAND");
        list_run(&output, start, record.type == RECORD_END ? &record : NULL, states, json);
        free(start);
        start = record.type == RECORD_START ? record_copy(&record) : NULL;
    }
    list_run(&output, start, NULL, states, json);
    if (reader.records == 0 && !json)
        format_line(&output, "no run is recorded for %s", project->dirs.workspace);
    return 0;
}

static void add_start(struct formatter *output, const struct record *start)
{
    format_add(output, STYLE_BOLD, "%s %s: ", record_is_audit(start) ? "audit" : "run",
               start->run ? start->run : "");
    format_run_command(output, STYLE_BOLD, start->command, start->argv, 4 * COMMAND_WIDTH);
    if (start->cwd)
        format_add(output, STYLE_PLAIN, "  in %s", start->cwd);
    format_end_line(output);
    message_removed(output, start->removed_env, record_is_audit(start));
}

static void add_decision(struct formatter *output, const struct record *record)
{
    const char *caller = record_caller_name(record);
    message_verdict(output, record);
    format_add(output, STYLE_PLAIN, " ");
    message_target(output, STYLE_PLAIN, record);
    if (caller)
        format_add(output, STYLE_FAINT, "  by %.40s (pid %lld)", caller, record->pid);
    if (record->type == RECORD_REPEAT) {
        format_add(output, STYLE_FAINT, "  ");
        format_count(output, STYLE_FAINT, record->count, "more time");
    }
    format_end_line(output);
}

static void add_end(struct formatter *output, const struct record *end)
{
    message_ending(output, end);
    format_add(output, STYLE_PLAIN, ", ");
    format_count(output, STYLE_PLAIN, end->denied, "denial");
    if (end->would_deny) {
        format_add(output, STYLE_PLAIN, ", ");
        format_count(output, STYLE_PLAIN, end->would_deny, "would-be denial");
    }
    if (end->allowed) {
        format_add(output, STYLE_PLAIN, ", ");
        format_count(output, STYLE_PLAIN, end->allowed, "allowed call");
    }
    if (end->created || end->modified || end->deleted)
        format_add(output, STYLE_PLAIN, "; files: %lld created, %lld modified, %lld deleted",
                   end->created, end->modified, end->deleted);
    format_end_line(output);
}

static void add_record(struct formatter *output, const struct record *record)
{
    add_local_time(output, record->time, record->type == RECORD_START);
    format_tab(output, 0);
    if (record->type == RECORD_START)
        add_start(output, record);
    else if (record->type == RECORD_END)
        add_end(output, record);
    else if (record_decides(record))
        add_decision(output, record);
    else
        format_line(output, "%s", record->text ? record->text : "");
}

static int show_run(const struct project *project, const char *run, bool json,
                    struct problem *problem)
{
    struct formatter output = format_on_stdout(&project->dirs);
    scoped_reader struct reader reader = {0};
    int error = reader_open(&reader, project, run, problem);
    if (error < 0)
        return error;
    for (struct record record; !ferror(stdout) && reader_next(&reader, &record);) {
        if (json)
            record_print_json(record_to_json(&record));
        else
            add_record(&output, &record);
    }
    if (!json && reader.facts.starts > reader.facts.ends)
        format_line(&output, "unfinished: the run is still going, or was cut short");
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
            "object. It works inside a sandbox too. FILES counts those created (+), modified\n"
            "(~) and deleted (-), and says if the run is undone.\n",
    .options = "workspace session json",
    .main = log_main,
};
