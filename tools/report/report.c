/* The observer of a run: makes it, and takes the events that are no decisions. */
#include "tools/report/report.h"

#include "interpose/protocol.h"
#include "policy/base/scoped.h"
#include "tools/git/queries.h"
#include "tools/report/masks.h"
#include "tools/report/state.h"
#include "tools/status/status.h"
#include "tools/undo/prune.h"
#include "tools/undo/request.h"

#include <signal.h>

static void on_started(void *context, pid_t program, pid_t root)
{
    /* Only now, or the program would inherit it. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGIO, SIG_IGN);
    scoped_report struct report *report = report_enter(context);
    report->callers.program = program;
    report->callers.root = root;
    asker_set_root(report->asker, root);
}

static int on_query(void *context, const char *question)
{
    if (strncmp(question, QUERY_MASK, strlen(QUERY_MASK)) == 0)
        return masks_answer(context, question + strlen(QUERY_MASK));
    if (question[0] == QUERY_PRIVATE)
        return git_queries_answer(((struct report *)context)->settings.project,
                                  report_journal(context)->directory, question);
    const struct project *project;
    {
        scoped_report struct report *report = report_enter(context);
        project = report->settings.project;
        report_store_repeats(report);
    }
    if (strncmp(question, REQUEST_QUESTION_PREFIX, strlen(REQUEST_QUESTION_PREFIX)) == 0)
        return request_answer(project, question, report_journal(context)->strict);
    if (strcmp(question, STATUS_QUESTION) == 0)
        return status_answer(project);
    return store_answer(project, question, true);
}

static void on_made_git_file(void *context, const char *path)
{
    scoped_report struct report *report = report_enter(context);
    repositories_note(&report->repositories, path);
}

static void on_notice(void *context, const char *text)
{
    scoped_report struct report *report = report_enter(context);
    report_add_notice(report, text);
}

static void on_unsaved(void *context, const char *path, int error)
{
    scoped_report struct report *report = report_enter(context);
    scoped_free char *text = changes_note_unsaved(&report->changes, path, error);
    if (text)
        report_add_notice(report, text);
}

static void on_journal_grew(void *context)
{
    prune_to_limit(((const struct report *)context)->settings.project, true);
}

static void on_journal_off(void *context)
{
    scoped_report struct report *report = report_enter(context);
    report->changes.off = true;
}

static void on_unseen(void *context, const char *program)
{
    scoped_report struct report *report = report_enter(context);
    if (!report->end.partial)
        snprintf(report->unseen, sizeof report->unseen, "%s", program);
    report->end.partial = true;
}

struct observer report_observer(struct report *report)
{
    return (struct observer){.context = report,
                             .started = on_started,
                             .decided = report_on_decided,
                             .ask = report_on_ask,
                             .query = on_query,
                             .made_git_file = on_made_git_file,
                             .unsaved = on_unsaved,
                             .journal_grew = on_journal_grew,
                             .journal_off = on_journal_off,
                             .unseen = on_unseen,
                             .notice = on_notice,
                             .finished = report_on_finished,
                             .closed = report_on_closed};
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
    if (settings->run)
        snprintf(report->log.run.id, sizeof report->log.run.id, "%s", settings->run);
    if (error == 0)
        error = printer_open(&report->printer, &report->settings, problem);
    report->asker = asker_new(settings->project, settings->options->ask_command);
    if (error == 0 && !report->asker)
        error = problem_set(problem, ENOMEM, "out of memory");
    if (error < 0) {
        report_free(report);
        return error;
    }
    report_name_journal(report);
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
