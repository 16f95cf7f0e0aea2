/* Keeps a locked record for each run of a session. */
#include "interpose/system/session_registry.h"
#include "policy/base/scoped.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

static int own_record = -1; /* open for as long as the process lives */

struct record {
    char path[PATH_MAX];
};

static struct record record_of(const char *session_dir, pid_t pid)
{
    struct record record;
    snprintf(record.path, sizeof record.path, "%s/" SESSION_RECORD_PREFIX "%d", session_dir, pid);
    return record;
}

int session_registry_join(const char *session_dir)
{
    own_record = open(record_of(session_dir, getpid()).path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    struct flock lock = {.l_type = F_WRLCK};
    return own_record < 0 || fcntl(own_record, F_SETLK, &lock) < 0 ? -errno : 0;
}

void session_registry_leave(const char *session_dir)
{
    unlink(record_of(session_dir, getpid()).path);
}

bool session_registry_has(const char *session_dir, pid_t pid)
{
    scoped_fd int fd = open(record_of(session_dir, pid).path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct flock lock = {.l_type = F_RDLCK};
    return fd >= 0 && fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK && lock.l_pid == pid;
}

bool session_registry_is_stopped(void)
{
    struct stat status;
    return own_record >= 0 && fstat(own_record, &status) == 0 && status.st_size > 0;
}
