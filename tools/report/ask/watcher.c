/* Asks whoever runs `cordon watch`. */
#include "policy/base/clock.h"
#include "policy/base/scoped.h"
#include "tools/approval/mailbox.h"
#include "tools/approval/watchers.h"
#include "tools/report/ask/question.h"

#include <poll.h>

#define STEP_MS 10
#define STEPS_PER_CHECK 5

/* By the answer to another question, or by `cordon allow --for`. */
static bool is_granted_meanwhile(const struct question *question, struct live_grants *grants)
{
    struct parsed_request parsed;
    bool granted =
        record_request(question->record, &parsed) && live_grants_allow(grants, &parsed.request);
    free(parsed.storage);
    return granted;
}

/* Why the wait is over though no answer came, or ANSWER_NONE. */
static enum answer check(const struct question *question, const struct project *project,
                         struct live_grants *grants, struct answers *answers)
{
    if (clock_monotonic_ms() >= question->deadline)
        return ANSWER_LATE;
    if (is_granted_meanwhile(question, grants))
        return ANSWER_GRANTED;
    if (!question->of_denial && answers_cover(answers, question->record))
        return ANSWER_SESSION;
    bool wanted = question->waiters > 0 || question_stands(question);
    return wanted && watchers_patience(project, question->of_denial) ? ANSWER_NONE
                                                                     : ANSWER_UNANSWERED;
}

enum answer watcher_ask(const struct question *question, const struct project *project,
                        struct live_grants *grants, struct answers *answers)
{
    struct record record = *question->record;
    record.text = question->scope[0] ? question->scope : NULL;
    __attribute__((cleanup(mailbox_close))) struct posting posting;
    enum answer ending = mailbox_post(project, &record, question->watch_seconds, &posting) < 0
                             ? ANSWER_FAILED
                             : ANSWER_NONE;
    for (unsigned step = 1;; step++) {
        enum answer answer = mailbox_collect(&posting, ending != ANSWER_NONE);
        if (answer)
            return answer;
        if (ending)
            break;
        poll(NULL, 0, STEP_MS);
        if (step % STEPS_PER_CHECK == 0)
            ending = check(question, project, grants, answers);
    }
    if (ending != ANSWER_LATE)
        return ending;
    watchers_set_away(project, true);
    return ANSWER_UNANSWERED;
}
