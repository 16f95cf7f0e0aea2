/* Carries out a hooked call on macOS, where the only way to the kernel is libSystem. */
#include "interpose/backends/darwin/carry.h"
#include "interpose/preload/hook.h"
#include "interpose/preload/preload.h"

#define CARRY(launch, envp)                                             \
    do {                                                                \
        const char *list = preload_variable(envp, PRELOAD_VARIABLE);    \
        size_t size = carry_room((launch).argv, list);                  \
        if (size)                                                       \
            carry_past_system(&(launch), list, __builtin_alloca(size)); \
    } while (0)

bool platform_is_supervised(void)
{
    return false;
}

bool platform_is_filtered(void)
{
    return false;
}

uint64_t platform_random(void)
{
    uint64_t bits;
    arc4random_buf(&bits, sizeof bits);
    return bits;
}

int binding_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
                  const posix_spawnattr_t *attributes, char *const argv[], char *const envp[])
{
    struct launch launch = {path, argv};
    CARRY(launch, envp);
    return posix_spawn(pid, launch.path, actions, attributes, launch.argv, envp);
}

static int execute(const struct act *act)
{
    struct launch launch = {act->name.path, act->exec.argv};
    CARRY(launch, act->exec.envp);
    return execve(launch.path, launch.argv, act->exec.envp);
}

static int call(const struct act *act)
{
    int dirfd = act->name.dirfd;
    const char *path = act->name.path;
    bool by_descriptor = act->form == FORM_DESCRIPTOR;
    switch (act->action) {
    case ACTION_OPEN:
        return openat(dirfd, path, act->flags, act->mode);
    case ACTION_UNLINK:
        return unlinkat(dirfd, path, act->flags);
    case ACTION_RENAME:
        return renameat(dirfd, path, act->to.dirfd, act->to.path);
    case ACTION_LINK: /* link follows a symlink here, and linkat does not */
        return act->form == FORM_PATH
                   ? link(path, act->to.path)
                   : linkat(dirfd, path, act->to.dirfd, act->to.path, act->flags);
    case ACTION_SYMLINK:
        return symlinkat(act->text, dirfd, path);
    case ACTION_MKDIR:
        return mkdirat(dirfd, path, act->mode);
    case ACTION_MKFIFO:
        return mkfifo(path, act->mode);
    case ACTION_CHMOD:
        return by_descriptor ? fchmod(dirfd, act->mode)
                             : fchmodat(dirfd, path, act->mode, act->flags);
    case ACTION_CHOWN:
        return by_descriptor ? fchown(dirfd, act->owner.user, act->owner.group)
                             : fchownat(dirfd, path, act->owner.user, act->owner.group, act->flags);
    case ACTION_TIMES:
        return utimensat(dirfd, path, act->times, act->flags);
    case ACTION_TRUNCATE:
        return truncate(path, act->length);
    case ACTION_EXEC:
        return execute(act);
    case ACTION_KILL:
        return kill(act->kill.pid, act->kill.signal);
    default:
        errno = ENOSYS;
        return -1;
    }
}

long platform_perform(const struct act *act)
{
    int saved = errno;
    long result = call(act);
    if (result < 0)
        result = -errno;
    errno = saved;
    return result;
}
