/* Turns a hooked call into the system call that glibc would have made. */
#include "interpose/preload/linux/gate.h"

#include <fcntl.h>
#include <sys/stat.h>

#define CALL(name, ...) ((struct system_call){SYS_##name, {__VA_ARGS__}})

/* The calls that take no directory, which newer architectures lack. Number 0 if there is none. */
static struct system_call path_form(const struct hooked_call *hooked)
{
#ifdef SYS_unlink
    long path = (long)hooked->name.path;
    switch (hooked->action) {
    case ACTION_OPEN:
        return CALL(creat, path, hooked->mode);
    case ACTION_UNLINK:
        return hooked->flags ? CALL(rmdir, path) : CALL(unlink, path);
    case ACTION_RENAME:
        return CALL(rename, path, (long)hooked->to.path);
    case ACTION_LINK:
        return CALL(link, path, (long)hooked->to.path);
    case ACTION_SYMLINK:
        return CALL(symlink, (long)hooked->text, path);
    case ACTION_MKDIR:
        return CALL(mkdir, path, hooked->mode);
    case ACTION_CHMOD:
        return CALL(chmod, path, hooked->mode);
    case ACTION_CHOWN:
        return hooked->flags ? CALL(lchown, path, hooked->owner.user, hooked->owner.group)
                             : CALL(chown, path, hooked->owner.user, hooked->owner.group);
    default:
        break;
    }
#endif
    (void)hooked;
    return (struct system_call){0};
}

static struct system_call general_form(const struct hooked_call *hooked)
{
    long dirfd = hooked->name.dirfd, path = (long)hooked->name.path, flags = hooked->flags;
    bool by_descriptor = hooked->form == FORM_DESCRIPTOR;
    switch (hooked->action) {
    case ACTION_OPEN:
        return CALL(openat, dirfd, path, flags, hooked->mode);
    case ACTION_UNLINK:
        return CALL(unlinkat, dirfd, path, flags);
    case ACTION_RENAME:
        return (struct system_call){flags ? SYS_renameat2 : SYS_renameat,
                                    {dirfd, path, hooked->to.dirfd, (long)hooked->to.path, flags}};
    case ACTION_LINK:
        return CALL(linkat, dirfd, path, hooked->to.dirfd, (long)hooked->to.path, flags);
    case ACTION_SYMLINK:
        return CALL(symlinkat, (long)hooked->text, dirfd, path);
    case ACTION_MKDIR:
        return CALL(mkdirat, dirfd, path, hooked->mode);
    case ACTION_MKFIFO:
        return CALL(mknodat, dirfd, path, hooked->mode | S_IFIFO);
    case ACTION_CHMOD:
        return by_descriptor ? CALL(fchmod, dirfd, hooked->mode)
                             : CALL(fchmodat, dirfd, path, hooked->mode);
    case ACTION_CHOWN:
        return by_descriptor
                   ? CALL(fchown, dirfd, hooked->owner.user, hooked->owner.group)
                   : CALL(fchownat, dirfd, path, hooked->owner.user, hooked->owner.group, flags);
    case ACTION_TIMES:
        return CALL(utimensat, dirfd, path, (long)hooked->times, flags);
    case ACTION_TRUNCATE:
        return CALL(truncate, path, hooked->length);
    case ACTION_SET_XATTR:
        return (struct system_call){flags ? SYS_lsetxattr : SYS_setxattr,
                                    {path, (long)hooked->xattr.name, (long)hooked->xattr.value,
                                     (long)hooked->xattr.size, hooked->xattr.flags}};
    case ACTION_REMOVE_XATTR:
        return (struct system_call){flags ? SYS_lremovexattr : SYS_removexattr,
                                    {path, (long)hooked->xattr.name}};
    case ACTION_EXEC:
        return hooked->form == FORM_AT
                   ? CALL(execveat, dirfd, path, (long)hooked->exec.argv, (long)hooked->exec.envp,
                          flags)
                   : CALL(execve, path, (long)hooked->exec.argv, (long)hooked->exec.envp);
    case ACTION_KILL:
        return CALL(kill, hooked->kill.pid, hooked->kill.signal);
    }
    __builtin_unreachable();
}

struct system_call translate_to_syscall(const struct hooked_call *hooked)
{
    struct system_call call =
        hooked->form == FORM_PATH ? path_form(hooked) : (struct system_call){0};
    return call.number ? call : general_form(hooked);
}
