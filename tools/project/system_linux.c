/* Answers system.h on Linux. */
#include "tools/project/system.h"

#include "policy/base/path.h"
#include "policy/base/scoped.h"
#include "tools/command.h"

#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/vfs.h>

char *system_own_program(void)
{
    char path[PATH_MAX];
    ssize_t length = readlink("/proc/self/exe", path, sizeof path);
    return length <= 0 ? NULL : string_format("%.*s", (int)length, path);
}

static bool swap_case(char *name)
{
    bool changed = false;
    for (unsigned char *c = (unsigned char *)name; *c; c++) {
        changed |= isalpha(*c) != 0;
        *c = isupper(*c) ? tolower(*c) : toupper(*c);
    }
    return changed;
}

/* For file systems that do not say, such as a share of a Windows or macOS host. With no name to
 * try, the answer is the one that denies more. */
static bool finds_swapped_name(const char *directory)
{
    scoped_dir DIR *listing = opendir(directory);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        char name[NAME_MAX + 1];
        struct stat info;
        snprintf(name, sizeof name, "%s", entry->d_name);
        if (swap_case(name))
            return fstatat(dirfd(listing), name, &info, AT_SYMLINK_NOFOLLOW) == 0 ||
                   !path_is_absent(-errno);
    }
    return true;
}

bool system_folds_case(const char *directory)
{
    scoped_fd int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct statfs system;
    if (fd < 0 || fstatfs(fd, &system) < 0)
        return !path_is_absent(-errno); /* the answer that denies more */
    int flags = 0;
    switch ((unsigned)system.f_type) {
    case EXT4_SUPER_MAGIC:
    case F2FS_SUPER_MAGIC:
    case TMPFS_MAGIC:
    case OVERLAYFS_SUPER_MAGIC:
    case BTRFS_SUPER_MAGIC:
        return ioctl(fd, FS_IOC_GETFLAGS, &flags) == 0 && (flags & FS_CASEFOLD_FL);
    default:
        return finds_swapped_name(directory);
    }
}

void system_forbid_core(void)
{
    /* Not RLIMIT_CORE, which a core_pattern that is a pipe ignores. */
    prctl(PR_SET_DUMPABLE, 0);
}

void system_die_with(pid_t parent)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        raise(SIGKILL);
}
