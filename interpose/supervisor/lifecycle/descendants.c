/* Finds a sandbox's processes by their ancestry, which needs neither a namespace nor a cgroup. */
#include "interpose/supervisor/lifecycle/descendants.h"

#include "interpose/system/proc.h"
#include "policy/base/scoped.h"

#include <string.h>
#include <sys/syscall.h>

struct scan {
    struct descendants *descendants;
    int number;
};

static bool descends(const struct descendants *descendants, pid_t pid)
{
    struct proc_stat process;
    for (pid_t own = getpid(); pid > 1 && proc_stat(pid, &process) == 0; pid = process.parent) {
        if (process.parent != own)
            continue;
        for (size_t i = 0; i < descendants->excluded_count; i++)
            if (descendants->excluded[i] == pid)
                return false;
        return true;
    }
    return false;
}

/* A process whose first thread has ended shows as a zombie while its other threads run. */
static bool has_ended(pid_t pid, const struct proc_stat *process)
{
    char status[4096];
    return process->state == 'Z' && (proc_read(pid, "status", status, sizeof status) < 0 ||
                                     strtol(proc_field(status, "Threads"), NULL, 10) <= 1);
}

static void count(pid_t pid, void *context)
{
    const struct scan *scan = context;
    struct descendants *descendants = scan->descendants;
    /* Opened first, so that the signal cannot reach a process that reuses the pid. */
    scoped_fd int pidfd = scan->number ? (int)syscall(SYS_pidfd_open, pid, 0) : -1;
    struct proc_stat process;
    if (!descends(descendants, pid) || proc_stat(pid, &process) < 0 || has_ended(pid, &process))
        return;
    if (!descendants->count++) {
        descendants->first = pid;
        memcpy(descendants->first_name, process.name, sizeof process.name);
    }
    descendants->running |= process.state == 'R' || process.state == 'D';
    if (pidfd >= 0)
        syscall(SYS_pidfd_send_signal, pidfd, scan->number, NULL, 0);
}

void descendants_signal(struct descendants *descendants, int number)
{
    descendants->count = 0;
    descendants->running = false;
    proc_each(count, &(struct scan){descendants, number});
}
