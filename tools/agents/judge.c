/* Decides the requests that a tool call stands for, and reports them as a run's would be. */
#include "tools/agents/judge.h"

#include "interpose/sandbox.h"
#include "policy/base/scoped.h"
#include "tools/agents/requests.h"
#include "tools/report/ask/ask.h"
#include "tools/report/edits.h"
#include "tools/report/message.h"
#include "tools/report/remedy.h"
#include "tools/report/report.h"

#include <string.h>
#include <sys/wait.h>

#define MESSAGE_LIMIT 3

struct judge {
    const struct hook_call *call;
    const struct project *project;
    const struct requests *requests;
    bool audit;               /* denials are not enforced */
    struct observer observer; /* without a context inside a sandbox, where no log can be kept */
    struct formatter reason;
    int messages;
};

static struct event event_for(const struct judge *judge, const struct tool_request *each)
{
    struct event event = {.request = each->refusal.reason ? NULL : &each->parsed.request,
                          .refusal = each->refusal.reason ? &each->refusal : NULL,
                          .decision = each->decision,
                          .given = each->access->target,
                          .via = VIA_HOOK,
                          .call = judge->call->tool};
    event.outcome = event_outcome(&event, judge->audit);
    return event;
}

static void explain(struct judge *judge, const struct event *event, const char *verdict)
{
    struct record record = {.verdict = verdict, .given = event->given};
    struct description description = {0};
    if (judge->messages++ >= MESSAGE_LIMIT)
        return;
    if (event->request) {
        record_describe(&record, &description, judge->project->policy, event->request,
                        &event->decision);
        remedy_find(&record, &description, judge->project, event->request);
    } else {
        record.op = event->refusal->op;
        record.target = event->refusal->target;
        record.reason = event->refusal->reason;
    }
    if (event->answer)
        record.reason = answer_reason(event->answer);
    message_decision(&judge->reason, &record, NULL);
    if (event->decision.masked && event->request && event->request->op == OP_READ) {
        format_label(&judge->reason, 2, "next");
        format_line(&judge->reason,
                    "read it with cat in the shell, where its secrets have stand-ins");
    } else {
        message_fix(&judge->reason, 2, &record);
    }
    description_release(&description);
}

/* Reports all that needs no question. Returns whether any of it stops the call. */
static bool report_denials(struct judge *judge)
{
    bool denied = false;
    for (size_t i = 0; i < judge->requests->count; i++) {
        struct event event = event_for(judge, &judge->requests->all[i]);
        if (event.outcome == OUTCOME_ALLOW || decision_needs_answer(event.decision, judge->audit))
            continue;
        if (judge->observer.context)
            judge->observer.decided(judge->observer.context, &event);
        if (event.outcome == OUTCOME_DENY)
            explain(judge, &event, "deny");
        denied |= event.outcome == OUTCOME_DENY;
    }
    return denied;
}

static void leave_to_prompt(struct judge *judge, const struct event *event)
{
    scoped_free char *target = request_target(event->request);
    scoped_free char *text =
        string_format("%s asks its user before: %s %s", judge->call->agent->title,
                      op_name(event->request->op), target);
    judge->observer.notice(judge->observer.context, text);
    explain(judge, event, "ask");
}

/* An agent without a prompt of its own waits, as a command does. */
static enum verdict ask_questions(struct judge *judge)
{
    enum verdict verdict = VERDICT_ALLOW;
    for (size_t i = 0; i < judge->requests->count && verdict != VERDICT_DENY; i++) {
        struct event event = event_for(judge, &judge->requests->all[i]);
        if (!decision_needs_answer(event.decision, judge->audit))
            continue;
        if (judge->call->agent->hook.can_ask) {
            leave_to_prompt(judge, &event);
            verdict = VERDICT_ASK;
            continue;
        }
        event.answer = judge->observer.ask(judge->observer.context, &event, -1);
        event.outcome = event_outcome(&event, judge->audit);
        judge->observer.decided(judge->observer.context, &event);
        if (event.outcome == OUTCOME_DENY) {
            explain(judge, &event, "deny");
            verdict = VERDICT_DENY;
        }
    }
    return verdict;
}

