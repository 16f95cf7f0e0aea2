/* Turns an event that needs an answer into a question. */
#include "policy/base/scoped.h"
#include "tools/report/remedy.h"
#include "tools/report/state.h"

#include <unistd.h>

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

enum answer report_on_ask(void *context, const struct event *event, int cancel_fd)
{
    struct report *report = context;
    struct record record;
    struct description description = {0};
    report_describe(report, event, &record, &description);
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
