/* Turns a decision into an outcome, and reports it. */
#include "interpose/protocol.h"
#include "interpose/supervisor/credentials.h"
#include "interpose/supervisor/events.h"
#include "interpose/supervisor/files/journalling.h"
#include "policy/base/scoped.h"

#include <errno.h>
#include <stdatomic.h>
#include <unistd.h>

static bool is_allowed_silently(const struct sandbox *sandbox, struct decision decision)
{
    return decision.verdict == VERDICT_ALLOW && !sandbox->trace;
}

/* Once true it stays so, since a run may keep a grant after its file is gone. */
static bool has_approvals(const struct sandbox *sandbox)
{
    static atomic_bool seen;
    for (size_t i = 0; !seen && i < COUNT(sandbox->approval_dirs); i++)
        if (sandbox->approval_dirs[i] && access(sandbox->approval_dirs[i], F_OK) == 0)
            seen = true;
    return seen;
}

static bool needs_answer(const struct sandbox *sandbox, struct decision decision)
{
    return decision_needs_answer(decision, sandbox->audit) ||
           (decision_is_enforced(decision, sandbox->audit) && !decision.mandatory &&
            has_approvals(sandbox));
}

static int conclude(const struct sandbox *sandbox, struct event *event, bool asks)
{
    if (asks) {
        event->outcome = OUTCOME_DENY;
        event->answer = events_ask(event);
        if (event->answer == ANSWER_NONE)
            return -EINTR;
    }
    event->outcome = event_outcome(event, sandbox->audit);
    events_decided(event);
    return event->outcome == OUTCOME_DENY ? -EACCES : 0;
}

int event_enforce(const struct sandbox *sandbox, struct event *event)
{
    if (is_allowed_silently(sandbox, event->decision))
        return 0;
    return conclude(sandbox, event, needs_answer(sandbox, event->decision));
}

/* The hook's information is untrusted. It adds detail to the event, and decides nothing. */
static struct event event_for_call(const struct call *call, struct hook_info *info)
{
    struct event event = {.pid = call->tid, .via = VIA_BACKSTOP, .call = call->name};
    if (call->hook_info && caller_read(call, call->hook_info, info, sizeof *info) == 0 &&
        info->magic == HOOK_INFO_MAGIC) {
        info->call[sizeof info->call - 1] = '\0';
        event.via = VIA_HOOK;
        event.call = info->call;
        event.caller = info->caller;
    }
    return event;
}

int call_enforce(const struct call *call, const struct request *request, struct decision decision,
                 const char *given)
{
    if (is_allowed_silently(call->sandbox, decision))
        return 0;
    bool suspended = credentials_suspend();
    struct hook_info info;
    struct event event = event_for_call(call, &info);
    event.request = request;
    event.decision = decision;
    event.given = given;

    bool asks = needs_answer(call->sandbox, decision);
    if (asks)
        call_begin_blocking(call);
    int result = conclude(call->sandbox, &event, asks);
    if (asks)
        call_end_blocking(call);
    if (result == -EACCES)
        journalling_denied(call, request);
    credentials_resume(call, suspended);
    return result;
}

int call_authorize(const struct call *call, const struct request *request, const char *given)
{
    return call_enforce(call, request, policy_decide(call->sandbox->policy, request), given);
}

void call_report_allowed(const struct call *call, const struct request *request,
                         struct decision decision, const char *given)
{
    bool suspended = credentials_suspend();
    struct hook_info info;
    struct event event = event_for_call(call, &info);
    event.outcome = OUTCOME_ALLOW;
    event.request = request;
    event.decision = decision;
    event.given = given;
    events_decided(&event);
    credentials_resume(call, suspended);
}

int call_refuse(const struct call *call, int error, const struct refusal *refusal)
{
    bool suspended = credentials_suspend();
    struct hook_info info;
    struct event event = event_for_call(call, &info);
    event.outcome = OUTCOME_DENY;
    event.refusal = refusal;
    event.decision = (struct decision){.verdict = VERDICT_DENY, .rule = RULE_NONE};
    events_decided(&event);
    credentials_resume(call, suspended);
    return -error;
}
