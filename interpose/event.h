/* An event: one decision on one call, as it is reported to the user and the log. */
#pragma once

#include "policy/match/policy.h"

#include <sys/types.h>

enum via { VIA_HOOK, VIA_BACKSTOP, VIA_PROXY };
enum outcome { OUTCOME_ALLOW, OUTCOME_WOULD_DENY, OUTCOME_DENY };

/* How the question about a call ended. */
enum answer {
    ANSWER_NONE, /* none was asked; or the wait was interrupted, and the question is still open */
    ANSWER_ONCE,
    ANSWER_SESSION,
    ANSWER_ALWAYS,
    ANSWER_GRANTED, /* nobody was asked, since a grant allows it */
    ANSWER_UNASKED, /* a denial that no grant lifts, and that no watcher was asked about */
    ANSWER_UNANSWERED,
    ANSWER_NO,
    ANSWER_LATE,
    ANSWER_NOBODY,
    ANSWER_BACKGROUND,
    ANSWER_GARBLED,
    ANSWER_FAILED,
};

static inline bool answer_allows(enum answer answer)
{
    return answer >= ANSWER_ONCE && answer <= ANSWER_GRANTED;
}

/* Something that no rule can allow, such as a mount. */
struct refusal {
    const char *op; /* "syscall", "signal", "trace", "socket" and so on */
    const char *target;
    const char *reason;
};

struct ancestor {
    pid_t pid;
    const char *arguments; /* as process_arguments gives them */
    size_t length;
};

/* Owns nothing that it points to. Every string may be hostile. */
struct event {
    enum outcome outcome;
    const struct request *request; /* with `decision`; NULL for a refusal */
    struct decision decision;
    enum answer answer;
    const struct refusal *refusal;
    const char *given; /* the path as the program gave it, or NULL */
    pid_t pid;         /* the calling thread, blocked in its call; 0 if unknown */
    enum via via;
    const char *call; /* the libc function, or else the system call */
    uint64_t caller;  /* an address in the code that called it, or 0 */
    /* Set where `pid` cannot be looked up, as in a container. The caller comes first. */
    const struct ancestor *ancestry;
    size_t ancestry_count;
    const char *library;
};

/* Whether a decision stops the call unless the user allows it. An audit enforces only the
 * administrator's rules. */
static inline bool decision_is_enforced(struct decision decision, bool audit)
{
    return decision.verdict != VERDICT_ALLOW && !decision.waived && (!audit || decision.mandatory);
}

static inline bool decision_needs_answer(struct decision decision, bool audit)
{
    return decision.verdict == VERDICT_ASK && decision_is_enforced(decision, audit);
}

/* The outcome that follows from an event's decision and answer. */
static inline enum outcome event_outcome(const struct event *event, bool audit)
{
    if (event->decision.verdict == VERDICT_ALLOW || answer_allows(event->answer))
        return OUTCOME_ALLOW;
    return decision_is_enforced(event->decision, audit) ? OUTCOME_DENY : OUTCOME_WOULD_DENY;
}
