/*
 * Watches a waiting caller's signals. Once its notification has been received, only SIGKILL wakes a
 * caller, so the supervisor has to notice the others and give the call up.
 */
#include "interpose/supervisor/pending.h"

#include "interpose/supervisor/caller.h"
#include "interpose/system/proc.h"
#include "policy/base/scoped.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* The kernel turns this into a restart or EINTR as the handler's flags say, but only in a thread
 * that it has chosen to take a signal. Any other would see the raw number. */
#define ERESTARTSYS 512

static uint64_t field(const char *status, const char *key, int base)
{
    return strtoull(proc_field(status, key), NULL, base);
}

/* Whether another thread of the process is in a wait that signals do not end, as ours are. */
static bool others_wait(pid_t leader)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", leader);
    scoped_dir DIR *dir = opendir(path);
    for (const struct dirent *entry; dir && (entry = readdir(dir));) {
        pid_t thread = (pid_t)strtol(entry->d_name, NULL, 10);
        struct proc_stat status;
        if (thread > 0 && thread != leader && proc_stat(thread, &status) == 0 &&
            status.state != 'S')
            return true;
    }
    return !dir;
}

long pending_interruption(const struct call *call, struct pending *pending)
{
    char status[4096];
    proc_read(call->tid, "status", status, sizeof status);
    if (!caller_is_waiting(call))
        return -EINTR;
    uint64_t deliverable = ~field(status, "SigBlk", 16);
    uint64_t shared = field(status, "ShdPnd", 16) & deliverable;
    if (field(status, "SigPnd", 16) & deliverable || (shared && field(status, "Threads", 10) == 1))
        return -ERESTARTSYS;

    /* A signal for the whole process that no running thread takes was given to a waiting one. The
     * kernel prefers the first thread, but not always, and its choice cannot be seen. */
    pending->ticks_pending = shared & pending->shared ? pending->ticks_pending + 1 : 0;
    pending->shared = shared;
    pid_t leader = (pid_t)field(status, "Tgid", 10);
    if (leader == call->tid)
        return !pending->ticks_pending ? 0 : others_wait(leader) ? -EINTR : -ERESTARTSYS;
    proc_read(leader, "status", status, sizeof status);
    if (strncmp(proc_field(status, "State"), "\tT", 2) == 0)
        return -ERESTARTSYS; /* the process is stopping, which every thread is woken for */
    return pending->ticks_pending > (shared & field(status, "SigBlk", 16) ? 0 : 4) ? -EINTR : 0;
}
