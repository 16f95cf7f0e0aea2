/* Decides the requests that a tool call stands for, and reports them as a run's would be. */
#include "tools/agents/judge.h"

#include "interpose/sandbox.h"
#include "policy/base/scoped.h"
#include "tools/agents/requests.h"
#include "tools/report/edits.h"
#include "tools/report/message.h"
#include "tools/report/remedy.h"
#include "tools/report/state.h"

#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#define MESSAGE_LIMIT 3
#define PATIENCE_SECONDS 25 /* Copilot CLI and crush wait 30 for a hook */

struct judge {
    const struct hook_call *call;
    const struct project *project;
    const struct requests *requests;
    bool audit;            /* denials are not enforced */
    struct report *report; /* NULL inside a sandbox, where no log can be kept */
    struct formatter reason;
    int messages;
    bool asked;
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

/* Finding a fix compiles a policy, which takes a millisecond, so the report's own is used. */
static const struct record *reported(const struct judge *judge, const struct record *record)
{
    const struct finding *finding =
        judge->report ? tally_find(&judge->report->tallies[CATEGORY_DENIED], record) : NULL;
    return finding ? finding->example : NULL;
}

static void explain(struct judge *judge, const struct event *event, const char *verdict)
{
    struct record record = {.verdict = verdict};
    struct description description = {0};
    if (judge->messages++ >= MESSAGE_LIMIT)
        return;
    if (event->request) {
        record_describe(&record, &description, judge->project->policy, event->request,
                        &event->decision);
    } else {
        record.op = event->refusal->op;
        record.target = event->refusal->target;
        record.reason = event->refusal->reason;
    }
    const struct record *shown = reported(judge, &record);
    if (!shown && event->request)
        remedy_find(&record, &description, judge->project, event->request);
    message_decision(&judge->reason, shown ?: &record, NULL);
    if (event->decision.masked && event->request && event->request->op == OP_READ) {
        format_label(&judge->reason, 2, "next");
        format_line(&judge->reason,
                    "read it with cat in the shell, where its secrets have stand-ins");
    } else {
        message_fix(&judge->reason, 2, shown ?: &record);
    }
    description_release(&description);
}

static int alarm_pipe[2] = {-1, -1};

static void note_alarm(int signal)
{
    __attribute__((unused)) ssize_t written = write(alarm_pipe[1], &signal, 1);
}

/* As a command does, waits for a watcher. An agent that lets a call through once its hook has
 * timed out must have the answer before then. */
static enum answer wait_for_answer(const struct judge *judge, const struct event *event)
{
    if (!judge->call->agent->hook.fail_closed && alarm_pipe[0] < 0) {
        if (pipe(alarm_pipe) < 0)
            return ANSWER_FAILED;
        signal(SIGALRM, note_alarm);
        alarm(PATIENCE_SECONDS);
    }
    return report_on_ask(judge->report, event, alarm_pipe[0]) ?: ANSWER_UNANSWERED;
}

static void leave_to_prompt(struct judge *judge, const struct event *event)
{
    scoped_free char *target = request_target(event->request);
    scoped_free char *text =
        string_format("%s asks its user before: %s %s", judge->call->agent->title,
                      op_name(event->request->op), target);
    report_observer(judge->report).notice(judge->report, text);
    explain(judge, event, "ask");
}

/* With `may_lift`, a grant or an answer can let it go ahead. */
static enum verdict judge_one(struct judge *judge, const struct tool_request *each, bool may_lift)
{
    struct event event = event_for(judge, each);
    if (may_lift && event.outcome == OUTCOME_DENY && event.request && !event.decision.mandatory) {
        if (event.decision.verdict != VERDICT_ASK || !judge->call->agent->hook.can_ask) {
            event.answer = wait_for_answer(judge, &event);
            judge->asked = true;
        } else if (live_grants_allow(asker_grants(judge->report->asker), event.request)) {
            event.answer = ANSWER_GRANTED;
        } else {
            leave_to_prompt(judge, &event);
            return VERDICT_ASK;
        }
        event.outcome = event_outcome(&event, judge->audit);
    }
    if (judge->report)
        report_on_decided(judge->report, &event);
    if (event.outcome != OUTCOME_DENY)
        return VERDICT_ALLOW;
    explain(judge, &event, "deny");
    return VERDICT_DENY;
}

/* Judges the requests to which the policy gave this verdict. After a denial nobody is asked. */
static enum verdict judge_all(struct judge *judge, enum verdict given)
{
    enum verdict verdict = VERDICT_ALLOW;
    for (size_t i = 0; i < judge->requests->count; i++) {
        const struct tool_request *each = &judge->requests->all[i];
        if (each->decision.verdict != given)
            continue;
        enum verdict one = judge_one(judge, each, judge->report && verdict != VERDICT_DENY);
        verdict = one > verdict ? one : verdict;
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
        return (int)judge_all(judge, VERDICT_DENY);

    struct report_settings settings = {
        .options = &(struct options){.messages = "none"},
        .project = judge->project,
        .answer_seconds = judge->call->agent->hook.fail_closed ? 0 : PATIENCE_SECONDS - 2,
        .argv = (char *const *)accesses->argv,
        .audit = policy_audits(judge->project->policy)};
    int error = report_new(&settings, &judge->report, problem);
    if (error)
        return error;
    enum verdict verdict = judge_all(judge, VERDICT_DENY) ?: judge_all(judge, VERDICT_ASK);
    report_on_finished(judge->report, W_EXITCODE(verdict == VERDICT_DENY, 0), false);
    report_on_closed(judge->report);
    report_free(judge->report);
    return (int)verdict;
}

/* While a question waits, a background process has time to put a symlink on the way. */
static int check_unchanged(const struct judge *judge, const struct accesses *accesses,
                           struct problem *problem)
{
    scoped_requests struct requests now = {0};
    int error = requests_decide(judge->call, judge->project, accesses, &now, problem);
    if (error || requests_are_same(judge->requests, &now))
        return error;
    return problem_set(problem, EAGAIN,
                       "a path of this call changed while it was being approved; try it again");
}

/* Returns a warning, to be freed, or NULL. */
static char *save_files(const struct judge *judge, const struct accesses *accesses)
{
    const struct requests *requests = judge->requests;
    scoped_free struct edit_file *files = memory_allocate(requests->count, sizeof *files);
    scoped_free char *key = accesses_key(judge->call, accesses);
    const struct agent *agent = judge->call->agent;
    struct edit edit = {key, accesses->argv, files,
                        .is_reported = agent->hook.events[HOOK_AFTER] || agent->plugin};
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
    if (verdict != VERDICT_DENY && judge.asked &&
        (error = check_unchanged(&judge, &accesses, problem)))
        return error;
    scoped_free char *warning = verdict == VERDICT_DENY ? NULL : save_files(&judge, &accesses);
    if (verdict == VERDICT_ALLOW)
        return call_reply_pass(call, warning, problem);
    scoped_free char *whole =
        string_format("%s%s%s", reason ?: "", warning ? "cordon: " : "", warning ?: "");
    return call_reply_verdict(call, verdict, whole, problem);
}
