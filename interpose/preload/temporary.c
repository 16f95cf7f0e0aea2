/* Hooks for mkstemp and related functions, which compilers and editors call for every file. */
#include "interpose/preload/hook.h"

#include <string.h>

#define PLACEHOLDER "XXXXXX"
enum { X_COUNT = sizeof PLACEHOLDER - 1, ATTEMPTS = 62 * 62 * 62 };

static void fill(char *xs)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
    uint64_t bits = platform_random();
    for (int i = 0; i < X_COUNT; i++, bits /= sizeof letters - 1)
        xs[i] = letters[bits % (sizeof letters - 1)];
}

/* Where the placeholder stands in a template, or NULL. */
static char *find_placeholder(char *template, int suffix)
{
    size_t length = strlen(template);
    if (suffix < 0 || length < X_COUNT + (size_t)suffix)
        return NULL;
    char *xs = template + length - suffix - X_COUNT;
    return memcmp(xs, PLACEHOLDER, X_COUNT) == 0 ? xs : NULL;
}

static int make_unique(const struct hooked_call *hooked, char *xs)
{
    long result = -EEXIST;
    for (int attempt = 0; attempt < ATTEMPTS && result == -EEXIST; attempt++) {
        fill(xs);
        result = hooked_call_perform(hooked);
    }
    return hook_result(result);
}

/* Templates of other shapes are an error in one libc and fine in another. */
static bool is_left_to_libc(const char *xs)
{
    return !xs || sandbox_mode() == MODE_OUTSIDE || platform_has_own_filter();
}

static int make_file(struct call_site site, char *template, int suffix, int flags)
{
    struct hooked_call hooked = {.site = site,
                                 .action = ACTION_OPEN,
                                 .form = FORM_AT,
                                 .name = {AT_FDCWD, template},
                                 .flags = (flags & ~O_ACCMODE) | O_RDWR | O_CREAT | O_EXCL,
                                 .mode = 0600};
    char *xs = find_placeholder(template, suffix);
    if (is_left_to_libc(xs))
        return hook_result(hooked_call_check(&hooked)) < 0
                   ? -1
                   : NEXT(mkostemps)(template, suffix, flags);
    return make_unique(&hooked, xs);
}

char *hook_mkdtemp(char *template)
{
    struct hooked_call hooked = {
        .site = CALL_SITE, .action = ACTION_MKDIR, .name = {AT_FDCWD, template}, .mode = 0700};
    char *xs = find_placeholder(template, 0);
    if (is_left_to_libc(xs))
        return hook_result(hooked_call_check(&hooked)) < 0 ? NULL : NEXT(mkdtemp)(template);
    return make_unique(&hooked, xs) < 0 ? NULL : template;
}

#define DEFINE_MKSTEMP(function, suffix, flags, ...)          \
    int hook_##function(__VA_ARGS__)                          \
    {                                                         \
        return make_file(CALL_SITE, template, suffix, flags); \
    }

DEFINE_MKSTEMP(mkstemp, 0, 0, char *template)
DEFINE_MKSTEMP(mkostemp, 0, flags, char *template, int flags)
DEFINE_MKSTEMP(mkstemps, suffix, 0, char *template, int suffix)
DEFINE_MKSTEMP(mkostemps, suffix, flags, char *template, int suffix, int flags)

#ifdef __linux__
DEFINE_MKSTEMP(mkstemp64, 0, 0, char *template)
DEFINE_MKSTEMP(mkostemp64, 0, flags, char *template, int flags)
DEFINE_MKSTEMP(mkstemps64, suffix, 0, char *template, int suffix)
DEFINE_MKSTEMP(mkostemps64, suffix, flags, char *template, int suffix, int flags)
#endif
