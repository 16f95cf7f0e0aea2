/* The observer of a run: passes each event to the tally, the log and the user. */
#include "tools/report/report.h"

#include "interpose/protocol.h"
#include "policy/base/scoped.h"
#include "tools/git/queries.h"
#include "tools/log/log_writer.h"
#include "tools/report/ask/ask.h"
#include "tools/report/caller.h"
#include "tools/report/changes.h"
#include "tools/report/printer.h"
#include "tools/report/quiet.h"
#include "tools/report/remedy.h"
#include "tools/report/repositories.h"
#include "tools/undo/prune.h"
#include "tools/undo/request.h"

#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>

#define SUGGESTION_LIMIT 100 /* for targets that are logged but not shown */
#define CROWDED_CAUSE 1000
#define COMMAND_BYTES 4096
#define NOTICE_LIMIT 50

/* Each has a tally of its own, so that none can fill the others'. */
enum category { CATEGORY_DENIED, CATEGORY_QUIET, CATEGORY_ALLOWED, CATEGORY_COUNT };

struct report {
    struct report_settings settings;
    struct asker *asker;
    pthread_mutex_t lock; /* of all that follows */
    bool begun, closed;
    bool had_denial; /* one that [quiet] does not name */
    struct log_writer log;
    struct printer printer;
    struct tally tallies[CATEGORY_COUNT];
    struct record end;
    int suggestions, notices;
    char unseen[256];
    struct repositories repositories;
    struct staged staged;
    struct changes changes;
    struct callers callers;
};

static void print_log_warning(struct report *report)
{
    char *warning = report->log.warning.text;
    if (warning[0])
        printer_notice(&report->printer, warning);
    warning[0] = '\0';
}

static void log_record(struct report *report, const struct record *record, enum priority priority)
{
    log_writer_write(&report->log, record, priority, true);
    print_log_warning(report);
}

/* Copies as much of a list as fits in a buffer. */
static void cut_list(char *const *words, const char **cut, char buffer[COMMAND_BYTES])
{
    size_t used = 0, count = 0;
    for (; words && words[count] && count < RECORD_LIST_LIMIT && used < COMMAND_BYTES; count++) {
        size_t length = strnlen(words[count], COMMAND_BYTES - 1 - used);
        cut[count] = memcpy(buffer + used, words[count], length);
        buffer[used + length] = '\0';
        used += length + 1;
    }
    cut[count] = NULL;
}

static void begin(struct report *report)
{
    const struct report_settings *settings = &report->settings;
    const char *argv[RECORD_LIST_LIMIT + 1], *removed[RECORD_LIST_LIMIT + 1];
    char words[COMMAND_BYTES], names[COMMAND_BYTES];
    report->begun = true;
    cut_list(settings->argv, argv, words);
    cut_list(settings->removed_variables, removed, names);
    log_writer_begin(&report->log);
    struct record start = {.type = RECORD_START,
                           .argv = argv,
                           .workspace = settings->project->dirs.workspace,
                           .cwd = settings->project->dirs.cwd,
                           .mode = settings->audit ? "audit" : "enforce",
                           .trace = settings->options->trace,
                           .session = settings->project->session,
                           .removed_env = removed};
    log_record(report, &start, PRIORITY_ALWAYS);
}

static struct report *enter(void *context)
{
    struct report *report = context;
    pthread_mutex_lock(&report->lock);
    if (!report->begun)
        begin(report);
    return report;
}

static void leave(struct report **report)
{
    pthread_mutex_unlock(&(*report)->lock);
}
#define scoped_report __attribute__((cleanup(leave)))

