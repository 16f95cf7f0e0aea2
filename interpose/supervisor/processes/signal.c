/*
 * Keeps signals inside the sandbox and its session. Where Landlock has a signal scope the kernel
 * enforces that, and the supervisor explains; elsewhere, and between the runs of a session, the
 * supervisor sends the signal itself through a pidfd.
 */
#include "interpose/supervisor/caller.h"
#include "interpose/supervisor/handlers.h"
#include "interpose/supervisor/processes/others.h"
#include "interpose/supervisor/procfs.h"
#include "interpose/supervisor/resolved_path.h"
#include "interpose/supervisor/session.h"
#include "interpose/supervisor/supervisor.h"
#include "interpose/system/proc.h"
#include "policy/base/scoped.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

struct signal_request {
    const struct call *call;
    int number;
    siginfo_t *info;
    pid_t group; /* -1 for every process */
    pid_t caller, outsider;
    bool to_caller, to_session, sent;
};

/* The caller may have changed its ids, and a worker's real id stays the supervisor's. */
static bool may_signal(const struct call *call, pid_t pid)
{
    if (supervisor_has(call, SWITCH_FIXED_IDS))
        return true;
    char status[512];
    unsigned real, effective, target_real, target_saved;
    proc_read(call->tid, "status", status, sizeof status);
    if (sscanf(proc_field(status, "Uid"), "%u %u", &real, &effective) != 2)
        return false;
    if (effective == 0)
        return true;
    proc_read(pid, "status", status, sizeof status);
    return sscanf(proc_field(status, "Uid"), "%u %*u %u", &target_real, &target_saved) == 2 &&
           (real == target_real || real == target_saved || effective == target_real ||
            effective == target_saved);
}

/* Membership is checked again once the pidfd has pinned the process. */
static int deliver(const struct signal_request *request, pid_t pid)
{
    const struct call *call = request->call;
    scoped_fd int pidfd = (int)syscall(SYS_pidfd_open, proc_thread_group(pid), 0);
    if (pidfd < 0 || session_membership(call->sandbox, pid) == OUTSIDE_SANDBOX)
        return -ESRCH;
    if (!may_signal(call, pid))
        return -EPERM;
    return (int)or_errno(syscall(SYS_pidfd_send_signal, pidfd, request->number, request->info, 0));
}

/* Signal 0 only asks whether the process exists, and EPERM says that it does. */
static int refuse(const struct signal_request *request, pid_t pid)
{
    if (kill(pid, 0) < 0)
        return -errno;
    if (!request->number || !may_signal(request->call, pid))
        return -EPERM;
    return others_refuse(request->call, "signal", pid);
}

/* `in_register`: the kernel would read the same target again. */
static long send_to_process(const struct signal_request *request, pid_t pid, bool in_register)
{
    const struct call *call = request->call;
    enum membership membership = session_membership(call->sandbox, pid);
    if (membership == OUTSIDE_SANDBOX)
        return refuse(request, pid);
    bool to_itself = in_register && pid == proc_thread_group(call->tid);
    if (membership == IN_SANDBOX && (supervisor_has(call, SWITCH_SCOPED) || to_itself))
        return CALL_CONTINUE;
    return deliver(request, pid);
}

static enum membership group_membership(struct signal_request *request, pid_t pid)
{
    struct proc_stat process;
    if (request->group == -1 ? pid == request->caller
                             : proc_stat(pid, &process) < 0 || process.group != request->group)
        return OUTSIDE_SANDBOX;
    enum membership membership = session_membership(request->call->sandbox, pid);
    if (membership == OUTSIDE_SANDBOX)
        request->outsider = pid;
    return membership;
}

static void classify_member(pid_t pid, void *context)
{
    struct signal_request *request = context;
    enum membership membership = group_membership(request, pid);
    request->to_session |= membership == IN_SESSION;
    request->sent |= membership == IN_SANDBOX;
}

static void send_to_member(pid_t pid, void *context)
{
    struct signal_request *request = context;
    if (group_membership(request, pid) == OUTSIDE_SANDBOX)
        return;
    if (pid == request->caller)
        request->to_caller = true;
    else
        request->sent |= deliver(request, pid) == 0;
}

/* A group's members outside the sandbox are skipped. That is a denial only if it has no others.
 */
static long send_to_group(struct signal_request *request, pid_t pid)
{
    const struct call *call = request->call;
    struct proc_stat caller;
    if (proc_stat(call->tid, &caller) < 0)
        return -ESRCH;
    request->caller = proc_thread_group(call->tid);
    request->group = pid == 0 ? caller.group : pid == -1 ? -1 : -pid;
    if (supervisor_has(call, SWITCH_SCOPED)) {
        proc_each(classify_member, request);
        if (request->sent && !request->to_session)
            return CALL_CONTINUE;
        request->sent = false;
    }
    proc_each(send_to_member, request);
    if (request->to_caller)
        request->sent |= deliver(request, request->caller) == 0;
    if (request->sent)
        return 0;
    return request->outsider && pid != -1 ? refuse(request, request->outsider) : -ESRCH;
}

