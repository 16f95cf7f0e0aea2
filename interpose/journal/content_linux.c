/* Answers content.h on Linux. */
#include "interpose/journal/content.h"

#include "policy/base/scoped.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <linux/limits.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/xattr.h>

int content_clone(int from, int to)
{
    return (int)or_errno(ioctl(to, FICLONE, from));
}

int content_copy(int from, int to)
{
    struct stat status;
    if (fstat(from, &status) < 0)
        return -errno;
    for (off_t at = 0; at < status.st_size && (at = lseek(from, at, SEEK_DATA)) >= 0;) {
        off_t hole = lseek(from, at, SEEK_HOLE);
        if (hole < 0 || lseek(to, at, SEEK_SET) < 0)
            return -errno;
        while (at < hole) {
            ssize_t sent = sendfile(to, from, &at, (size_t)(hole - at));
            if (sent <= 0)
                return sent < 0 ? -errno : -EIO;
        }
        errno = ENXIO;
    }
    if (status.st_size > 0 && errno != ENXIO)
        return -errno;
    return (int)or_errno(ftruncate(to, status.st_size));
}

/* The kernel refuses a read lease on a file that is open for writing. Whoever opens it for writing
 * while the lease lasts sends its holder SIGIO, which callers block or ignore. */
bool content_may_have_writer(int fd)
{
    return fcntl(fd, F_SETLEASE, F_RDLCK) < 0 || fcntl(fd, F_SETLEASE, F_UNLCK) < 0;
}

uint32_t content_inode_flags(int fd)
{
    int flags = 0;
    ioctl(fd, FS_IOC_GETFLAGS, &flags);
    return (uint32_t)flags;
}

void content_put_attributes(int fd, void (*put)(void *context, const void *bytes, size_t size),
                            void *context)
{
    if (flistxattr(fd, NULL, 0) <= 0)
        return;
    scoped_free char *names = malloc(XATTR_LIST_MAX), *value = malloc(XATTR_SIZE_MAX);
    ssize_t length = names && value ? flistxattr(fd, names, XATTR_LIST_MAX) : 0;
    /* Even through an open descriptor, reading an attribute takes read permission. */
    struct stat status;
    bool opened_up = fstat(fd, &status) == 0 && !(status.st_mode & S_IRUSR) &&
                     fchmod(fd, status.st_mode | S_IRUSR) == 0;
    for (ssize_t at = 0; at < length; at += (ssize_t)strlen(names + at) + 1) {
        ssize_t size = fgetxattr(fd, names + at, value, XATTR_SIZE_MAX);
        if (size < 0)
            continue;
        put(context, names + at, strlen(names + at) + 1);
        put(context, &(uint32_t){(uint32_t)size}, sizeof(uint32_t));
        put(context, value, (size_t)size);
    }
    if (opened_up)
        fchmod(fd, status.st_mode);
}
