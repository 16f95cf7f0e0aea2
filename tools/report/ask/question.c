/* Tells whether a question is still worth answering. */
#include "tools/report/ask/question.h"
#include "interpose/system/process.h"
#include "policy/base/clock.h"

bool question_stands(const struct question *question)
{
    struct process caller;
    return !question->withdrawn && clock_monotonic_ms() < question->deadline &&
           (!question->caller_is_visible || process_find(question->thread, &caller) == 0);
}
