/* A watcher's file is named STATE.PID.SECONDS.HOLDS, where STATE is "watcher" or "away". */
#include "tools/approval/watchers.h"

#include "interpose/system/process.h"
#include "policy/base/file.h"
#include "policy/base/scoped.h"
#include "policy/base/text.h"
#include "tools/project/grants.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#define PRESENT "watcher"
#define AWAY "away"
#define STUCK_MS 1500

static long long milliseconds_since(const struct timespec *then)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (now.tv_sec - then->tv_sec) * 1000LL + (now.tv_nsec - then->tv_nsec) / 1000000;
}

static char *path_of(const char *directory, const struct watcher *watcher)
{
    return string_format("%s/%s.%d.%d.%d", directory, watcher->away ? AWAY : PRESENT,
                         (int)watcher->pid, watcher->seconds, watcher->holds);
}

/* Removes the file of a watcher that was killed. */
static bool read_watcher(const char *directory, const char *name, struct watcher *watcher)
{
    char state[16];
    int pid, holds;
    if (sscanf(name, "%15[a-z].%9d.%9d.%1d", state, &pid, &watcher->seconds, &holds) != 4 ||
        (strcmp(state, PRESENT) != 0 && strcmp(state, AWAY) != 0))
        return false;
    watcher->pid = pid;
    watcher->holds = holds;
    watcher->away = strcmp(state, AWAY) == 0;
    scoped_free char *path = file_join(directory, name);
    scoped_fd int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return false;
    bool fresh = milliseconds_since(&status.st_mtim) < STUCK_MS;
    if (flock(fd, LOCK_SH | LOCK_NB) == 0) {
        if (!fresh)
            grants_remove_file(path);
        return false;
    }
    watcher->responds = fresh && !process_is_stopped(pid);
    return true;
}

void watchers_each(const struct project *project, void (*visit)(const struct watcher *, void *),
                   void *context)
{
    scoped_free char *directory = grants_workspace_directory(project);
    scoped_dir DIR *dir = opendir(directory);
    struct watcher watcher;
    for (const struct dirent *entry; dir && (entry = readdir(dir));)
        if (read_watcher(directory, entry->d_name, &watcher))
            visit(&watcher, context);
}

struct patience {
    bool for_denial;
    int seconds;
};

static void keep_longest(const struct watcher *watcher, void *context)
{
    struct patience *patience = context;
    if (watcher->responds && !watcher->away && (watcher->holds || !patience->for_denial) &&
        watcher->seconds > patience->seconds)
        patience->seconds = watcher->seconds;
}

int watchers_patience(const struct project *project, bool for_denial)
{
    struct patience patience = {.for_denial = for_denial};
    watchers_each(project, keep_longest, &patience);
    return patience.seconds;
}

struct renaming {
    const char *directory;
    bool away;
};

static void rename_watcher(const struct watcher *watcher, void *context)
{
    const struct renaming *renaming = context;
    struct watcher changed = *watcher;
    changed.away = renaming->away;
    scoped_free char *from = path_of(renaming->directory, watcher);
    scoped_free char *to = path_of(renaming->directory, &changed);
    rename(from, to);
}

void watchers_set_away(const struct project *project, bool away)
{
    scoped_free char *directory = grants_workspace_directory(project);
    watchers_each(project, rename_watcher, &(struct renaming){directory, away});
}

int presence_open(struct presence *presence, const struct project *project, int seconds, bool holds,
                  struct problem *problem)
{
    scoped_free char *directory = grants_workspace_directory(project);
    presence->path =
        path_of(directory, &(struct watcher){.pid = getpid(), .seconds = seconds, .holds = holds});
    int error = grants_create_file(presence->path, "");
    presence->fd = error && error != -EEXIST
                       ? error
                       : (int)or_errno(open(presence->path, O_RDWR | O_NOFOLLOW | O_CLOEXEC));
    error = presence->fd < 0 ? presence->fd : (int)or_errno(flock(presence->fd, LOCK_EX));
    if (error)
        return problem_set(problem, -error, "cannot watch through %s: %s; %s", directory,
                           file_error(error), file_state_remedy(error));
    presence_renew(presence);
    return 0;
}

bool presence_renew(const struct presence *presence)
{
    futimens(presence->fd, NULL);
    return access(presence->path, F_OK) < 0;
}

bool presence_is_lost(const struct presence *presence)
{
    struct stat status;
    return fstat(presence->fd, &status) < 0 || status.st_nlink == 0;
}

void presence_close(struct presence *presence, const struct project *project)
{
    scoped_free char *directory = grants_workspace_directory(project);
    scoped_free char *away =
        string_format("%s/" AWAY "%s", directory, path_last_name(presence->path) + strlen(PRESENT));
    if (grants_remove_file(presence->path) < 0)
        grants_remove_file(away);
    scoped_close(&presence->fd);
    free(presence->path);
}
