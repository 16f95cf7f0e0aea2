/*
 * Finds which sandbox a process is in by its ancestry: a supervisor is a subreaper, so every
 * process of its sandbox descends from it. Each run of a session keeps a lock on a file named after
 * its supervisor, which the kernel drops however that ends.
 */
#include "interpose/supervisor/session.h"

#include "interpose/system/proc.h"
#include "policy/base/scoped.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>

#define MOST_GENERATIONS 100000

struct record {
    char path[PATH_MAX];
};

static struct record record_of(const char *session_dir, pid_t supervisor)
{
    struct record record;
    snprintf(record.path, sizeof record.path, "%s/" SESSION_RECORD_PREFIX "%d", session_dir,
             supervisor);
    return record;
}

int session_join(const char *session_dir)
{
    /* Left open for as long as the process lives. */
    int fd = open(record_of(session_dir, getpid()).path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    struct flock lock = {.l_type = F_WRLCK};
    return fd < 0 || fcntl(fd, F_SETLK, &lock) < 0 ? -errno : 0;
}

void session_leave(const char *session_dir)
{
    unlink(record_of(session_dir, getpid()).path);
}

bool session_has_supervisor(const char *session_dir, pid_t pid)
{
    scoped_fd int fd = open(record_of(session_dir, pid).path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct flock lock = {.l_type = F_RDLCK};
    return fd >= 0 && fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK && lock.l_pid == pid;
}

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
        if (sandbox->session_dir && session_has_supervisor(sandbox->session_dir, pid))
            return IN_SESSION;
    }
    return OUTSIDE_SANDBOX;
}