/* Returns a verdict or -errno. A call that the policy simply allows leaves no log. */
static int decide(struct judge *judge, const struct accesses *accesses, struct problem *problem)
{
    bool eventful = false;
    for (size_t i = 0; i < judge->requests->count; i++)
        eventful |= judge->requests->all[i].decision.verdict != VERDICT_ALLOW;
    /* Inside a sandbox the supervisor enforces and asks, but the model would not hear why. */
    if (!eventful || judge->project->outer)
        return report_denials(judge) ? VERDICT_DENY : VERDICT_ALLOW;

    struct report_settings settings = {.options = &(struct options){.messages = "none"},
                                       .project = judge->project,
                                       .argv = (char *const *)accesses->argv,
                                       .audit = policy_audits(judge->project->policy)};
    struct report *report;
    int error = report_new(&settings, &report, problem);
    if (error)
        return error;
    judge->observer = report_observer(report);
    enum verdict verdict = report_denials(judge) ? VERDICT_DENY : ask_questions(judge);
    judge->observer.finished(report, W_EXITCODE(verdict == VERDICT_DENY, 0), false);
    judge->observer.closed(report);
    report_free(report);
    return (int)verdict;
}

/* Returns a warning, to be freed, or NULL. */
static char *save_files(const struct judge *judge, const struct accesses *accesses)
{
    const struct requests *requests = judge->requests;
    scoped_free struct edit_file *files = memory_allocate(requests->count, sizeof *files);
    scoped_free char *key = accesses_key(judge->call, accesses);
    struct edit edit = {key, accesses->argv, files, 0};
    for (const struct tool_request *each = requests->all; each < requests->all + requests->count;
         each++) {
        if (each->changed)
            files[edit.count++] =
                (struct edit_file){each->changed, each->access->op == OP_DELETE,
                                   each->access->new_text, each->access->old_text};
    }
    return edit.count && !judge->project->outer ? edits_begin(judge->project, &edit) : NULL;
}

static int load_policy(struct project *project, struct problem *problem)
{
    int error = project_load_policy(&(struct options){.messages = "none"}, project, problem);
    if (error || project->outer || !policy_audits(project->policy) ||
        !policy_keeps_denials(project->policy))
        return error;
    scoped_free struct policy *plain = project->policy;
    project->policy = policy_waive_defaults(plain);
    return project->policy ? 0 : problem_set(problem, ENOMEM, "out of memory");
}

int judge_call(const struct hook_call *call, struct problem *problem)
{
    setenv("CORDON_AGENT", call->agent->name, true); /* messages are for a model */
    scoped_accesses struct accesses accesses = {0};
    scoped_project struct project project = {0};
    scoped_requests struct requests requests = {0};
    int error = accesses_find(call, &accesses, problem)
                    ?: call_join_session(call, &project, problem)
                    ?: load_policy(&project, problem)
                    ?: requests_decide(call, &project, &accesses, &requests, problem);
    if (error)
        return error;

    struct judge judge = {call, &project, &requests,
                          .audit = project.outer ? sandbox_is_auditing()
                                                 : policy_audits(project.policy) &&
                                                       !policy_keeps_denials(project.policy)};
    if (!format_in_memory(&judge.reason, &project.dirs, false))
        return problem_set(problem, ENOMEM, "out of memory");
    int verdict = decide(&judge, &accesses, problem);
    scoped_free char *reason = format_take(&judge.reason);
    if (verdict < 0)
        return verdict;
    scoped_free char *warning = verdict == VERDICT_DENY ? NULL : save_files(&judge, &accesses);
    if (verdict == VERDICT_ALLOW)
        return call_reply_pass(call, warning, problem);
    scoped_free char *whole =
        string_format("%s%s%s", reason ?: "", warning ? "cordon: " : "", warning ?: "");
    return call_reply_verdict(call, verdict, whole, problem);
}
