/* Ends a run: seals its journal, closes its log, and prints the summary. */
#include "policy/base/scoped.h"
#include "tools/report/state.h"

#include <sys/wait.h>

static void end_log(struct report *report)
{
    if (report->closed)
        return;
    report->closed = true;
    report_store_repeats(report);
    report_log(report, &report->end, PRIORITY_ALWAYS);
}

static char *format_warnings(struct report *report)
{
    struct formatter output;
    if ((report->repositories.count == 0 && !report->end.partial &&
         !staged_has_changed(&report->staged)) ||
        !format_in_memory(&output, &report->settings.project->dirs,
                          format_wants_colour(report->printer.errors.fd)))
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
                               format_wants_colour(report->printer.errors.fd));
    if (*stuck)
        return NULL;
    *stuck = !changes_end(&report->changes, &report->end, &output);
    return format_take(&output);
}

/* The end record comes only after the last process, and a watcher wants the result now. */
static void log_lingering(struct report *report)
{
    const struct record *end = &report->end;
    scoped_free char *text =
        string_format("%s %lld, files changed: %lld; the command's background processes go on",
                      end->signal ? "signal" : "exit", end->signal ?: end->status,
                      end->created + end->modified + end->deleted);
    report_log(report, &(struct record){.type = RECORD_NOTICE, .text = text}, PRIORITY_HIGH);
}

int report_on_finished(void *context, int status, bool lingers)
{
    asker_leave_terminal(((struct report *)context)->asker);
    scoped_report struct report *report = report_enter(context);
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
        log_lingering(report);
        report_store_repeats(report);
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

void report_on_closed(void *context)
{
    scoped_report struct report *report = report_enter(context);
    /* For what a session's processes changed after the command had ended. Nobody hears of it. */
    if (!report->closed)
        free(end_changes(report, &(bool){false}));
    end_log(report);
    log_writer_close(&report->log);
}
