/* Finds and closes inherited descriptors. */
#include "interpose/supervisor/lifecycle/startup_fds.h"

#include "policy/base/scoped.h"

#include <fcntl.h>

static int *inherited;
static size_t count;

void startup_fds_find(void)
{
    scoped_dir DIR *dir = opendir("/proc/self/fd");
    for (const struct dirent *entry; dir && (entry = readdir(dir));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        int *grown = entry->d_name[0] != '.' && fcntl(fd, F_GETFD) == 0
                         ? reallocarray(inherited, count + 1, sizeof fd)
                         : NULL;
        if (grown)
            (inherited = grown)[count++] = fd;
    }
}

void startup_fds_each(void (*visit)(int fd))
{
    for (size_t i = 0; i < count; i++)
        visit(inherited[i]);
}

void startup_fds_silence(int fd)
{
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (null >= 0 && null != fd) {
        dup3(null, fd, O_CLOEXEC);
        close(null);
    }
}

static void release(int fd)
{
    if (fd < STDERR_FILENO)
        startup_fds_silence(fd);
    else if (fd > STDERR_FILENO)
        close(fd);
}

void startup_fds_release(void)
{
    startup_fds_each(release);
}
