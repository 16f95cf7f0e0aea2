/* Answers metadata.h on Linux. */
#include "tools/undo/metadata.h"

#include "policy/base/scoped.h"
#include "tools/command.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <linux/limits.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#define OWNER_FLAGS (FS_SYNC_FL | FS_NODUMP_FL | FS_NOATIME_FL | FS_DIRSYNC_FL | FS_TOPDIR_FL)

int open_for_lookup(int directory, const char *name)
{
    return openat(directory, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

int make_special_file(int directory, const char *name, mode_t mode)
{
    if (!S_ISFIFO(mode) && !S_ISSOCK(mode))
        return -EPERM;
    return (int)or_errno(mknodat(directory, name, mode, 0));
}

static bool is_the_owners(const char *name)
{
    return strncmp(name, "security.", strlen("security.")) != 0;
}

int restore_attributes(int fd, const char *attributes, size_t size)
{
    int error = 0;
    if (flistxattr(fd, NULL, 0) > 0) {
        scoped_free char *names = memory_allocate(XATTR_LIST_MAX, 1);
        ssize_t length = flistxattr(fd, names, XATTR_LIST_MAX);
        for (const char *name = names; name < names + length; name += strlen(name) + 1)
            if (is_the_owners(name) && fremovexattr(fd, name) < 0)
                error = -errno;
    }
    /* An ACL changes the mode, which may take away the right to set the others. */
    for (int acls = 0; size && acls < 2; acls++) {
        for (const char *name = attributes; name < attributes + size;) {
            uint32_t length;
            const char *value = name + strlen(name) + 1 + sizeof length;
            memcpy(&length, value - sizeof length, sizeof length);
            if ((strncmp(name, "system.", strlen("system.")) == 0) == acls && is_the_owners(name) &&
                fsetxattr(fd, name, value, length, 0) < 0)
                error = -errno;
            name = value + length;
        }
    }
    return error;
}

int restore_inode_flags(int fd, uint32_t flags)
{
    int present;
    if (ioctl(fd, FS_IOC_GETFLAGS, &present) < 0 || !((present ^ flags) & OWNER_FLAGS))
        return 0;
    present = (present & ~OWNER_FLAGS) | (int)(flags & OWNER_FLAGS);
    return (int)or_errno(ioctl(fd, FS_IOC_SETFLAGS, &present));
}
