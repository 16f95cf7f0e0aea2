/*
 * What a file of hooks needs. Each row of the table declares hook_NAME with the type of libc's
 * NAME.
 *
 * Hooks run in any thread, in signal handlers, after vfork and before constructors. They take no
 * lock, keep no descriptor, and use the heap or stdio only where the hooked function returns it.
 * The library is also loaded by musl and by old releases of glibc, so it may import only what all
 * of them have; `make test` checks that.
 */
#pragma once

#include "interpose/preload/hooked_call.h"

/* Programs do pass null pointers that glibc's headers rule out, so tests for them must survive. */
#ifdef __GLIBC__
#undef __nonnull
#define __nonnull(arguments)
#endif

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/xattr.h>
#include <unistd.h>
#include <utime.h>

/* Each gives HOOK_EXPORT(name), NEXT(name), which is the function that a hook stands in front of,
 * and PRELOAD_VARIABLE. */
#ifdef __APPLE__
#include "interpose/preload/darwin/binding.h"
#else
#include "interpose/preload/linux/binding.h"
#endif

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#define HOOK(name, family, signature) extern __typeof__(name) hook_##name HOOK_EXPORT(name);
#include "interpose/preload/table.def"
#undef HOOK
#pragma GCC diagnostic pop

/* For use in the body of hook_NAME itself. */
#define CALL_SITE ((struct call_site){&__func__[sizeof "hook_" - 1], __builtin_return_address(0)})

/* Turns a result or -errno into libc's -1 and errno. */
static inline int hook_result(long result)
{
    if (result >= 0)
        return (int)result;
    errno = (int)-result;
    return -1;
}

/* The whole body of most hooks: the arguments are the fields of a struct hooked_call. */
#define PERFORM(...) \
    hook_result(hooked_call_perform(&(struct hooked_call){.site = CALL_SITE, __VA_ARGS__}))
