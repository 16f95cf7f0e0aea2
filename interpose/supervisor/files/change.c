/* Makes every change to a file: locks, journals, and makes the system call. */
#include "interpose/supervisor/files/change.h"

#include "interpose/backstop/filter/numbers.h"
#include "interpose/supervisor/credentials.h"
#include "interpose/supervisor/files/journalling.h"
#include "interpose/supervisor/files/name_lock.h"
#include "interpose/supervisor/files/spare.h"
#include "interpose/supervisor/net/binder.h"
#include "interpose/supervisor/procfs.h"
#include "interpose/supervisor/supervisor.h"
#include "policy/base/scoped.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

#define LEASE_POLL_MICROSECONDS 20000

bool change_may_continue(const struct call *call, const char *path)
{
    return supervisor_has(call, GATE_WRITE) &&
           (!path || (floor_allows(&call->supervisor->floor, path, RIGHT_WRITE) &&
                      !journalling_must_see(call, path)));
}

/* The verdict is the name's, so it applies to whatever has the name now, unless that is a link. */
static long create(const struct change *change)
{
    /* A FIFO must be opened without the journal's lock. As for a link, the caller resolves again.
     */
    struct stat named;
    if (!(change->flags & O_EXCL) &&
        fstatat(change->file->parent, change->file->name, &named, AT_SYMLINK_NOFOLLOW) == 0 &&
        S_ISFIFO(named.st_mode)) {
        errno = ELOOP;
        return -1;
    }
    struct open_how how = {(unsigned)change->flags, change->mode, RESOLVE_NO_SYMLINKS};
    return syscall(SYS_openat2, change->file->parent, change->file->name, &how, sizeof how);
}

static int remove_entry(const struct change *change)
{
    const struct resolved_path *file = change->file;
    struct stat named;
    if (!change->expected)
        return unlinkat(file->parent, file->name, change->flags);
    if (fstatat(file->parent, file->name, &named, AT_SYMLINK_NOFOLLOW) < 0)
        return -1;
    bool same =
        named.st_dev == change->expected->st_dev && named.st_ino == change->expected->st_ino;
    errno = ENOENT;
    return same ? unlinkat(file->parent, file->name, 0) : -1;
}

static long change_entry(const struct call *call, const struct change *change)
{
    const struct resolved_path *file = change->file, *to = change->to;
    switch (change->kind) {
    case CHANGE_CREATE:
        return or_errno(create(change));
    case CHANGE_MKDIR:
        return or_errno(mkdirat(file->parent, file->name, change->mode));
    case CHANGE_MKDIR_SPARE:
        return spares_move_into_place(&call->supervisor->floor, file, change->mode);
    case CHANGE_MKNOD:
        return or_errno(mknodat(file->parent, file->name, change->mode, 0));
    case CHANGE_SYMLINK:
        return or_errno(symlinkat(change->text, file->parent, file->name));
    case CHANGE_BIND:
        return binder_bind(call, change->fd, to->object, change->text, file);
    case CHANGE_UNLINK:
        return or_errno(remove_entry(change));
    default:
        return or_errno(renameat2(file->parent, file->name, to->parent, to->name, change->flags));
    }
}

static long open_for_writing(const struct call *call, const struct change *change)
{
    bool suspended = procfs_suspend_for(call, change->file->path);
    int fd = fd_reopen(change->file->object, change->flags, 0);
    credentials_resume(call, suspended);
    return fd;
}

