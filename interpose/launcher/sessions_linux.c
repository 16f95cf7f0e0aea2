/* Counts and stops the runs of a session, from outside them. */
#include "interpose/backends/best_effort/best_effort.h"
#include "interpose/supervisor/session.h"
#include "policy/base/scoped.h"

#include <poll.h>
#include <signal.h>
#include <sys/syscall.h>

/* False if the supervisor was told to end, and has not. */
static bool stop_run(const char *session_dir, pid_t supervisor)
{
    scoped_fd int pidfd = (int)syscall(SYS_pidfd_open, supervisor, 0);
    if (pidfd >= 0 && session_has_supervisor(session_dir, supervisor) &&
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
        if (sscanf(entry->d_name, SESSION_RECORD_PREFIX "%d", &supervisor) != 1 ||
            !session_has_supervisor(session_dir, supervisor))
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
