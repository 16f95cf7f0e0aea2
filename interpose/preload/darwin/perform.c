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

bool platform_has_own_filter(void)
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

static int execute(const struct hooked_call *hooked)
{
    struct launch launch = {hooked->name.path, hooked->exec.argv};
    CARRY(launch, hooked->exec.envp);
    return execve(launch.path, launch.argv, hooked->exec.envp);
}

static int call(const struct hooked_call *hooked)
{
    int dirfd = hooked->name.dirfd;
    const char *path = hooked->name.path;
    bool by_descriptor = hooked->form == FORM_DESCRIPTOR;
    switch (hooked->action) {
    case ACTION_OPEN:
        return openat(dirfd, path, hooked->flags, hooked->mode);
    case ACTION_UNLINK:
        return unlinkat(dirfd, path, hooked->flags);
    case ACTION_RENAME:
        return renameat(dirfd, path, hooked->to.dirfd, hooked->to.path);
    case ACTION_LINK: /* link follows a symlink here, and linkat does not */
        return hooked->form == FORM_PATH
                   ? link(path, hooked->to.path)
                   : linkat(dirfd, path, hooked->to.dirfd, hooked->to.path, hooked->flags);
    case ACTION_SYMLINK:
        return symlinkat(hooked->text, dirfd, path);
    case ACTION_MKDIR:
        return mkdirat(dirfd, path, hooked->mode);
    case ACTION_MKFIFO:
        return mkfifo(path, hooked->mode);
    case ACTION_CHMOD:
        return by_descriptor ? fchmod(dirfd, hooked->mode)
                             : fchmodat(dirfd, path, hooked->mode, hooked->flags);
    case ACTION_CHOWN:
        return by_descriptor
                   ? fchown(dirfd, hooked->owner.user, hooked->owner.group)
                   : fchownat(dirfd, path, hooked->owner.user, hooked->owner.group, hooked->flags);
    case ACTION_TIMES:
        return utimensat(dirfd, path, hooked->times, hooked->flags);
    case ACTION_TRUNCATE:
        return truncate(path, hooked->length);
    case ACTION_EXEC:
        return execute(hooked);
    case ACTION_KILL:
        return kill(hooked->kill.pid, hooked->kill.signal);
    default:
        errno = ENOSYS;
        return -1;
    }
}

long platform_perform(const struct hooked_call *hooked)
{
    int saved = errno;
    long result = call(hooked);
    if (result < 0)
        result = -errno;
    errno = saved;
    return result;
}
