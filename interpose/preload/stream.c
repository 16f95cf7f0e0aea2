/* Hooks for fopen and freopen, whose own call to open no hook would see. */
#include "interpose/preload/hook.h"

#include <string.h>

/* The flags for a mode of fopen, or -1 if it is none. */
static int flags_of(const char *mode)
{
    int flags;
    if (*mode == 'r')
        flags = O_RDONLY;
    else if (*mode == 'w' || *mode == 'a')
        flags = O_WRONLY | O_CREAT | (*mode == 'w' ? O_TRUNC : O_APPEND);
    else
        return -1;
    while (*++mode && *mode != ',') {
        if (*mode == '+')
            flags = (flags & ~O_ACCMODE) | O_RDWR;
        flags |= (*mode == 'x' ? O_EXCL : 0) | (*mode == 'e' ? O_CLOEXEC : 0);
    }
    return flags;
}

/* Whether fdopen makes the same stream as fopen. It knows nothing of ",ccs=", for one, and glibc's
 * reads only the start of a mode. */
static bool suits_fdopen(const char *mode)
{
    size_t length = 1 + strspn(mode + 1, "+btxe");
    return !mode[length] && length <= 5;
}

static struct hooked_call describe(struct call_site site, const char *path, const char *mode)
{
    return (struct hooked_call){.site = site,
                                .action = ACTION_OPEN,
                                .form = FORM_AT,
                                .name = {AT_FDCWD, path},
                                .flags = flags_of(mode),
                                .mode = 0666,
                                .cancellable = true};
}

static FILE *open_stream(struct call_site site, __typeof__(fopen) *next, const char *path,
                         const char *mode)
{
    struct hooked_call hooked = describe(site, path, mode);
    if (hooked.flags < 0)
        return next(path, mode);
    if (sandbox_mode() != MODE_SUPERVISED || platform_has_own_filter() || !suits_fdopen(mode))
        return hook_result(hooked_call_check(&hooked)) < 0 ? NULL : next(path, mode);

    int fd = hook_result(hooked_call_perform(&hooked));
    if (fd < 0)
        return NULL;
    if ((hooked.flags & (O_APPEND | O_ACCMODE)) == (O_APPEND | O_WRONLY))
        lseek(fd, 0, SEEK_END); /* for ftell */
    FILE *stream = fdopen(fd, mode);
    if (!stream)
        close(fd);
    return stream;
}

/* Only libc can put another file under a stream, so the supervisor sees this open directly. */
static FILE *reopen_stream(struct call_site site, __typeof__(freopen) *next, const char *path,
                           const char *mode, FILE *stream)
{
    struct hooked_call hooked = describe(site, path, mode);
    int refusal = path && hooked.flags >= 0 ? hooked_call_check(&hooked) : 0;
    if (!refusal)
        return next(path, mode, stream);
    next("", mode, stream); /* a failed freopen closes the stream */
    errno = -refusal;
    return NULL;
}

FILE *hook_fopen(const char *path, const char *mode)
{
    return open_stream(CALL_SITE, NEXT(fopen), path, mode);
}

FILE *hook_freopen(const char *path, const char *mode, FILE *stream)
{
    return reopen_stream(CALL_SITE, NEXT(freopen), path, mode, stream);
}

#ifdef __linux__
/* The two are one function on a 64-bit system, and a new musl has only the plain name. */
FILE *hook_fopen64(const char *path, const char *mode)
{
    return open_stream(CALL_SITE, NEXT(fopen), path, mode);
}

FILE *hook_freopen64(const char *path, const char *mode, FILE *stream)
{
    return reopen_stream(CALL_SITE, NEXT(freopen), path, mode, stream);
}
#endif
