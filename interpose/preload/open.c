/* Hooks for open and its twins. */
#include "interpose/preload/hook.h"

#include <stdarg.h>

static bool needs_mode(int flags)
{
#ifdef O_TMPFILE
    if ((flags & O_TMPFILE) == O_TMPFILE)
        return true;
#endif
    return flags & O_CREAT;
}

#define OPEN(dirfd, permissions)                                                           \
    PERFORM(.action = ACTION_OPEN, .form = FORM_AT, .name = {dirfd, path}, .flags = flags, \
            .mode = (permissions), .cancellable = true)

#define DEFINE_OPEN(function, dirfd, ...)                        \
    int hook_##function(__VA_ARGS__, int flags, ...)             \
    {                                                            \
        va_list rest;                                            \
        va_start(rest, flags);                                   \
        mode_t mode = needs_mode(flags) ? va_arg(rest, int) : 0; \
        va_end(rest);                                            \
        return OPEN(dirfd, mode);                                \
    }

#define DEFINE_CREAT(function)                                                        \
    int hook_##function(const char *path, mode_t mode)                                \
    {                                                                                 \
        return PERFORM(.action = ACTION_OPEN, .name = {AT_FDCWD, path}, .mode = mode, \
                       .flags = O_WRONLY | O_CREAT | O_TRUNC, .cancellable = true);   \
    }

DEFINE_OPEN(open, AT_FDCWD, const char *path)
DEFINE_OPEN(openat, dirfd, int dirfd, const char *path)
DEFINE_CREAT(creat)

#ifdef __linux__
DEFINE_OPEN(open64, AT_FDCWD, const char *path)
DEFINE_OPEN(__open, AT_FDCWD, const char *path)
DEFINE_OPEN(__open64, AT_FDCWD, const char *path)
DEFINE_OPEN(openat64, dirfd, int dirfd, const char *path)
DEFINE_CREAT(creat64)

/* A fortified call that lacks its mode goes to libc, which ends the program in its own words. */
#define DEFINE_FORTIFIED_OPEN(function)                                             \
    int hook_##function(const char *path, int flags)                                \
    {                                                                               \
        return needs_mode(flags) ? NEXT(function)(path, flags) : OPEN(AT_FDCWD, 0); \
    }

#define DEFINE_FORTIFIED_OPENAT(function)                                               \
    int hook_##function(int dirfd, const char *path, int flags)                         \
    {                                                                                   \
        return needs_mode(flags) ? NEXT(function)(dirfd, path, flags) : OPEN(dirfd, 0); \
    }

DEFINE_FORTIFIED_OPEN(__open_2)
DEFINE_FORTIFIED_OPEN(__open64_2)
DEFINE_FORTIFIED_OPENAT(__openat_2)
DEFINE_FORTIFIED_OPENAT(__openat64_2)
#endif
