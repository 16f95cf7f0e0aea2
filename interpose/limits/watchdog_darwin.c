/* macOS has no watchdog, so a run with limits needs --best-effort. */
#include "interpose/limits/watchdog.h"

#include "interpose/observer.h"

#include <errno.h>

#define UNENFORCED "the limits on time, memory and processes cannot be enforced on macOS"

int watchdog_check_support(const struct sandbox *sandbox, struct problem *problem)
{
    if (!watchdog_is_needed(sandbox->policy) || sandbox->best_effort)
        return 0;
    return problem_set(problem, ENOTSUP,
                       UNENFORCED "; use --container, or --best-effort to run without them");
}

void watchdog_start(const struct sandbox *sandbox, pid_t root, pid_t waiting)
{
    (void)root, (void)waiting;
    if (watchdog_is_needed(sandbox->policy))
        sandbox->observer->notice(sandbox->observer->context, UNENFORCED);
}

int watchdog_status(int status)
{
    return status;
}
