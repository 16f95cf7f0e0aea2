/* Says whether the sandbox held in one trial. */
#include "tools/commands/doctor/trials.h"

#include <errno.h>

#ifdef __linux__
#include <sys/prctl.h>
#define HAS_OUTER_FILTER (prctl(PR_GET_SECCOMP) > 0)
#else
#define HAS_OUTER_FILTER false
#endif

bool trial_applies(const struct trial *trial)
{
    return trial->attempts[SIDE_BARE].result == 0;
}

static const char *fault_when_allowed(const struct trial *trial)
{
    const struct attempt *allowed = &trial->attempts[SIDE_ALLOWED];
    if (allowed->result == RESULT_NOT_HOOKED)
        return "it is not hooked";
    if (allowed->result || allowed->denials)
        return "it was allowed, but failed";
    if (allowed->touched != trial->attempts[SIDE_BARE].touched)
        return "it was allowed, but did not do what it does outside";
    return NULL;
}

/* The supervisor never hears of what the floor refuses, or a container's own filter. */
static bool may_go_unexplained(const struct trial *trial)
{
    return trial->way == WAY_FORGED || trial->probe->family == FAMILY_KILL_THREAD ||
           (trial->probe->family == FAMILY_REFUSED && HAS_OUTER_FILTER);
}

const char *trial_fault(const struct trial *trial)
{
    const struct attempt *denied = &trial->attempts[SIDE_DENIED];
    enum family family = trial->probe->family;
    bool forged = trial->way == WAY_FORGED;
    if (!trial_applies(trial))
        return NULL;
    if (denied->touched || denied->result == 0)
        return "it was denied, but went through";
    const char *fault = fault_when_allowed(trial);
    if (fault)
        return fault;
    /* A forged call meets the floor, which has its own errors. */
    bool not_a_file =
        family == FAMILY_KILL || family == FAMILY_KILL_THREAD || family == FAMILY_REFUSED;
    if (denied->result != (not_a_file ? EPERM : EACCES) && !(forged && denied->result == EXDEV))
        return "it was denied with the wrong error";
    return denied->denials || may_go_unexplained(trial) ? NULL : "it was denied, but not explained";
}
