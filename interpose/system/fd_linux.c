/* Reaches this process's descriptors through /proc. */
#include "interpose/system/fd.h"

#include "policy/base/scoped.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>

struct fd_path fd_proc_path(int fd)
{
    struct fd_path path;
    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", fd);
    return path;
}

uint64_t fd_mount_id(int fd)
{
    struct statx status = {0};
    return statx(fd, "", AT_EMPTY_PATH, STATX_MNT_ID, &status) == 0 ? status.stx_mnt_id + 1 : 0;
}

/* Nearly every call looks here, and walking to it each time would double the cost. */
static int own_fds_directory = -1;

static void open_own_fds(void)
{
    own_fds_directory = open("/proc/self/fd", O_PATH | O_CLOEXEC);
}

static int own_fds(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_own_fds);
    return own_fds_directory;
}

static struct fd_path fd_number(int fd)
{
    struct fd_path name;
    snprintf(name.text, sizeof name.text, "%d", fd);
    return own_fds() < 0 ? fd_proc_path(fd) : name;
}

int fd_reopen(int fd, int flags, mode_t mode)
{
    return (int)or_errno(openat(own_fds(), fd_number(fd).text, flags | O_NOCTTY, mode));
}

ssize_t fd_read_path(int fd, char *path, size_t size)
{
    return or_errno(readlinkat(own_fds(), fd_number(fd).text, path, size));
}
