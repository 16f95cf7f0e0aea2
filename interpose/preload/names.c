/* Hooks for the functions that make, move and remove names. */
#include "interpose/preload/hook.h"

int hook_unlink(const char *path)
{
    return PERFORM(.action = ACTION_UNLINK, .name = {AT_FDCWD, path});
}

int hook_unlinkat(int dirfd, const char *path, int flags)
{
    return PERFORM(.action = ACTION_UNLINK, .form = FORM_AT, .name = {dirfd, path}, .flags = flags);
}

int hook_rmdir(const char *path)
{
    return PERFORM(.action = ACTION_UNLINK, .name = {AT_FDCWD, path}, .flags = AT_REMOVEDIR);
}

/* POSIX has unlink say EPERM of a directory, and Linux says EISDIR. */
static bool was_directory(long result, const char *path)
{
#ifdef __linux__
    (void)path;
    return result == -EISDIR;
#else
    struct stat status;
    return result == -EPERM && lstat(path, &status) == 0 && S_ISDIR(status.st_mode);
#endif
}

int hook_remove(const char *path)
{
    struct hooked_call hooked = {
        .site = CALL_SITE, .action = ACTION_UNLINK, .name = {AT_FDCWD, path}};
    long result = hooked_call_perform(&hooked);
    hooked.flags = AT_REMOVEDIR;
    return hook_result(was_directory(result, path) ? hooked_call_perform(&hooked) : result);
}

int hook_rename(const char *from, const char *to)
{
    return PERFORM(.action = ACTION_RENAME, .name = {AT_FDCWD, from}, .to = {AT_FDCWD, to});
}

int hook_renameat(int from_dirfd, const char *from, int to_dirfd, const char *to)
{
    return PERFORM(.action = ACTION_RENAME, .form = FORM_AT, .name = {from_dirfd, from},
                   .to = {to_dirfd, to});
}

int hook_link(const char *from, const char *to)
{
    return PERFORM(.action = ACTION_LINK, .name = {AT_FDCWD, from}, .to = {AT_FDCWD, to});
}

int hook_linkat(int from_dirfd, const char *from, int to_dirfd, const char *to, int flags)
{
    return PERFORM(.action = ACTION_LINK, .form = FORM_AT, .name = {from_dirfd, from},
                   .to = {to_dirfd, to}, .flags = flags);
}

int hook_symlink(const char *text, const char *path)
{
    return PERFORM(.action = ACTION_SYMLINK, .name = {AT_FDCWD, path}, .text = text);
}

int hook_symlinkat(const char *text, int dirfd, const char *path)
{
    return PERFORM(.action = ACTION_SYMLINK, .form = FORM_AT, .name = {dirfd, path}, .text = text);
}

int hook_mkdir(const char *path, mode_t mode)
{
    return PERFORM(.action = ACTION_MKDIR, .name = {AT_FDCWD, path}, .mode = mode);
}

int hook_mkdirat(int dirfd, const char *path, mode_t mode)
{
    return PERFORM(.action = ACTION_MKDIR, .form = FORM_AT, .name = {dirfd, path}, .mode = mode);
}

int hook_mkfifo(const char *path, mode_t mode)
{
    return PERFORM(.action = ACTION_MKFIFO, .name = {AT_FDCWD, path}, .mode = mode);
}

#ifdef __linux__
int hook_renameat2(int from_dirfd, const char *from, int to_dirfd, const char *to, unsigned flags)
{
    return PERFORM(.action = ACTION_RENAME, .form = FORM_AT, .name = {from_dirfd, from},
                   .to = {to_dirfd, to}, .flags = (int)flags);
}

int hook_mkfifoat(int dirfd, const char *path, mode_t mode)
{
    return PERFORM(.action = ACTION_MKFIFO, .form = FORM_AT, .name = {dirfd, path}, .mode = mode);
}
#endif