static void on_started(void *context, pid_t program, pid_t root)
{
    /* Only now, or the program would inherit it. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGIO, SIG_IGN);
    scoped_report struct report *report = enter(context);
    report->callers.program = program;
    report->callers.root = root;
    asker_set_root(report->asker, root);
}

static void describe(const struct report *report, const struct event *event, struct record *record,
                     struct description *description)
{
    static const char *const verdicts[] = {
        [OUTCOME_ALLOW] = "allow", [OUTCOME_WOULD_DENY] = "would-deny", [OUTCOME_DENY] = "deny"};
    static const char *const vias[] = {
        [VIA_HOOK] = "hook", [VIA_BACKSTOP] = "backstop", [VIA_PROXY] = "proxy"};
    *record = (struct record){.type = RECORD_DECISION,
                              .verdict = verdicts[event->outcome],
                              .given = event->given,
                              .via = vias[event->via],
                              .call = event->call};
    if (event->request) {
        record_describe(record, description, report->settings.project->policy, event->request,
                        &event->decision);
    } else {
        record->op = event->refusal->op;
        record->target = event->refusal->target ? event->refusal->target : "";
        record->reason = event->refusal->reason;
    }
    if (record->given && strcmp(record->given, record->target) == 0)
        record->given = NULL;
}

static void count_outcome(struct report *report, enum outcome outcome)
{
    report->end.allowed += outcome == OUTCOME_ALLOW;
    report->end.would_deny += outcome == OUTCOME_WOULD_DENY;
    report->end.denied += outcome == OUTCOME_DENY;
    if (outcome != OUTCOME_ALLOW)
        store_mark_denied(&report->log.run);
}

/* The stored log only counts a repeat, but --log has a line for each. */
static void count_repeat(struct report *report, const struct event *event, struct record *record,
                         struct finding *finding)
{
    finding->unstored++;
    if (report->log.copy < 0)
        return;
    callers_identify(&report->callers, event, record);
    if (finding->example) {
        record->fix = finding->example->fix;
        record->fix_rules = finding->example->fix_rules;
        record->preset = finding->example->preset;
        record->advice = finding->example->advice;
        record->risk = finding->example->risk;
        record->safer = finding->example->safer;
        record->preset_opens = finding->example->preset_opens;
    }
    log_record(report, record, PRIORITY_NONE);
}

static void report_new_target(struct report *report, const struct event *event,
                              struct record *record, struct description *description,
                              enum category category)
{
    struct tally *tally = &report->tallies[category];
    const struct cause *known = tally_find_cause(tally, record);
    long long before = known ? known->targets : 0;
    bool shown = category == CATEGORY_DENIED && printer_has_room(&report->printer, known);
    enum priority priority = category == CATEGORY_ALLOWED ? PRIORITY_LOW
                             : before < CROWDED_CAUSE     ? PRIORITY_HIGH
                                                          : PRIORITY_MEDIUM;
    bool stored = log_writer_has_room(&report->log, priority);
    if (stored || report->log.copy >= 0 || before < CAUSE_EXAMPLES)
        callers_identify(&report->callers, event, record);
    if (category != CATEGORY_ALLOWED && event->request && before < CAUSE_EXAMPLES &&
        (shown || report->suggestions < SUGGESTION_LIMIT)) {
        report->suggestions += !shown;
        remedy_find(record, description, report->settings.project, event->request);
    }
    struct cause *cause = tally_add(tally, record);
    report->end.dropped += !stored;
    log_record(report, record, priority);
    if (category == CATEGORY_DENIED)
        printer_denial(&report->printer, record, cause, shown);
}

static bool is_against_rules(const struct report *report, const struct request *request)
{
    return policy_decide(report->settings.project->policy, request).verdict != VERDICT_ALLOW;
}

static void on_decided(void *context, const struct event *event)
{
    struct record record;
    struct description description = {0};
    describe(context, event, &record, &description);
    if (event->answer) {
        record.asked = true;
        record.reason = answer_reason(event->answer);
    }
    record.granted = event->request && event->outcome == OUTCOME_ALLOW && !record.asked &&
                     is_against_rules(context, event->request);
    bool expected = event->outcome != OUTCOME_ALLOW &&
                    quiet_covers(((struct report *)context)->settings.project->policy, &record);
    record.quiet |= expected;
    enum category category = event->outcome == OUTCOME_ALLOW ? CATEGORY_ALLOWED
                             : record.quiet                  ? CATEGORY_QUIET
                                                             : CATEGORY_DENIED;

    scoped_report struct report *report = enter(context);
    if (!report->closed) {
        count_outcome(report, event->outcome);
        report->had_denial |= event->outcome != OUTCOME_ALLOW && !expected;
        struct finding *finding = tally_find(&report->tallies[category], &record);
        if (finding) {
            count_repeat(report, event, &record, finding);
            tally_repeat(&report->tallies[category], finding, &record);
        } else {
            report_new_target(report, event, &record, &description, category);
        }
    }
    description_release(&description);
}

/* A copy of the record with its caller and its fix, since the wait must not hold the lock. */
static struct record *complete_question(void *context, const struct event *event,
                                        struct record record, struct description *description)
{
    scoped_report struct report *report = enter(context);
    struct timestamp now = record_now();
    record.run = report->log.run.id;
    record.time = now.text;
    callers_identify(&report->callers, event, &record);
    remedy_find(&record, description, report->settings.project, event->request);
    return record_copy(&record);
}

static enum answer put_question(struct report *report, pid_t thread, const struct record *record,
                                int cancel_fd)
{
    struct formatter output;
    if (!record || !format_in_memory(&output, &report->settings.project->dirs,
                                     format_wants_colour(STDERR_FILENO)))
        return ANSWER_FAILED;
    message_decision(&output, record, (const char *const *)report->settings.argv);
    message_call(&output, 2, record);
    scoped_free char *facts = format_take(&output);
    return facts ? asker_ask(report->asker, thread, record, facts, cancel_fd) : ANSWER_FAILED;
}

static enum answer on_ask(void *context, const struct event *event, int cancel_fd)
{
    struct report *report = context;
    struct record record;
    struct description description = {0};
    describe(report, event, &record, &description);
    record.verdict = "ask";
    enum answer answer = ANSWER_FAILED;
    /* Nobody can approve a command whose end was cut off. */
    if (!description.cut && !asker_resume(report->asker, event->pid, &record, cancel_fd, &answer)) {
        scoped_free struct record *whole = complete_question(report, event, record, &description);
        answer = put_question(report, event->pid, whole, cancel_fd);
    }
    description_release(&description);
    return answer;
}

static void store_repeats(struct report *report)
{
    for (int category = 0; category < CATEGORY_COUNT; category++) {
        enum priority priority = category == CATEGORY_ALLOWED ? PRIORITY_LOW : PRIORITY_HIGH;
        for (struct finding *each = report->tallies[category].findings; each;
             each = each->hh.next) {
            if (each->unstored == 0)
                continue;
            struct record repeat = {.type = RECORD_REPEAT,
                                    .verdict = each->verdict,
                                    .op = each->op,
                                    .target = each->target,
                                    .count = each->unstored};
            log_writer_write(&report->log, &repeat, priority, false);
            each->unstored = 0;
        }
    }
    print_log_warning(report);
}

static int on_query(void *context, const char *question)
{
    if (question[0] == QUERY_PRIVATE)
        return git_queries_answer(((struct report *)context)->settings.project,
                                  report_journal(context)->directory, question);
    const struct project *project;
    {
        scoped_report struct report *report = enter(context);
        project = report->settings.project;
        store_repeats(report);
    }
    if (strncmp(question, REQUEST_QUESTION_PREFIX, strlen(REQUEST_QUESTION_PREFIX)) == 0)
        return request_answer(project, question, report_journal(context)->strict);
    return store_answer(project, question, true);
}

static void on_made_git_file(void *context, const char *path)
{
    scoped_report struct report *report = enter(context);
    repositories_note(&report->repositories, path);
}

static void add_notice(struct report *report, const char *text)
{
    if (report->notices >= NOTICE_LIMIT)
        return;
    report->notices++;
    printer_notice(&report->printer, text);
    log_record(report, &(struct record){.type = RECORD_NOTICE, .text = text}, PRIORITY_HIGH);
}

static void on_notice(void *context, const char *text)
{
    scoped_report struct report *report = enter(context);
    add_notice(report, text);
}

static void on_unsaved(void *context, const char *path, int error)
{
    scoped_report struct report *report = enter(context);
    scoped_free char *text = changes_note_unsaved(&report->changes, path, error);
    if (text)
        add_notice(report, text);
}

static void on_journal_grew(void *context)
{
    prune_to_limit(((const struct report *)context)->settings.project, true);
}

static void on_journal_off(void *context)
{
    scoped_report struct report *report = enter(context);
    report->changes.off = true;
}

static void on_unseen(void *context, const char *program)
{
    scoped_report struct report *report = enter(context);
    if (!report->end.partial)
        snprintf(report->unseen, sizeof report->unseen, "%s", program);
    report->end.partial = true;
}

static void end_log(struct report *report)
{
    if (report->closed)
        return;
    report->closed = true;
    store_repeats(report);
    log_record(report, &report->end, PRIORITY_ALWAYS);
}

static char *format_warnings(struct report *report)
{
    struct formatter output;
    if ((report->repositories.count == 0 && !report->end.partial &&
         !staged_has_changed(&report->staged)) ||
        !format_in_memory(&output, &report->settings.project->dirs,
                          format_wants_colour(STDERR_FILENO)))
        return NULL;
    repositories_warn(&report->repositories, &report->staged, report->settings.project->policy,
                      &output);
    if (report->end.partial)
        format_line(&output, "cordon: this run was only partly seen: %s ran without the hooks",
                    report->unseen);
    return format_take(&output);
}

/* Returns what the user is to see, to be freed. `*stuck`: changes were to be put back, and remain.
 */
static char *end_changes(struct report *report, bool *stuck)
{
    struct formatter output;
    *stuck = !format_in_memory(&output, &report->settings.project->dirs,
                               format_wants_colour(STDERR_FILENO));
    if (*stuck)
        return NULL;
    *stuck = !changes_end(&report->changes, &report->end, &output);
    return format_take(&output);
}

static int on_finished(void *context, int status, bool lingers)
{
    asker_leave_terminal(((struct report *)context)->asker);
    scoped_report struct report *report = enter(context);
    struct record *end = &report->end;
    bool fails = status == 0 && report->settings.options->fail_on_denial &&
                 (report->had_denial || end->partial);
    end->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    end->status = end->signal ? 128 + end->signal : WEXITSTATUS(status);
    report->changes.failed = status != 0 || fails;
    bool stuck;
    scoped_free char *changes = end_changes(report, &stuck);
    /* The log must be whole by the time that the shell sees the end. */
    if (lingers) {
        store_repeats(report);
        log_writer_release_pipe(&report->log);
    } else {
        end_log(report);
    }
    scoped_free char *warnings = format_warnings(report);
    printer_end(&report->printer, &(struct ending){.tally = &report->tallies[CATEGORY_DENIED],
                                                   .status = status,
                                                   .fails_on_denial = fails,
                                                   .partial = end->partial,
                                                   .warnings = warnings,
                                                   .changes = changes});
    if (stuck && status == 0 && !fails)
        return W_EXITCODE(EXIT_ERROR, 0);
    return fails ? W_EXITCODE(EXIT_HAD_DENIAL, 0) : status;
}

static void on_closed(void *context)
{
    scoped_report struct report *report = enter(context);
    /* For what a session's processes changed after the command had ended. Nobody hears of it. */
    if (!report->closed)
        free(end_changes(report, &(bool){false}));
    end_log(report);
    log_writer_close(&report->log);
}

struct observer report_observer(struct report *report)
{
    return (struct observer){.context = report,
                             .started = on_started,
                             .decided = on_decided,
                             .ask = on_ask,
                             .query = on_query,
                             .made_git_file = on_made_git_file,
                             .unsaved = on_unsaved,
                             .journal_grew = on_journal_grew,
                             .journal_off = on_journal_off,
                             .unseen = on_unseen,
                             .notice = on_notice,
                             .finished = on_finished,
                             .closed = on_closed};
}

static void name_journal(struct report *report)
{
    const struct report_settings *settings = &report->settings;
    const char *argv[RECORD_LIST_LIMIT + 1];
    char words[COMMAND_BYTES];
    cut_list(settings->argv, argv, words);
    changes_open(&report->changes, settings, report->log.run.id, argv);
}

const struct journal_settings *report_journal(const struct report *report)
{
    return &report->changes.journal;
}

int report_new(const struct report_settings *settings, struct report **result,
               struct problem *problem)
{
    struct report *report = calloc(1, sizeof *report);
    if (!report)
        return problem_set(problem, ENOMEM, "out of memory");
    report->settings = *settings;
    report->end.type = RECORD_END;
    report->printer.file.fd = -1;
    staged_start(&report->staged, settings->project->dirs.workspace);
    pthread_mutex_init(&report->lock, NULL);
    for (int category = 0; category < CATEGORY_COUNT; category++)
        report->tallies[category].dirs = &settings->project->dirs;

    int error = log_writer_open(&report->log, settings->project, settings->options->log, problem);
    if (error == 0)
        error = printer_open(&report->printer, &report->settings, problem);
    report->asker = asker_new(settings->project, settings->options->ask_command);
    if (error == 0 && !report->asker)
        error = problem_set(problem, ENOMEM, "out of memory");
    if (error < 0) {
        report_free(report);
        return error;
    }
    name_journal(report);
    *result = report;
    return 0;
}

void report_free(struct report *report)
{
    if (!report)
        return;
    log_writer_close(&report->log);
    printer_close(&report->printer);
    for (int category = 0; category < CATEGORY_COUNT; category++)
        tally_release(&report->tallies[category]);
    asker_free(report->asker);
    staged_release(&report->staged);
    changes_release(&report->changes);
    free(report);
}
