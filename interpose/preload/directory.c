/* Hooks for the functions that list a directory. */
#include "interpose/preload/hook.h"

#include <string.h>

typedef int entry_filter(const struct dirent *);
typedef int entry_order(const struct dirent **, const struct dirent **);

struct listing {
    struct dirent **entries;
    size_t count, room;
};

static struct hooked_call describe(struct call_site site, const char *path)
{
    return (struct hooked_call){.site = site,
                                .action = ACTION_OPEN,
                                .form = FORM_AT,
                                .name = {AT_FDCWD, path},
                                .flags = O_RDONLY | O_NONBLOCK | O_DIRECTORY | O_CLOEXEC};
}

/* Only the gate makes it worth opening in libc's place, and fdopendir needs fcntl. */
static bool is_left_to_libc(void)
{
    return sandbox_mode() != MODE_SUPERVISED || platform_has_own_filter();
}

static DIR *open_directory(const struct hooked_call *hooked)
{
    int fd = hook_result(hooked_call_perform(hooked));
    if (fd < 0)
        return NULL;
    DIR *directory = fdopendir(fd);
    if (!directory)
        close(fd);
    return directory;
}

DIR *hook_opendir(const char *path)
{
    struct hooked_call hooked = describe(CALL_SITE, path);
    if (is_left_to_libc())
        return hook_result(hooked_call_check(&hooked)) < 0 ? NULL : NEXT(opendir)(path);
    return open_directory(&hooked);
}

static int append(struct listing *listing, const struct dirent *entry)
{
    if (listing->count == listing->room) {
        listing->room = 2 * listing->room + 16;
        struct dirent **larger = realloc(listing->entries, listing->room * sizeof *larger);
        if (!larger)
            return -ENOMEM;
        listing->entries = larger;
    }
    struct dirent *copy = malloc(entry->d_reclen);
    if (!copy)
        return -ENOMEM;
    listing->entries[listing->count++] = memcpy(copy, entry, entry->d_reclen);
    return 0;
}

static int collect(DIR *directory, entry_filter *wanted, struct listing *listing)
{
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(directory);
        if (!entry)
            return -errno;
        if ((!wanted || wanted(entry)) && append(listing, entry) < 0)
            return -ENOMEM;
    }
}

static int scan(struct call_site site, const char *path, struct dirent ***entries,
                entry_filter *wanted, entry_order *order)
{
    struct hooked_call hooked = describe(site, path);
    if (is_left_to_libc())
        return hook_result(hooked_call_check(&hooked)) < 0
                   ? -1
                   : NEXT(scandir)(path, entries, wanted, order);

    int saved = errno;
    DIR *directory = open_directory(&hooked);
    if (!directory)
        return -1;
    struct listing listing = {0};
    int error = collect(directory, wanted, &listing);
    closedir(directory);
    if (error) {
        while (listing.count)
            free(listing.entries[--listing.count]);
        free(listing.entries);
        return hook_result(error);
    }
    if (order && listing.count)
        qsort(listing.entries, listing.count, sizeof *listing.entries,
              (int (*)(const void *, const void *))order);
    *entries = listing.entries;
    errno = saved;
    return (int)listing.count;
}

int hook_scandir(const char *path, struct dirent ***entries, entry_filter *wanted,
                 entry_order *order)
{
    return scan(CALL_SITE, path, entries, wanted, order);
}

#ifdef __linux__
_Static_assert(sizeof(struct dirent) == sizeof(struct dirent64), "a 64-bit system");

int hook_scandir64(const char *path, struct dirent64 ***entries,
                   int (*wanted)(const struct dirent64 *),
                   int (*order)(const struct dirent64 **, const struct dirent64 **))
{
    return scan(CALL_SITE, path, (struct dirent ***)entries, (entry_filter *)wanted,
                (entry_order *)order);
}
#endif
