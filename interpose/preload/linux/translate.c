/* Turns a hooked call into the system call that glibc would have made. */
#include "interpose/preload/linux/gate.h"

#include <fcntl.h>
#include <sys/stat.h>

#define CALL(name, ...) ((struct system_call){SYS_##name, {__VA_ARGS__}})

/* The calls that take no directory, which newer architectures lack. Number 0 if there is none. */
static struct system_call path_form(const struct act *act)
{
#ifdef SYS_unlink
    long path = (long)act->name.path;
    switch (act->action) {
    case ACTION_OPEN:
        return CALL(creat, path, act->mode);
    case ACTION_UNLINK:
        return act->flags ? CALL(rmdir, path) : CALL(unlink, path);
    case ACTION_RENAME:
        return CALL(rename, path, (long)act->to.path);
    case ACTION_LINK:
        return CALL(link, path, (long)act->to.path);
    case ACTION_SYMLINK:
        return CALL(symlink, (long)act->text, path);
    case ACTION_MKDIR:
        return CALL(mkdir, path, act->mode);
    case ACTION_CHMOD:
        return CALL(chmod, path, act->mode);
    case ACTION_CHOWN:
        return act->flags ? CALL(lchown, path, act->owner.user, act->owner.group)
                          : CALL(chown, path, act->owner.user, act->owner.group);
    default:
        break;
    }
#endif
    (void)act;
    return (struct system_call){0};
}

static struct system_call general_form(const struct act *act)
{
    long dirfd = act->name.dirfd, path = (long)act->name.path, flags = act->flags;
    bool by_descriptor = act->form == FORM_DESCRIPTOR;
    switch (act->action) {
    case ACTION_OPEN:
        return CALL(openat, dirfd, path, flags, act->mode);
    case ACTION_UNLINK:
        return CALL(unlinkat, dirfd, path, flags);
    case ACTION_RENAME:
        return (struct system_call){flags ? SYS_renameat2 : SYS_renameat,
                                    {dirfd, path, act->to.dirfd, (long)act->to.path, flags}};
    case ACTION_LINK:
        return CALL(linkat, dirfd, path, act->to.dirfd, (long)act->to.path, flags);
    case ACTION_SYMLINK:
        return CALL(symlinkat, (long)act->text, dirfd, path);
    case ACTION_MKDIR:
        return CALL(mkdirat, dirfd, path, act->mode);
    case ACTION_MKFIFO:
        return CALL(mknodat, dirfd, path, act->mode | S_IFIFO);
    case ACTION_CHMOD:
        return by_descriptor ? CALL(fchmod, dirfd, act->mode)
                             : CALL(fchmodat, dirfd, path, act->mode);
    case ACTION_CHOWN:
        return by_descriptor
                   ? CALL(fchown, dirfd, act->owner.user, act->owner.group)
                   : CALL(fchownat, dirfd, path, act->owner.user, act->owner.group, flags);
    case ACTION_TIMES:
        return CALL(utimensat, dirfd, path, (long)act->times, flags);
    case ACTION_TRUNCATE:
        return CALL(truncate, path, act->length);
    case ACTION_SET_XATTR:
        return (struct system_call){flags ? SYS_lsetxattr : SYS_setxattr,
                                    {path, (long)act->xattr.name, (long)act->xattr.value,
                                     (long)act->xattr.size, act->xattr.flags}};
    case ACTION_REMOVE_XATTR:
        return (struct system_call){flags ? SYS_lremovexattr : SYS_removexattr,
                                    {path, (long)act->xattr.name}};
    case ACTION_EXEC:
        return act->form == FORM_AT
                   ? CALL(execveat, dirfd, path, (long)act->exec.argv, (long)act->exec.envp, flags)
                   : CALL(execve, path, (long)act->exec.argv, (long)act->exec.envp);
    case ACTION_KILL:
        return CALL(kill, act->kill.pid, act->kill.signal);
    }
    __builtin_unreachable();
}

struct system_call translate_act(const struct act *act)
{
    struct system_call call = act->form == FORM_PATH ? path_form(act) : (struct system_call){0};
    return call.number ? call : general_form(act);
}