long signal_kill(struct call *call)
{
    pid_t pid = (pid_t)call->args[0];
    struct signal_request request = {.call = call, .number = (int)call->args[1]};
    if (request.number < 0 || request.number >= NSIG || pid == INT_MIN)
        return pid == INT_MIN ? -ESRCH : -EINVAL;
    return pid > 0 ? send_to_process(&request, pid, true) : send_to_group(&request, pid);
}

/* Without a signal scope. To another process, a thread's signal is sent as the process's. */
long signal_tgkill(struct call *call)
{
    pid_t pid = (pid_t)call->args[0], thread = (pid_t)call->args[1];
    if (pid == proc_thread_group(call->tid))
        return CALL_CONTINUE;
    if (pid <= 0 || thread <= 0)
        return -EINVAL;
    struct signal_request request = {.call = call, .number = (int)call->args[2]};
    return proc_thread_group(thread) == pid ? send_to_process(&request, pid, true) : -ESRCH;
}

long signal_tkill(struct call *call)
{
    pid_t thread = (pid_t)call->args[0], pid = proc_thread_group(thread);
    if (thread == call->tid)
        return CALL_CONTINUE;
    if (thread <= 0 || pid < 0)
        return thread <= 0 ? -EINVAL : -ESRCH;
    int number = (int)call->args[1];
    if (pid == proc_thread_group(call->tid))
        return or_errno(syscall(SYS_tgkill, pid, thread, number));
    return send_to_process(&(struct signal_request){.call = call, .number = number}, pid, false);
}

static long send_with_info(const struct call *call, pid_t pid, bool in_register)
{
    siginfo_t info;
    struct signal_request request = {.call = call, .number = (int)call->args[1]};
    if (call->args[2]) {
        int error = caller_read(call, call->args[2], &info, sizeof info);
        if (error)
            return error;
        request.info = &info;
    }
    return pid > 0 ? send_to_process(&request, pid, in_register) : -ESRCH;
}

long signal_queue(struct call *call)
{
    return call->args[2] ? send_with_info(call, (pid_t)call->args[0], true) : -EFAULT;
}

/* A directory in /proc serves as a pidfd too. */
static pid_t pid_of_descriptor(const struct call *call, int fd)
{
    char name[32], info[256];
    snprintf(name, sizeof name, "fdinfo/%d", fd);
    proc_read(call->tid, name, info, sizeof info);
    const char *field = proc_field(info, "Pid"), *entry;
    if (*field)
        return (pid_t)strtol(field, NULL, 10) > 0 ? (pid_t)strtol(field, NULL, 10) : -ESRCH;
    scoped_resolved_path struct resolved_path resolved = RESOLVED_PATH_INIT;
    pid_t pid = fd >= 0 && resolve_descriptor(call, caller_open_fd(call, fd), &resolved) == 0
                    ? procfs_owner(resolved.path, &entry)
                    : 0;
    return pid > 0 && !*entry ? pid : -EBADF;
}

long signal_pidfd(struct call *call)
{
    pid_t pid = pid_of_descriptor(call, (int)call->args[0]);
    if (pid < 0 || (unsigned)call->args[3])
        return supervisor_has(call, SWITCH_SCOPED) ? CALL_CONTINUE : pid < 0 ? pid : -EINVAL;
    return send_with_info(call, pid, false);
}

/* An owner is signalled when the descriptor is ready. Without a signal scope it must be the
 * caller's own process, or one of its threads, since a group can take in outsiders later. */
static int check_owner(const struct call *call, pid_t owner)
{
    pid_t caller = proc_thread_group(call->tid);
    if (owner == 0 || (owner > 0 && caller > 0 && proc_thread_group(owner) == caller))
        return 0;
    return call_refuse(call, EPERM,
                       &(struct refusal){"signal", "F_SETOWN",
                                         "before Linux 6.12 a descriptor may signal only the "
                                         "process that sets it up"});
}

static long set_owner(const struct call *call, struct f_owner_ex owner)
{
    int error = check_owner(call, owner.type == F_OWNER_PGRP ? -owner.pid : owner.pid);
    scoped_fd int fd = error ? error : caller_take_fd(call, (int)call->args[0]);
    return fd < 0 ? fd : or_errno(fcntl(fd, F_SETOWN_EX, &owner));
}

long signal_set_owner(struct call *call)
{
    int command = (int)call->args[1];
    if (supervisor_has(call, SWITCH_SCOPED) || (command != F_SETOWN && command != F_SETOWN_EX))
        return CALL_CONTINUE;
    struct f_owner_ex owner;
    if (command == F_SETOWN) {
        int error = check_owner(call, (pid_t)call->args[2]);
        return error ? error : CALL_CONTINUE;
    }
    int error = caller_read(call, call->args[2], &owner, sizeof owner);
    return error ? error : set_owner(call, owner);
}

long signal_set_socket_owner(struct call *call)
{
    if (supervisor_has(call, SWITCH_SCOPED))
        return CALL_CONTINUE;
    struct f_owner_ex owner = {.type = F_OWNER_PID};
    int error = caller_read(call, call->args[2], &owner.pid, sizeof owner.pid);
    return error ? error : set_owner(call, owner);
}
