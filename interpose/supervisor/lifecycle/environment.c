/* Adds the hooks and the proxy to the program's environment. */
#include "interpose/supervisor/lifecycle/environment.h"

#include "interpose/protocol.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PRELOAD "LD_PRELOAD="

static size_t length_of(const char *const *list)
{
    size_t count = 0;
    while (list && list[count])
        count++;
    return count;
}

static bool is_changed(const char *variable, const char *const *changes)
{
    size_t length = strcspn(variable, "=");
    for (; changes && *changes; changes++)
        if (strcspn(*changes, "=") == length && strncmp(*changes, variable, length) == 0)
            return true;
    return false;
}

/* The loader splits the list at spaces and colons, and expands dollar signs. */
static const char *preload_name(const struct sandbox *sandbox)
{
    struct request request = {.op = OP_READ, .path = sandbox->preload};
    bool usable = !strpbrk(sandbox->preload, " :$") &&
                  policy_decide(sandbox->policy, &request).verdict == VERDICT_ALLOW;
    return usable ? sandbox->preload : PRELOAD_ALIAS;
}

char **environment_make(const struct sandbox *sandbox, const char *const *changes)
{
    const char *const *given = (const char *const *)sandbox->envp;
    const char *theirs = "", *ours = sandbox->preload ? preload_name(sandbox) : NULL;
    size_t slots = length_of(given) + length_of(changes) + 2;
    for (size_t i = 0; given[i]; i++)
        if (strncmp(given[i], PRELOAD, strlen(PRELOAD)) == 0)
            theirs = given[i] + strlen(PRELOAD);
    size_t room = ours ? sizeof PRELOAD + strlen(theirs) + strlen(ours) + 1 : 0;
    const char **result = malloc(slots * sizeof *result + room), **next = result;
    if (!result)
        return NULL;

    for (; *given; given++)
        if (!is_changed(*given, changes) &&
            !(ours && strncmp(*given, PRELOAD, strlen(PRELOAD)) == 0))
            *next++ = *given;
    for (; changes && *changes; changes++)
        if (strchr(*changes, '='))
            *next++ = *changes;
    if (ours) {
        /* Last, so that the user's own libraries see each call first and pass it on. */
        char *variable = (char *)(result + slots);
        snprintf(variable, room, PRELOAD "%s%s%s", theirs, *theirs ? ":" : "", ours);
        *next++ = variable;
    }
    *next = NULL;
    return (char **)result;
}
