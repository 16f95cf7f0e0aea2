/* Tells whether a question is still worth answering. */
#include "tools/report/ask/question.h"
#include "interpose/system/process.h"

#include <time.h>

long long question_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

bool question_stands(const struct question *question)
{
    struct process caller;
    return !question->withdrawn && question_clock() < question->deadline &&
           (!question->caller_is_visible || process_find(question->thread, &caller) == 0);
}
