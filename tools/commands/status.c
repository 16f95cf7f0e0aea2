/* `cordon status`: what is going on in this workspace. */
#include "tools/status/status.h"
#include "policy/base/scoped.h"
#include "tools/agents/settings/status.h"
#include "tools/formats/formatter.h"
#include "tools/formats/log/record.h"

#include <string.h>
#include <time.h>

#define VALUE_COLUMN 12
#define COMMAND_WIDTH 80
#define WORD_LIMIT 64
#define RECENT_SECONDS (24 * 60 * 60)

static const char *string_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key)) ?: "";
}

static long long number_at(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static bool flag_at(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

static time_t time_at(const json_t *object, const char *key)
{
    struct tm fields = {0};
    return strptime(string_at(object, key), "%Y-%m-%dT%H:%M:%S", &fields) ? timegm(&fields) : 0;
}

static void add_time(struct formatter *output, const char *lead, time_t when)
{
    struct tm fields;
    char text[32];
    if (localtime_r(&when, &fields) && strftime(text, sizeof text, "%F %T", &fields))
        format_add(output, STYLE_PLAIN, "%s%s", lead, text);
}

static void start_row(struct formatter *output, const char *title)
{
    format_add(output, STYLE_BOLD, "%s", title);
    format_tab(output, VALUE_COLUMN);
}

static void add_process(struct formatter *output, const json_t *process)
{
    const char *argv[WORD_LIMIT + 1] = {NULL};
    const json_t *words = json_object_get(process, "argv"), *server;
    size_t i;
    for (i = 0; i < WORD_LIMIT; i++)
        argv[i] = json_string_value(json_array_get(words, i));
    start_row(output, "");
    format_add(output, STYLE_FAINT, "  %-8lld", number_at(process, "pid"));
    format_command(output, STYLE_PLAIN, argv, COMMAND_WIDTH);
    json_array_foreach(json_object_get(process, "servers"), i, server)
        format_add(output, STYLE_GREEN, "%s %s", i ? "," : "  serves", json_string_value(server));
    format_end_line(output);
}

static void add_session(struct formatter *output, const json_t *session)
{
    const json_t *process;
    size_t i;
    format_word(output, STYLE_PLAIN, string_at(session, "session"));
    format_add(output, STYLE_PLAIN, "  ");
    if (number_at(session, "runs"))
        format_count(output, STYLE_PLAIN, number_at(session, "runs"), "live run");
    else
        add_time(output, "idle since ", time_at(session, "used"));
    format_end_line(output);
    json_array_foreach(json_object_get(session, "processes"), i, process)
        add_process(output, process);
}

static void add_watcher(struct formatter *output, const json_t *watcher)
{
    format_line(output, "pid %lld%s%s", number_at(watcher, "pid"),
                flag_at(watcher, "ask") ? ", with --ask" : "",
                !flag_at(watcher, "responds") ? ", but stopped or stuck"
                : flag_at(watcher, "away")    ? ", but away since a question went unanswered"
                                              : "");
}

static void add_question(struct formatter *output, const json_t *question)
{
    format_add(output, STYLE_YELLOW, "%s  %s ", string_at(question, "id"),
               string_at(question, "op"));
    format_path(output, STYLE_PLAIN, string_at(question, "target"));
    if (string_at(question, "risk")[0])
        format_add(output, STYLE_RED, "  (allowing this %s)", string_at(question, "risk"));
    format_end_line(output);
}

static void add_grant(struct formatter *output, const json_t *grant)
{
    const json_t *rule;
    size_t i;
    json_array_foreach(json_object_get(grant, "rules"), i, rule)
        format_add(output, STYLE_PLAIN, "%s%s", i ? "; " : "", json_string_value(rule));
    if (time_at(grant, "until"))
        add_time(output, "  until ", time_at(grant, "until"));
    else if (string_at(grant, "session")[0])
        format_add(output, STYLE_PLAIN, "  for session %s", string_at(grant, "session"));
    else
        format_add(output, STYLE_PLAIN, "  for the next run that needs it");
    format_end_line(output);
}

static void add_list(struct formatter *output, const char *title, const json_t *list,
                     void (*add)(struct formatter *, const json_t *))
{
    start_row(output, title);
    if (json_array_size(list) == 0)
        format_line(output, "none");
    for (size_t i = 0; i < json_array_size(list); i++) {
        if (i > 0)
            start_row(output, "");
        add(output, json_array_get(list, i));
    }
}

/* A month's sessions are kept, and most are long over. */
static void add_sessions(struct formatter *output, const json_t *sessions)
{
    json_auto_t *recent = json_array();
    json_t *session;
    size_t i;
    json_array_foreach(sessions, i, session)
    {
        if (number_at(session, "runs") || time(NULL) - time_at(session, "used") < RECENT_SECONDS)
            json_array_append(recent, session);
    }
    add_list(output, "Sessions", recent, add_session);
}

static void add_journal(struct formatter *output, const json_t *journal)
{
    start_row(output, "Journal");
    format_count(output, STYLE_PLAIN, number_at(journal, "runs"), "run");
    format_add(output, STYLE_PLAIN, " to undo; ");
    format_size(output, number_at(journal, "bytes"));
    format_add(output, STYLE_PLAIN, " here, and ");
    format_size(output, number_at(journal, "total_bytes"));
    format_add(output, STYLE_PLAIN, " of ");
    format_size(output, number_at(journal, "limit_bytes"));
    format_line(output, " in all");
}

static void print_status(const struct project *project, const json_t *status)
{
    struct formatter output = format_on_stdout(&project->dirs);
    start_row(&output, "Workspace");
    format_line(&output, "%s", project->dirs.workspace);
    add_sessions(&output, json_object_get(status, "sessions"));
    add_list(&output, "Watchers", json_object_get(status, "watchers"), add_watcher);
    add_list(&output, "Questions", json_object_get(status, "questions"), add_question);
    add_list(&output, "Grants", json_object_get(status, "grants"), add_grant);
    add_journal(&output, json_object_get(status, "journal"));
    format_add(&output, STYLE_BOLD, "Agents");
    format_end_line(&output);
    agents_print_status(project);
}

static int status_main(const struct options *options)
{
    struct problem problem;
    scoped_project struct project project = {0};
    struct options quiet = *options;
    quiet.messages = "none";
    if (project_load(&quiet, &project, &problem) < 0)
        return command_fail(&problem, EXIT_ERROR);
    json_auto_t *status = status_fetch(&project, &problem);
    if (!status)
        return command_fail(&problem, EXIT_ERROR);
    json_object_set_new(status, "agents", agents_status_json(&project));
    if (options->json)
        record_print_json(json_incref(status));
    else
        print_status(&project, status);
    return 0;
}

const struct command command_status = {
    .name = "status",
    .usage = "[--json]",
    .summary = "show sessions, servers, questions, grants and agents",
    .help = "Shows this workspace's sessions of the last day with their processes and servers,\n"
            "its watchers, the questions that wait, the grants, the size of the journals, and\n"
            "which agents are set up. Inside a sandbox, it shows that session alone.\n",
    .options = "workspace json",
    .no_operands = true,
    .main = status_main,
};
