/* Operations on this process's own descriptors, which may be O_PATH ones. Linux only. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* "/proc/self/fd/N", for system calls that take a path and no descriptor. */
struct fd_path {
    char text[32];
};
struct fd_path fd_proc_path(int fd);

/* A number that identifies the file's mount, or 0 if it is not known. */
uint64_t fd_mount_id(int fd);

/* These two cache a descriptor of /proc/self/fd, so a forked child must not call them if its parent
 * has. They return what open and readlink do, or -errno. */
int fd_reopen(int fd, int flags, mode_t mode);
ssize_t fd_read_path(int fd, char *path, size_t size);
