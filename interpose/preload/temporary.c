/* Hooks for mkstemp and its kin, which compilers and editors call for every file. */
#include "interpose/preload/hook.h"

#include <string.h>

#define PLACEHOLDER "XXXXXX"
enum { PLACES = sizeof PLACEHOLDER - 1, ATTEMPTS = 62 * 62 * 62 };

static void fill(char *places)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
    uint64_t bits = platform_random();
    for (int i = 0; i < PLACES; i++, bits /= sizeof letters - 1)
        places[i] = letters[bits % (sizeof letters - 1)];
}

/* Where the placeholder stands in a template, or NULL. */
static char *find_places(char *template, int suffix)
{
    size_t length = strlen(template);
    if (suffix < 0 || length < PLACES + (size_t)suffix)
        return NULL;
    char *places = template + length - suffix - PLACES;
    return memcmp(places, PLACEHOLDER, PLACES) == 0 ? places : NULL;
}

static int make_unique(const struct act *act, char *places)
{
    long result = -EEXIST;
    for (int attempt = 0; attempt < ATTEMPTS && result == -EEXIST; attempt++) {
        fill(places);
        result = act_perform(act);
    }
    return hook_result(result);
}

/* Templates of other shapes are an error in one libc and fine in another. */
static bool is_left_to_libc(const char *places)
{
    return !places || act_setting() == SETTING_OUTSIDE || platform_is_filtered();
}

static int make_file(struct call_site origin, char *template, int suffix, int flags)
{
    struct act act = {.origin = origin,
                      .action = ACTION_OPEN,
                      .form = FORM_AT,
                      .name = {AT_FDCWD, template},
                      .flags = (flags & ~O_ACCMODE) | O_RDWR | O_CREAT | O_EXCL,
                      .mode = 0600};
    char *places = find_places(template, suffix);
    if (is_left_to_libc(places))
        return hook_result(act_vet(&act)) < 0 ? -1 : NEXT(mkostemps)(template, suffix, flags);
    return make_unique(&act, places);
}

char *hook_mkdtemp(char *template)
{
    struct act act = {
        .origin = ORIGIN, .action = ACTION_MKDIR, .name = {AT_FDCWD, template}, .mode = 0700};
    char *places = find_places(template, 0);
    if (is_left_to_libc(places))
        return hook_result(act_vet(&act)) < 0 ? NULL : NEXT(mkdtemp)(template);
    return make_unique(&act, places) < 0 ? NULL : template;
}

#define DEFINE_MKSTEMP(function, suffix, flags, ...)       \
    int hook_##function(__VA_ARGS__)                       \
    {                                                      \
        return make_file(ORIGIN, template, suffix, flags); \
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
