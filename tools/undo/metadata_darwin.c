/* Answers metadata.h on macOS. */
#include "tools/undo/metadata.h"

#include "policy/base/scoped.h"
#include "tools/command.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#define OWNER_FLAGS (UF_NODUMP | UF_HIDDEN)

int open_for_lookup(int directory, const char *name)
{
    return openat(directory, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

int make_special_file(int directory, const char *name, mode_t mode)
{
    (void)directory, (void)name, (void)mode;
    return -EPERM; /* mkfifoat came only with macOS 13 */
}

int restore_attributes(int fd, const char *attributes, size_t size)
{
    int error = 0;
    ssize_t listed = flistxattr(fd, NULL, 0, 0);
    if (listed > 0) {
        scoped_free char *names = memory_allocate((size_t)listed, 1);
        listed = flistxattr(fd, names, (size_t)listed, 0);
        for (const char *name = names; name < names + listed; name += strlen(name) + 1)
            if (fremovexattr(fd, name, 0) < 0 && errno != EPERM)
                error = -errno;
    }
    for (const char *name = attributes; size && name < attributes + size;) {
        uint32_t length;
        const char *value = name + strlen(name) + 1 + sizeof length;
        memcpy(&length, value - sizeof length, sizeof length);
        if (fsetxattr(fd, name, value, length, 0, 0) < 0 && errno != EPERM)
            error = -errno;
        name = value + length;
    }
    return error;
}

int restore_inode_flags(int fd, uint32_t flags)
{
    struct stat status;
    if (fstat(fd, &status) < 0 || !((status.st_flags ^ flags) & OWNER_FLAGS))
        return 0;
    return (int)or_errno(fchflags(fd, (status.st_flags & ~OWNER_FLAGS) | (flags & OWNER_FLAGS)));
}
