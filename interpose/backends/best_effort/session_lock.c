/* Each collector of a session holds a lock on a file there, and ends its run when that is removed.
 */
#include "interpose/backends/best_effort/session_lock.h"

#include "interpose/backends/best_effort/best_effort.h"
#include "interpose/system/lock.h"
#include "policy/base/scoped.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#define PREFIX "collector-"
#define WAIT_SECONDS 10

static char own_path[PATH_MAX];
static int own_file = -1;

void session_lock_join(const char *session_dir)
{
    snprintf(own_path, sizeof own_path, "%s/" PREFIX "%d", session_dir, (int)getpid());
    own_file = open(own_path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    lock_wait(own_file, LOCK_EX, WAIT_SECONDS);
}

void session_lock_leave(void)
{
    if (own_file >= 0)
        unlink(own_path);
}

bool session_lock_is_stopped(void)
{
    struct stat status;
    return own_file >= 0 && fstat(own_file, &status) == 0 && status.st_nlink == 0;
}

static int visit_collectors(const char *session_dir, bool stopping)
{
    int count = 0;
    bool stuck = false;
    scoped_dir DIR *directory = opendir(session_dir);
    for (const struct dirent *entry; directory && (entry = readdir(directory));) {
        if (strncmp(entry->d_name, PREFIX, strlen(PREFIX)) != 0)
            continue;
        scoped_fd int fd = openat(dirfd(directory), entry->d_name, O_RDONLY | O_CLOEXEC);
        bool alive = fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) != 0;
        if (stopping && unlinkat(dirfd(directory), entry->d_name, 0) == 0 && alive)
            stuck |= lock_wait(fd, LOCK_SH, WAIT_SECONDS) < 0;
        count += alive;
    }
    return stuck ? -ETIMEDOUT : count;
}

int best_effort_stop_session(const char *session_dir)
{
    return visit_collectors(session_dir, true);
}

int best_effort_count_session(const char *session_dir)
{
    return visit_collectors(session_dir, false);
}
