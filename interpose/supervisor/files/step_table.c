/* Finds the step of a process by its ancestry. */
#include "interpose/supervisor/files/step_table.h"

#include "interpose/steps.h"
#include "interpose/system/proc.h"
#include "policy/base/memory.h"
#include "policy/base/scoped.h"

#include <poll.h>
#include <string.h>
#include <sys/syscall.h>

static struct step {
    pid_t pid; /* 0 if the slot is free */
    int pidfd;
    bool ended;
} steps[STEPS_AT_ONCE];

/* The owner is needed for every change. */
static struct {
    pid_t thread;
    int owner;
} cache[16];

static struct step *find(pid_t pid)
{
    for (size_t i = 0; i < COUNT(steps); i++)
        if (steps[i].pid == pid)
            return &steps[i];
    return NULL;
}

int step_table_add(pid_t pid)
{
    struct step *step = pid <= 0 || find(pid) ? NULL : find(0);
    int pidfd = step ? (int)or_errno(syscall(SYS_pidfd_open, pid, 0)) : -EBUSY;
    if (pidfd < 0)
        return pidfd;
    *step = (struct step){.pid = pid, .pidfd = pidfd};
    memset(cache, 0, sizeof cache);
    return 0;
}

bool step_table_has(pid_t pid)
{
    return pid > 0 && find(pid) && !find(pid)->ended;
}

bool step_table_end(pid_t pid)
{
    if (!step_table_has(pid))
        return false;
    memset(cache, 0, sizeof cache);
    return find(pid)->ended = true;
}

pid_t step_table_sweep(void)
{
    for (struct step *step = steps; step < steps + COUNT(steps); step++) {
        pid_t pid = step->pid;
        if (!pid || poll(&(struct pollfd){step->pidfd, POLLIN, 0}, 1, 0) <= 0)
            continue;
        bool was_killed = step_table_end(pid);
        close(step->pidfd);
        step->pid = 0;
        if (was_killed)
            return pid;
    }
    return 0;
}

static int find_owner(pid_t thread, pid_t program)
{
    struct proc_stat process;
    for (pid_t pid = proc_thread_group(thread), own = getpid(); pid > 1 && pid != own;
         pid = process.parent) {
        const struct step *step = find(pid);
        if (step)
            return step->ended ? STEP_BACKGROUND : pid;
        if (pid == program)
            return STEP_PROGRAM;
        if (proc_stat(pid, &process) < 0)
            break;
    }
    return STEP_BACKGROUND;
}

int step_table_owner(pid_t thread, pid_t program)
{
    size_t slot = (size_t)thread % COUNT(cache);
    if (cache[slot].thread != thread) {
        cache[slot].thread = thread;
        cache[slot].owner = find_owner(thread, program);
    }
    return cache[slot].owner;
}
