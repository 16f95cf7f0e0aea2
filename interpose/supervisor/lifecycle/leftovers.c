/*
 * Ends what a program leaves running. Much of that is about to end by itself, such as the reader in
 * a process substitution, so it gets a moment first, and longer if it is running.
 */
#include "interpose/supervisor/lifecycle/leftovers.h"
#include "policy/base/clock.h"

#include "interpose/supervisor/events.h"
#include "interpose/supervisor/lifecycle/descendants.h"

#include <signal.h>

#define IDLE_WAIT_MS 150
#define LONGEST_WAIT_MS 2000
#define TERMINATE_WAIT_MS 1000

void leftovers_advance(struct leftovers *leftovers, enum leftovers_stage stage)
{
    if (stage <= leftovers->stage)
        return;
    *leftovers = (struct leftovers){stage, clock_monotonic_ms(), clock_monotonic_ms()};
    if (stage == LEFTOVERS_TERMINATE) {
        descendants_signal(&(struct descendants){0}, SIGTERM);
        descendants_signal(&(struct descendants){0}, SIGCONT);
    }
}

static void report_leftovers(const struct descendants *left)
{
    if (left->count == 1)
        events_notice("ended %s (pid %d), which the command left running; --session ID "
                      "keeps such processes",
                      left->first_name, left->first);
    else if (left->count)
        events_notice("ended %s (pid %d) and %d more, which the command left running; "
                      "--session ID keeps such processes",
                      left->first_name, left->first, left->count - 1);
}

void leftovers_tick(struct leftovers *leftovers)
{
    if (leftovers->stage == LEFTOVERS_TERMINATE) {
        if (clock_monotonic_ms() - leftovers->began < TERMINATE_WAIT_MS)
            return;
        leftovers_advance(leftovers, LEFTOVERS_KILL);
    }
    struct descendants left = {0};
    descendants_signal(&left, leftovers->stage == LEFTOVERS_KILL ? SIGKILL : 0);
    if (leftovers->stage != LEFTOVERS_WAIT)
        return;
    if (left.running)
        leftovers->last_busy = clock_monotonic_ms();
    if (clock_monotonic_ms() - leftovers->last_busy >= IDLE_WAIT_MS ||
        clock_monotonic_ms() - leftovers->began >= LONGEST_WAIT_MS) {
        report_leftovers(&left);
        leftovers_advance(leftovers, LEFTOVERS_TERMINATE);
    }
}
