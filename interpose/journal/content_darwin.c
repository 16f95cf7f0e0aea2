/* Answers content.h on macOS. */
#include "interpose/journal/content.h"

#include "policy/base/scoped.h"

#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>

/* fclonefileat makes its own file, so it cannot fill one that is open already. */
int content_clone(int from, int to)
{
    (void)from, (void)to;
    return -ENOTSUP;
}

int content_copy(int from, int to)
{
    char bytes[65536];
    ssize_t size;
    for (off_t at = 0; (size = pread(from, bytes, sizeof bytes, at)) > 0; at += size) {
        ssize_t written = pwrite(to, bytes, (size_t)size, at);
        if (written != size)
            return written < 0 ? -errno : -ENOSPC;
    }
    return (int)or_errno(size);
}

/* There are no leases to ask with. */
bool content_may_have_writer(int fd)
{
    (void)fd;
    return true;
}

uint32_t content_inode_flags(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 ? status.st_flags : 0;
}

void content_put_attributes(int fd, void (*put)(void *context, const void *bytes, size_t size),
                            void *context)
{
    ssize_t length = flistxattr(fd, NULL, 0, 0);
    scoped_free char *names = length > 0 ? malloc((size_t)length) : NULL;
    length = names ? flistxattr(fd, names, (size_t)length, 0) : 0;
    for (ssize_t at = 0; at < length; at += (ssize_t)strlen(names + at) + 1) {
        ssize_t size = fgetxattr(fd, names + at, NULL, 0, 0, 0);
        scoped_free char *value = size < 0 ? NULL : malloc((size_t)size + 1);
        if (!value || (size = fgetxattr(fd, names + at, value, (size_t)size, 0, 0)) < 0)
            continue;
        put(context, names + at, strlen(names + at) + 1);
        put(context, &(uint32_t){(uint32_t)size}, sizeof(uint32_t));
        put(context, value, (size_t)size);
    }
}
