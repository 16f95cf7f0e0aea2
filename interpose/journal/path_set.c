/* A set of paths, in libc's binary tree. */
#include "interpose/journal/path_set.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#define NODE_BYTES 64

static int compare(const void *left, const void *right)
{
    return strcmp(left, right);
}

bool path_set_has(const struct path_set *set, const char *path)
{
    return tfind(path, &set->tree, compare);
}

bool path_set_add(struct path_set *set, const char *path)
{
    char *copy = strdup(path);
    char **found = copy ? tsearch(copy, &set->tree, compare) : NULL;
    if (found && *found == copy)
        set->bytes += NODE_BYTES + strlen(path);
    else
        free(copy);
    return found;
}

void path_set_remove(struct path_set *set, const char *path)
{
    char **found = tfind(path, &set->tree, compare);
    if (!found)
        return;
    char *copy = *found;
    tdelete(path, &set->tree, compare);
    set->bytes -= NODE_BYTES + strlen(copy);
    free(copy);
}

void path_set_clear(struct path_set *set)
{
    while (set->tree)
        path_set_remove(set, *(char **)set->tree);
}
