/*
 * Keeps tracing, limits and scheduling from reaching processes outside the sandbox.
 *
 * Limits and scheduling have no form that takes a pidfd, so whoever makes the call, an id that was
 * checked could in that instant pass to a process outside. Nothing can be read or written that way.
 */
#include "interpose/supervisor/processes/others.h"

#include "interpose/supervisor/handlers.h"
#include "interpose/supervisor/session.h"
#include "interpose/supervisor/supervisor.h"
#include "interpose/system/proc.h"

#include <errno.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#define IOPRIO_OF_PROCESS 1

int others_refuse(const struct call *call, const char *op, pid_t pid)
{
    struct proc_stat process;
    if (proc_stat(pid, &process) < 0)
        return -ESRCH;
    char target[48];
    snprintf(target, sizeof target, "pid %d (%s)", pid, process.name);
    return call_refuse(call, EPERM,
                       &(struct refusal){op, target, "that process is outside the sandbox"});
}

static int refuse_without_landlock(const struct call *call)
{
    return call_refuse(call, EPERM,
                       &(struct refusal){"syscall", call->name,
                                         "without Landlock, nothing would keep it from processes "
                                         "outside the sandbox"});
}

/* Landlock enforces this; the supervisor only explains it. */
long others_trace(struct call *call)
{
    if (!supervisor_has(call, SWITCH_LANDLOCKED))
        return refuse_without_landlock(call);
    pid_t pid = (pid_t)call->args[1];
    bool attaches = call->args[0] == PTRACE_ATTACH || call->args[0] == PTRACE_SEIZE;
    if (attaches && session_membership(call->sandbox, pid) != IN_SANDBOX)
        return others_refuse(call, "trace", pid);
    return CALL_CONTINUE;
}

/* Without Landlock. A caller's own id cannot pass to another while it waits. */
long others_inspect(struct call *call)
{
    pid_t pid = (pid_t)call->args[0];
    if (pid == 0 || pid == call->tid || pid == proc_thread_group(call->tid))
        return CALL_CONTINUE;
    return refuse_without_landlock(call);
}

long others_need_landlock(struct call *call)
{
    return refuse_without_landlock(call);
}

static long adjust(const struct call *call, pid_t pid)
{
    if (pid <= 0 || pid == call->tid || session_membership(call->sandbox, pid) != OUTSIDE_SANDBOX)
        return CALL_CONTINUE;
    return others_refuse(call, "adjust", pid);
}

long others_adjust(struct call *call)
{
    return adjust(call, (pid_t)call->args[0]);
}

long others_limit(struct call *call)
{
    return call->args[2] ? others_adjust(call) : CALL_CONTINUE;
}

long others_prioritize(struct call *call)
{
    int one = call->nr == __NR_setpriority ? PRIO_PROCESS : IOPRIO_OF_PROCESS;
    int which = (int)call->args[0];
    if (which == one)
        return adjust(call, (pid_t)call->args[1]);
    if (which != one + 1 && which != one + 2)
        return -EINVAL;
    return call_refuse(call, EPERM,
                       &(struct refusal){"syscall", call->name,
                                         "a whole group or user takes in processes outside the "
                                         "sandbox; name each process"});
}
