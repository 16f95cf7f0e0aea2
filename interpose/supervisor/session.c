/*
 * Finds which sandbox a process is in by its ancestry: a supervisor is a subreaper, so every
 * process of its sandbox descends from it. Each run of a session keeps a lock on a file named after
 * its supervisor, which the kernel drops however that ends.
 */
#include "interpose/supervisor/session.h"

#include "interpose/backends/best_effort/best_effort.h"
#include "interpose/system/proc.h"
#include "policy/base/scoped.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>

#define RECORD_PREFIX "run."
#define MOST_GENERATIONS 100000

struct record {
    char path[PATH_MAX];
};

static struct record record_of(const char *session_dir, pid_t supervisor)
{
    struct record record;
    snprintf(record.path, sizeof record.path, "%s/" RECORD_PREFIX "%d", session_dir, supervisor);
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

static bool is_supervisor(const char *session_dir, pid_t pid)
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
        if (sandbox->session_dir && is_supervisor(sandbox->session_dir, pid))
            return IN_SESSION;
    }
    return OUTSIDE_SANDBOX;
}

/* False if the supervisor was told to end, and has not. */
static bool stop_run(const char *session_dir, pid_t supervisor)
{
    scoped_fd int pidfd = (int)syscall(SYS_pidfd_open, supervisor, 0);
    if (pidfd >= 0 && is_supervisor(session_dir, supervisor) &&
        syscall(SYS_pidfd_send_signal, pidfd, SIGTERM, NULL, 0) == 0)
        return poll(&(struct pollfd){.fd = pidfd, .events = POLLIN}, 1, 10000) > 0;
    return true;
}

static int visit_runs(const char *session_dir, bool stop)
{
    scoped_dir DIR *dir = opendir(session_dir);
    if (!dir)
        return errno == ENOENT ? 0 : -errno;
    int count = 0;
    bool stuck = false;
    for (const struct dirent *entry; (entry = readdir(dir));) {
        pid_t supervisor;
        if (sscanf(entry->d_name, RECORD_PREFIX "%d", &supervisor) != 1 ||
            !is_supervisor(session_dir, supervisor))
            continue;
        count++;
        if (stop)
            stuck |= !stop_run(session_dir, supervisor);
    }
    return stuck ? -ETIMEDOUT : count;
}

int sandbox_stop_session(const char *session_dir)
{
    int count = visit_runs(session_dir, true);
    int others = best_effort_stop_session(session_dir);
    return count < 0 ? count : others < 0 ? others : count + others;
}

int sandbox_count_session(const char *session_dir)
{
    int count = visit_runs(session_dir, false);
    return count < 0 ? count : count + best_effort_count_session(session_dir);
}
