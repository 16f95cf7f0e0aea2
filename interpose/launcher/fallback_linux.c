/* Runs with no supervisor under --best-effort, and lists what Landlock cannot enforce. */
#include "interpose/launcher/fallback.h"

#include "interpose/backends/best_effort/best_effort.h"
#include "interpose/backstop/floor.h"
#include "interpose/backstop/machine.h"
#include "interpose/supervisor/credentials.h"
#include "policy/base/scoped.h"

#include <string.h>
#include <sys/prctl.h>

static int confine(void *context)
{
    const struct floor *floor = context;
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        return -errno;
    int error = credentials_limit_program(false);
    return error || !floor->abi ? error : landlock_enter(floor->ruleset);
}

static void notice(const struct sandbox *sandbox, const char *first, const char *second)
{
    char text[PATH_MAX + 200];
    snprintf(text, sizeof text, "%s%s", first, second);
    sandbox->observer->notice(sandbox->observer->context, text);
}

static void list_unenforced(const struct sandbox *sandbox, const struct floor *floor,
                            const char *cause)
{
    static const char prefix[] = "not held against a program that skips the hooks: ";
    notice(sandbox, "best effort, with no supervisor: ", cause);
    if (!floor->abi)
        notice(sandbox, prefix, "every [read], [write] and [delete] rule");
    else
        notice(
            sandbox, prefix,
            "denials inside a writable directory, listing a directory, changing modes, owners and "
            "times");
    if (floor->exceeded[0])
        notice(sandbox, "not held either: [read] denials beneath ", floor->exceeded);
    notice(sandbox, prefix,
           "[exec], [connect] and [listen] rules, signals, and refused system calls");
    if (policy_has(sandbox->policy, TRAIT_LIMITS_HTTP))
        notice(sandbox, "not held at all: ", "[http] rules");
    if (policy_has(sandbox->policy, TRAIT_INJECTS))
        notice(sandbox,
               "secrets are withheld: ", "with no supervisor, nothing replaces their stand-ins");
}

int fallback_run(const struct sandbox *sandbox, struct problem *problem)
{
    struct problem cause = *problem;
    if (!sandbox->best_effort)
        return problem_set(problem, ENOTSUP,
                           "cannot enforce [connect], [listen] or the built-in protections: %s. "
                           "--best-effort runs anyway, and lists what is not held",
                           cause.text);
    if (policy_has(sandbox->policy, TRAIT_ADMIN_LIMITS))
        return problem_set(
            problem, ENOTSUP,
            "cannot enforce the administrator's denials, which --best-effort does not "
            "waive: %s",
            cause.text);
    __attribute__((cleanup(floor_release))) struct floor floor = {
        .abi = sandbox->audit ? 0 : machine_landlock()};
    scoped_fd int ruleset = floor.ruleset = floor.abi ? landlock_new(floor.abi, false) : -1;
    int error = floor.abi && ruleset < 0 ? ruleset
                                         : floor_build(&floor, sandbox->policy, FLOOR_BEST_EFFORT);
    if (error)
        return problem_set(problem, -error, "cannot set up Landlock: %s", strerror(-error));
    list_unenforced(sandbox, &floor, cause.text);
    struct sandbox watched = *sandbox;
    watched.cgroup = NULL; /* only a supervisor puts the program there */
    return best_effort_run(
        &watched, &(struct best_effort_backstop){.context = &floor, .confine = confine}, problem);
}
