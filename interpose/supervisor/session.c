/*
 * Finds which sandbox a process is in by its ancestry: a supervisor is a subreaper, so every
 * process of its sandbox descends from it.
 */
#include "interpose/supervisor/session.h"

#include "interpose/system/proc.h"
#include "interpose/system/session_registry.h"
#include <unistd.h>

#define MOST_GENERATIONS 100000

enum membership session_membership(const struct sandbox *sandbox, pid_t pid)
{
    pid_t own = getpid(), start = pid;
    for (int generation = 0; pid > 1 && generation < MOST_GENERATIONS; generation++) {
        struct proc_stat process;
        if (proc_stat(pid, &process) < 0) {
            if (pid == start)
                break;
            pid = start; /* an ancestor has just ended, and its children have a new parent */
            continue;
        }
        pid = process.parent;
        if (pid == own)
            return IN_SANDBOX;
        if (sandbox->session_dir && session_registry_has(sandbox->session_dir, pid))
            return IN_SESSION;
    }
    return OUTSIDE_SANDBOX;
}
