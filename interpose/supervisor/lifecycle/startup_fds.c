/* Finds and lets go of inherited descriptors. */
#include "interpose/supervisor/lifecycle/startup_fds.h"

#include "policy/base/scoped.h"

#include <fcntl.h>

static int *inherited;
static size_t count;

void inherited_note(void)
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

void inherited_each(void (*visit)(int fd))
{
    for (size_t i = 0; i < count; i++)
        visit(inherited[i]);
}

void inherited_silence(int fd)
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
        inherited_silence(fd);
    else if (fd > STDERR_FILENO)
        close(fd);
}

void inherited_release(void)
{
    inherited_each(release);
}
