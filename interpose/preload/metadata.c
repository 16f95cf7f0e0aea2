/* Hooks for modes, owners, times, sizes and extended attributes. No gate takes these. */
#include "interpose/preload/hook.h"

int hook_chmod(const char *path, mode_t mode)
{
    return PERFORM(.action = ACTION_CHMOD, .name = {AT_FDCWD, path}, .mode = mode);
}

int hook_fchmod(int fd, mode_t mode)
{
    return PERFORM(.action = ACTION_CHMOD, .form = FORM_DESCRIPTOR, .name = {fd, NULL},
                   .mode = mode);
}

int hook_fchmodat(int dirfd, const char *path, mode_t mode, int flags)
{
    struct hooked_call hooked = {.site = CALL_SITE,
                                 .action = ACTION_CHMOD,
                                 .form = FORM_AT,
                                 .name = {dirfd, path},
                                 .flags = flags,
                                 .mode = mode};
    if (!flags)
        return hook_result(hooked_call_perform(&hooked));
    /* Most kernels take no flags here, and each libc makes up for that in its own way. */
    return hook_result(hooked_call_check(&hooked)) < 0 ? -1
                                                       : NEXT(fchmodat)(dirfd, path, mode, flags);
}

int hook_chown(const char *path, uid_t user, gid_t group)
{
    return PERFORM(.action = ACTION_CHOWN, .name = {AT_FDCWD, path}, .owner = {user, group});
}

int hook_lchown(const char *path, uid_t user, gid_t group)
{
    return PERFORM(.action = ACTION_CHOWN, .name = {AT_FDCWD, path}, .owner = {user, group},
                   .flags = AT_SYMLINK_NOFOLLOW);
}

int hook_fchown(int fd, uid_t user, gid_t group)
{
    return PERFORM(.action = ACTION_CHOWN, .form = FORM_DESCRIPTOR, .name = {fd, NULL},
                   .owner = {user, group});
}

int hook_fchownat(int dirfd, const char *path, uid_t user, gid_t group, int flags)
{
    return PERFORM(.action = ACTION_CHOWN, .form = FORM_AT, .name = {dirfd, path},
                   .owner = {user, group}, .flags = flags);
}

int hook_utime(const char *path, const struct utimbuf *given)
{
    struct timespec times[2] = {{given ? given->actime : 0, 0}, {given ? given->modtime : 0, 0}};
    return PERFORM(.action = ACTION_TIMES, .name = {AT_FDCWD, path}, .times = given ? times : NULL);
}

static int set_microseconds(struct call_site site, const char *path, const struct timeval *given,
                            int flags)
{
    struct timespec times[2];
    for (int i = 0; given && i < 2; i++) {
        if (given[i].tv_usec < 0 || given[i].tv_usec >= 1000000)
            return hook_result(-EINVAL);
        times[i] = (struct timespec){given[i].tv_sec, given[i].tv_usec * 1000};
    }
    return hook_result(hooked_call_perform(&(struct hooked_call){.site = site,
                                                                 .action = ACTION_TIMES,
                                                                 .name = {AT_FDCWD, path},
                                                                 .flags = flags,
                                                                 .times = given ? times : NULL}));
}

int hook_utimes(const char *path, const struct timeval times[2])
{
    return set_microseconds(CALL_SITE, path, times, 0);
}

int hook_lutimes(const char *path, const struct timeval times[2])
{
    return set_microseconds(CALL_SITE, path, times, AT_SYMLINK_NOFOLLOW);
}

int hook_utimensat(int dirfd, const char *path, const struct timespec times[2], int flags)
{
    if (!path) /* an error in glibc, and the descriptor itself in musl */
        return NEXT(utimensat)(dirfd, path, times, flags);
    return PERFORM(.action = ACTION_TIMES, .form = FORM_AT, .name = {dirfd, path}, .times = times,
                   .flags = flags);
}

int hook_truncate(const char *path, off_t length)
{
    return PERFORM(.action = ACTION_TRUNCATE, .name = {AT_FDCWD, path}, .length = length);
}

#ifdef __linux__
int hook_truncate64(const char *path, off64_t length)
{
    return PERFORM(.action = ACTION_TRUNCATE, .name = {AT_FDCWD, path}, .length = length);
}

int hook_setxattr(const char *path, const char *name, const void *value, size_t size, int flags)
{
    return PERFORM(.action = ACTION_SET_XATTR, .name = {AT_FDCWD, path},
                   .xattr = {name, value, size, flags});
}

int hook_lsetxattr(const char *path, const char *name, const void *value, size_t size, int flags)
{
    return PERFORM(.action = ACTION_SET_XATTR, .name = {AT_FDCWD, path},
                   .xattr = {name, value, size, flags}, .flags = AT_SYMLINK_NOFOLLOW);
}

int hook_removexattr(const char *path, const char *name)
{
    return PERFORM(.action = ACTION_REMOVE_XATTR, .name = {AT_FDCWD, path}, .xattr.name = name);
}

int hook_lremovexattr(const char *path, const char *name)
{
    return PERFORM(.action = ACTION_REMOVE_XATTR, .name = {AT_FDCWD, path}, .xattr.name = name,
                   .flags = AT_SYMLINK_NOFOLLOW);
}
#endif