static long change_object(const struct call *call, const struct change *change)
{
    int object = change->file->object;
    /* Following this link lands on the object itself, even if that is a symlink. */
    struct fd_path link = fd_proc_path(object);
    switch (change->kind) {
    case CHANGE_LINK:
        return or_errno(
            linkat(AT_FDCWD, link.text, change->to->parent, change->to->name, AT_SYMLINK_FOLLOW));
    case CHANGE_OPEN:
        return open_for_writing(call, change);
    case CHANGE_TRUNCATE:
        return or_errno(truncate(link.text, (off_t)change->size));
    case CHANGE_CHMOD:
        return or_errno(chmod(link.text, change->mode));
    case CHANGE_CHOWN:
        return or_errno(fchownat(object, "", change->user, change->group, AT_EMPTY_PATH));
    case CHANGE_TIMES:
        return or_errno(utimensat(object, "", change->value, AT_EMPTY_PATH));
    case CHANGE_SET_XATTR:
        return or_errno(
            setxattr(link.text, change->text, change->value, change->size, change->flags));
    case CHANGE_REMOVE_XATTR:
        return or_errno(removexattr(link.text, change->text));
    case CHANGE_IOCTL: {
        scoped_fd int fd = fd_reopen(object, O_RDONLY | O_NONBLOCK | O_CLOEXEC, 0);
        return fd < 0 ? fd : or_errno(ioctl(fd, (unsigned)change->flags, change->value));
    }
    default:
        return or_errno(
            syscall(__NR_file_setattr, AT_FDCWD, link.text, change->value, change->size, 0));
    }
}

/* A new regular file cannot redirect a path, and an open may block, so it takes no lock. */
static bool changes_names(enum change_kind kind)
{
    return kind > CHANGE_CREATE && kind <= CHANGE_LINK;
}

static enum journal_action action_of(const struct change *change)
{
    switch (change->kind) {
    case CHANGE_CREATE:
        return change->flags & O_EXCL ? ACTION_CREATE : ACTION_WRITE;
    case CHANGE_OPEN:
    case CHANGE_TRUNCATE:
        return ACTION_WRITE;
    case CHANGE_MKDIR_SPARE:
        return ACTION_CREATE_TREE;
    case CHANGE_UNLINK:
        return ACTION_REMOVE;
    case CHANGE_RENAME:
        return change->flags & RENAME_EXCHANGE ? ACTION_EXCHANGE : ACTION_RENAME;
    case CHANGE_LINK:
        return ACTION_LINK;
    default:
        return change->kind < CHANGE_UNLINK ? ACTION_CREATE : ACTION_METADATA;
    }
}

/* Whether it is an open that would wait for a lease on the file to be given up. */
static bool waits_for_lease(const struct change *change)
{
    return (change->kind == CHANGE_CREATE || change->kind == CHANGE_OPEN) &&
           !(change->flags & (O_EXCL | O_NONBLOCK));
}

/* Tells a lease's holder to give it up, but fails with EWOULDBLOCK in place of waiting. */
static long open_without_waiting(const struct call *call, const struct change *change)
{
    struct change hurried = *change;
    hurried.flags |= O_NONBLOCK;
    long fd =
        change->kind == CHANGE_CREATE ? or_errno(create(&hurried)) : change_object(call, &hurried);
    if (fd >= 0)
        fcntl((int)fd, F_SETFL, change->flags);
    return fd;
}

static long try_change(const struct call *call, const struct change *change)
{
    enum change_kind kind = change->kind;
    bool on_entry = kind <= CHANGE_RENAME;
    struct journalled journalled;
    long result = journalling_begin(call, &journalled, action_of(change), change->file, on_entry,
                                    kind == CHANGE_BIND ? NULL : change->to);
    if (result)
        return result;
    result = caller_impersonate(call, kind <= CHANGE_MKNOD || kind == CHANGE_BIND);
    if (!result && journalled.locked && waits_for_lease(change)) {
        result = open_without_waiting(call, change);
    } else if (!result) {
        if (changes_names(kind))
            name_lock_take(call, kind == CHANGE_BIND || change->expected);
        result = on_entry ? change_entry(call, change) : change_object(call, change);
        if (changes_names(kind))
            name_lock_release();
    }
    journalling_end(&journalled, result >= 0);
    return result;
}

/* A lease is waited for without the journal's lock, which its holder may need in order to finish.
 */
long change_make(const struct call *call, const struct change *change)
{
    long result;
    while ((result = try_change(call, change)) == -EWOULDBLOCK && waits_for_lease(change)) {
        call_begin_blocking(call);
        result = or_errno(usleep(LEASE_POLL_MICROSECONDS));
        call_end_blocking(call);
        if (result)
            break;
    }
    return result;
}
