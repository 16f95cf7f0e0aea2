/*
 * Guards /proc. The kernel lets a thread open anything of its own process, so a worker must not be
 * led to the supervisor's memory, environment or descriptors.
 */
#include "interpose/supervisor/procfs.h"

#include "interpose/supervisor/credentials.h"
#include "interpose/supervisor/session.h"
#include "interpose/supervisor/supervisor.h"
#include "interpose/system/fd.h"
#include "interpose/system/proc.h"
#include "policy/base/scoped.h"
#include "policy/base/text.h"

#include <ctype.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

bool procfs_contains(int fd, const struct stat *status)
{
    static _Thread_local dev_t known_other; /* fstatfs can be a round trip to a file server */
    if (major(status->st_dev) != 0 || status->st_dev == known_other)
        return false;
    struct statfs system;
    if (fstatfs(fd, &system) < 0)
        return false;
    if (system.f_type != PROC_SUPER_MAGIC)
        known_other = status->st_dev;
    return system.f_type == PROC_SUPER_MAGIC;
}

static const char *skip_number(const char *text)
{
    text += strspn(text, "0123456789");
    return text + (*text == '/');
}

pid_t procfs_owner(const char *path, const char **entry)
{
    const char *rest = path_beneath(path, "/proc");
    if (!rest || !*rest || !isdigit((unsigned char)rest[1]))
        return 0;
    *entry = skip_number(rest + 1);
    if (strncmp(*entry, "task/", 5) == 0)
        *entry = skip_number(*entry + 5);
    return (pid_t)strtol(rest + 1, NULL, 10);
}

bool procfs_suspend_for(const struct call *call, const char *path)
{
    const char *entry;
    pid_t owner = credentials_differ() ? procfs_owner(path, &entry) : 0;
    return owner && strcmp(entry, "fd") == 0 && owner == proc_thread_group(call->tid) &&
           credentials_suspend();
}

static bool is_own_thread(pid_t id)
{
    char path[48];
    snprintf(path, sizeof path, "/proc/self/task/%d", id);
    return access(path, F_OK) == 0 || errno != ENOENT;
}

/* What anyone may read of any process, and `ps` needs. */
static bool is_public(const char *entry)
{
    static const char *const entries[] = {"",       "task", "stat",   "statm",
                                          "status", "comm", "cgroup", "cmdline"};
    for (size_t i = 0; i < COUNT(entries); i++)
        if (strcmp(entry, entries[i]) == 0)
            return true;
    return false;
}

int procfs_check(const struct call *call, const char *path)
{
    if (!path_beneath(path, "/proc"))
        return -EACCES; /* mounted elsewhere, where the path does not tell whose it is */
    const char *entry;
    pid_t owner = procfs_owner(path, &entry);
    if (!owner || is_public(entry))
        return 0;
    if (supervisor_has(call, SWITCH_LANDLOCKED))
        return is_own_thread(owner) ? -EACCES : 0;
    return session_membership(call->sandbox, owner) == IN_SANDBOX ? 0 : -EACCES;
}

/* Without Landlock, an O_PATH open, which is not mediated, reaches the pipes and memory files of
 * processes outside, and they have no path to check. One read gives a descriptor's flags, mount and
 * inode together, so swapping it gains nothing. */
int procfs_check_object(const struct call *call, const char *link, int object)
{
    const char *entry;
    pid_t owner = procfs_owner(link, &entry);
    if (supervisor_has(call, SWITCH_LANDLOCKED) || !owner || strncmp(entry, "fd/", 3) != 0)
        return 0;
    struct stat status;
    struct statfs system;
    if (fstat(object, &status) < 0 || fstatfs(object, &system) < 0)
        return -errno;
    if (system.f_type != PIPEFS_MAGIC && (status.st_nlink || !S_ISREG(status.st_mode)))
        return 0;
    char name[32], info[256];
    snprintf(name, sizeof name, "fdinfo/%s", entry + 3);
    proc_read(owner, name, info, sizeof info);
    bool really_open = !(strtoul(proc_field(info, "flags"), NULL, 8) & O_PATH) &&
                       strtoull(proc_field(info, "ino"), NULL, 10) == status.st_ino &&
                       strtoull(proc_field(info, "mnt_id"), NULL, 10) + 1 == fd_mount_id(object);
    return really_open ? 0 : -EACCES;
}

int procfs_check_descriptor(const struct call *call, int fd, const char *path, int object)
{
    if (path[0] == '/' || supervisor_has(call, SWITCH_LANDLOCKED))
        return 0;
    char link[48];
    snprintf(link, sizeof link, "/proc/%d/fd/%d", call->tid, fd);
    bool suspended = credentials_suspend();
    int error = procfs_check_object(call, link, object);
    credentials_resume(call, suspended);
    return error;
}
