/* Puts the preload back into an environment that has lost it. */
#include "interpose/preload/preload.h"

#include "interpose/preload/hook.h"

#include <string.h>

/* The copy is on the caller's stack. Past this size the new program goes without hooks. */
enum { MAX_COPY_SIZE = 48 * 1024 };

#ifdef __APPLE__
#define SEPARATORS ":"
#else
#define SEPARATORS ": "
#endif

/* Of several lists, the loader takes the last. */
static const char *list_in(char *const *envp)
{
    const char *list = "";
    for (; envp && *envp; envp++)
        list = preload_entry_value(*envp, PRELOAD_VARIABLE) ?: list;
    return list;
}

static size_t count(char *const *envp)
{
    size_t total = 0;
    while (envp && envp[total])
        total++;
    return total;
}

static char *const *other_variables(void)
{
    return sandbox_mode() == MODE_BEST_EFFORT ? best_effort_variables() : NULL;
}

static bool is_intact(char *const *envp, const char *library)
{
    for (char *const *other = other_variables(); other && *other; other++) {
        const char *value = preload_variable(envp, *other);
        if (!value || strcmp(value, preload_entry_value(*other, *other)) != 0)
            return false;
    }
    const char *list = list_in(envp);
    const char *found = strstr(list, library);
    return found && !found[strlen(library)] && (found == list || strchr(SEPARATORS, found[-1]));
}

static size_t pointers_for(char *const *envp)
{
    return count(envp) + count(other_variables()) + 2;
}

size_t preload_room(char *const *envp)
{
    const char *library = sandbox_mode() == MODE_OUTSIDE ? NULL : platform_library();
    if (!library || is_intact(envp, library))
        return 0;
    size_t size = pointers_for(envp) * sizeof *envp +
                  sizeof PRELOAD_VARIABLE "=:" + strlen(list_in(envp)) + strlen(library);
    return size <= MAX_COPY_SIZE ? size : 0;
}

static void write_list(char *out, const char *list, const char *library)
{
    out = stpcpy(out, PRELOAD_VARIABLE "=");
    while (*(list += strspn(list, SEPARATORS))) {
        size_t length = strcspn(list, SEPARATORS);
        if (length != strlen(library) || memcmp(list, library, length) != 0) {
            memcpy(out, list, length);
            out += length;
            *out++ = ':';
        }
        list += length;
    }
    stpcpy(out, library);
}

char *const *preload_restore(char *const *envp, void *room)
{
    char *const *others = other_variables();
    char **copy = room, **end = copy;
    char *list = (char *)(copy + pointers_for(envp));
    write_list(list, list_in(envp), platform_library());
    for (; envp && *envp; envp++)
        if (!preload_entry_value(*envp, PRELOAD_VARIABLE) && !preload_variable(others, *envp))
            *end++ = *envp;
    while (others && *others)
        *end++ = *others++;
    *end++ = list;
    *end = NULL;
    return copy;
}
