/* Counts and stops the runs of a session, from outside them. */
#include "interpose/sandbox.h"
#include "interpose/system/process.h"
#include "interpose/system/session_registry.h"
#include "policy/base/scoped.h"

#include <fcntl.h>
#include <poll.h>

#define WAIT_MS 10000
#define STEP_MS 2

struct run {
    const char *session_dir;
    pid_t pid;
};

static bool is_alive(void *context)
{
    const struct run *run = context;
    return session_registry_has(run->session_dir, run->pid);
}

/* False if the run was told to end, and has not. */
static bool stop_run(struct run *run, int directory, const char *record)
{
    scoped_fd int fd = openat(directory, record, O_WRONLY | O_NOFOLLOW | O_CLOEXEC);
    bool marked = ftruncate(fd, 1) == 0;
    bool told = process_terminate(run->pid, is_alive, run) || marked;
    for (int waited = 0; told && waited < WAIT_MS && is_alive(run); waited += STEP_MS)
        poll(NULL, 0, STEP_MS);
    return !is_alive(run);
}

static int visit_runs(const char *session_dir, bool stop)
{
    scoped_dir DIR *dir = opendir(session_dir);
    if (!dir)
        return errno == ENOENT ? 0 : -errno;
    int count = 0;
    bool stuck = false;
    for (const struct dirent *entry; (entry = readdir(dir));) {
        struct run run = {.session_dir = session_dir};
        if (sscanf(entry->d_name, SESSION_RECORD_PREFIX "%d", &run.pid) != 1 || !is_alive(&run))
            continue;
        count++;
        if (stop)
            stuck |= !stop_run(&run, dirfd(dir), entry->d_name);
    }
    return stuck ? -ETIMEDOUT : count;
}

int sandbox_stop_session(const char *session_dir)
{
    return visit_runs(session_dir, true);
}

int sandbox_count_session(const char *session_dir)
{
    return visit_runs(session_dir, false);
}
