/* Turns an event that needs an answer into a question. */
#include "policy/base/scoped.h"
#include "tools/approval/offer.h"
#include "tools/approval/watchers.h"
#include "tools/report/quiet.h"
#include "tools/report/remedy.h"
#include "tools/report/state.h"

#include <unistd.h>

/* Claude Code ends a command after two minutes, unless the model asks for longer. */
#define AGENT_SECONDS 115

/* A copy of the record with its caller and its fix, since the wait must not hold the lock. */
static struct record *complete_question(void *context, const struct event *event,
                                        struct record record, struct description *description)
{
    scoped_report struct report *report = report_enter(context);
    struct timestamp now = record_now();
    record.run = report->log.run.id;
    record.time = now.text;
    callers_identify(&report->callers, event, &record);
    remedy_find(&record, description, report->settings.project, event->request);
    return record_copy(&record);
}

static void say_waiting(void *context, const struct inquiry *inquiry)
{
    scoped_free char *text =
        string_format("waiting up to %d s for the user to allow this in `cordon watch`: %s %.400s",
                      inquiry->watch_seconds, inquiry->record->op, inquiry->record->target);
    report_tell_step(context, inquiry->thread, text);
    scoped_report struct report *report = report_enter(context);
    printer_notice(&report->printer, text);
}

static enum answer put_question(struct report *report, const struct inquiry *inquiry)
{
    struct formatter output;
    if (!inquiry->record || !format_in_memory(&output, &report->settings.project->dirs,
                                              format_wants_colour(STDERR_FILENO)))
        return ANSWER_FAILED;
    message_decision(&output, inquiry->record, (const char *const *)report->settings.argv);
    message_call(&output, 2, inquiry->record);
    scoped_free char *facts = format_take(&output);
    if (inquiry->watch_seconds)
        say_waiting(report, inquiry);
    return facts ? asker_ask(report->asker, inquiry, facts) : ANSWER_FAILED;
}

/* For how long a watcher is to be asked, or 0. */
static int seconds_for_watcher(const struct report *report, pid_t thread, bool of_denial)
{
    if (!of_denial && report->settings.options->ask_command)
        return 0;
    int seconds = watchers_patience(report->settings.project, of_denial);
    int limit = report->settings.answer_seconds;
    time_t step = seconds && report->step_started ? report->step_started(thread) : 0;
    time_t left = (step ?: report->changes.started) + (limit ?: AGENT_SECONDS) - time(NULL);
    if (left <= 0)
        return limit ? 0 : seconds;
    return (limit || step || audience_is_model()) && left < seconds ? (int)left : seconds;
}

static enum answer inquire(struct report *report, const struct event *event, struct inquiry inquiry)
{
    struct record record;
    struct description description = {0};
    report_describe(report, event, &record, &description);
    bool expected = inquiry.of_denial && quiet_covers(report->settings.project->policy, &record);
    record.verdict = "ask";
    inquiry.record = &record;
    enum answer answer = inquiry.of_denial ? ANSWER_UNASKED : ANSWER_FAILED;
    /* Nobody can approve a command whose end was cut off. */
    if (!description.cut && !expected && !asker_resume(report->asker, &inquiry, &answer)) {
        scoped_free struct record *whole = complete_question(report, event, record, &description);
        inquiry.record = whole;
        answer = put_question(report, &inquiry);
    }
    description_release(&description);
    return answer;
}

enum answer report_on_ask(void *context, const struct event *event, int cancel_fd)
{
    struct report *report = context;
    bool of_denial = event->decision.verdict == VERDICT_DENY;
    if (live_grants_allow(asker_grants(report->asker), event->request))
        return ANSWER_GRANTED;
    struct inquiry inquiry = {.thread = event->pid,
                              .of_denial = of_denial,
                              .watch_seconds = seconds_for_watcher(report, event->pid, of_denial),
                              .cancel_fd = cancel_fd};
    if (of_denial &&
        (!inquiry.watch_seconds ||
         !offer_is_permitted(report->settings.project->policy, event->request, event->decision)))
        return ANSWER_UNASKED;
    return inquire(report, event, inquiry);
}
