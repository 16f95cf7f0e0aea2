/* Lists the shared directories. */
#include "tools/project/area.h"

#include <stdlib.h>
#include <string.h>

/* Each list is closed under taking the parent. Every directory directly in / is shared too. */
static const char *const shared_in_home[] = {
    "/.cache",
    "/.config",
    "/.local",
    "/.local/bin",
    "/.local/lib",
    "/.local/share",
    "/.local/state",
    "/.var",
    "/.var/app",
    "/bin",
    "/Desktop",
    "/Documents",
    "/Downloads",
    "/Library",
    "/Library/Caches",
    "/Library/Application Support",
    "/Library/Logs",
    "/Library/Preferences",
    NULL,
};

static const char *const shared_in_system[] = {
    "/usr/bin",
    "/usr/sbin",
    "/usr/lib",
    "/usr/include",
    "/usr/share",
    "/usr/local",
    "/usr/local/bin",
    "/usr/local/etc",
    "/usr/local/lib",
    "/usr/local/include",
    "/usr/local/sbin",
    "/usr/local/share",
    "/var/cache",
    "/var/lib",
    "/var/log",
    "/var/spool",
    "/var/tmp",
    "/run/lock",
    "/run/user",
    "/private/etc",
    "/private/var",
    "/private/tmp",
    NULL,
};

static bool is_listed(const char *const *list, const char *path, size_t length)
{
    for (; *list; list++)
        if (strncmp(*list, path, length) == 0 && (*list)[length] == '\0')
            return true;
    return false;
}

static bool leads_to(const char *path, size_t length, const char *inner)
{
    return inner && strncmp(inner, path, length) == 0 &&
           (inner[length] == '/' || inner[length] == '\0');
}

/* Whether the path is directly in `parent`, which ends in a slash. */
static bool is_child(const char *path, size_t length, const char *parent)
{
    size_t skip = strlen(parent);
    return length >= skip && memcmp(path, parent, skip) == 0 &&
           !memchr(path + skip, '/', length - skip);
}

bool area_is_shared(const struct base_dirs *dirs, const char *path, size_t length)
{
    if (is_child(path, length, "/") || is_child(path, length, "/home/") ||
        is_child(path, length, "/Users/") || is_child(path, length, "/run/user/") ||
        leads_to(path, length, dirs->home) || leads_to(path, length, dirs->workspace))
        return true;
    size_t home = strcmp(dirs->home, "/") == 0 ? 0 : strlen(dirs->home);
    if (length > home && memcmp(path, dirs->home, home) == 0 &&
        is_listed(shared_in_home, path + home, length - home))
        return true;
    return is_listed(shared_in_system, path, length);
}

size_t area_length(const struct base_dirs *dirs, const char *path, bool is_directory)
{
    size_t parent = 1;
    for (const char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        parent = slash - path;
        if (!area_is_shared(dirs, path, parent))
            return parent;
    }
    return is_directory ? strlen(path) : parent;
}

bool area_holds_pid(const char *name, long long pid)
{
    for (const char *next = name; pid > 0 && *(next += strcspn(next, "0123456789"));) {
        char *end;
        if (strtoll(next, &end, 10) == pid)
            return true;
        next = end;
    }
    return false;
}
