/* Turns a decision into an outcome, and reports it. */
#include "interpose/protocol.h"
#include "interpose/supervisor/credentials.h"
#include "interpose/supervisor/events.h"

#include <errno.h>

static bool is_plainly_allowed(const struct sandbox *sandbox, struct decision decision)
{
    return decision.verdict == VERDICT_ALLOW && !sandbox->trace;
}

int event_apply(const struct sandbox *sandbox, struct event *event)
{
    if (is_plainly_allowed(sandbox, event->decision))
        return 0;
    if (decision_needs_answer(event->decision, sandbox->audit)) {
        event->outcome = OUTCOME_DENY;
        event->answer = events_ask(event);
        if (event->answer == ANSWER_NONE)
            return -EINTR;
    }
    event->outcome = event_outcome(event, sandbox->audit);
    events_decided(event);
    return event->outcome == OUTCOME_DENY ? -EACCES : 0;
}

/* A note only adds words to the event. Nothing is decided by it. */
static struct event describe(const struct call *call, struct note *note)
{
    struct event event = {.pid = call->tid, .via = VIA_BACKSTOP, .call = call->name};
    if (call->note && caller_read(call, call->note, note, sizeof *note) == 0 &&
        note->magic == NOTE_MAGIC) {
        note->call[sizeof note->call - 1] = '\0';
        event.via = VIA_HOOK;
        event.call = note->call;
        event.caller = note->caller;
    }
    return event;
}

int call_apply(const struct call *call, const struct request *request, struct decision decision,
               const char *given)
{
    if (is_plainly_allowed(call->sandbox, decision))
        return 0;
    bool suspended = credentials_suspend();
    struct note note;
    struct event event = describe(call, &note);
    event.request = request;
    event.decision = decision;
    event.given = given;

    bool asks = decision_needs_answer(decision, call->sandbox->audit);
    if (asks)
        call_begin_blocking(call);
    int result = event_apply(call->sandbox, &event);
    if (asks)
        call_end_blocking(call);
    credentials_resume(call, suspended);
    return result;
}

int call_judge(const struct call *call, const struct request *request, const char *given)
{
    return call_apply(call, request, policy_decide(call->sandbox->policy, request), given);
}

int call_refuse(const struct call *call, int error, const struct refusal *refusal)
{
    bool suspended = credentials_suspend();
    struct note note;
    struct event event = describe(call, &note);
    event.outcome = OUTCOME_DENY;
    event.refusal = refusal;
    event.decision = (struct decision){.verdict = VERDICT_DENY, .rule = RULE_NONE};
    events_decided(&event);
    credentials_resume(call, suspended);
    return -error;
}
