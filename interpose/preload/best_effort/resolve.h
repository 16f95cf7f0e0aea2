/* Finds where a path leads, as the kernel will. Safe in a signal handler and after vfork. */
#pragma once

#include "interpose/preload/hooked_call.h"
#include "policy/match/policy.h"

#include <limits.h>
#include <string.h>

struct resolved_path {
    /* What is asked. */
    struct call_site site;
    enum op op; /* for the symlinks on the way, which a rule may name */
    bool follows;

    /* What is found. */
    char path[PATH_MAX];
    bool exists;
    int descriptor; /* the last of the process's own that the path led through, or -1 */
};

/* Returns 0, -EACCES for a denied symlink, or another -errno where there is no file to check: the
 * call will fail by itself, or it names something such as a pipe. A NULL path is the descriptor. */
int resolved_path_find(struct resolved_path *resolved, struct path_at name);

/* The number in "/12", or -1 for anything else or NULL. */
static inline int resolved_path_number(const char *rest)
{
    size_t digits = rest && *rest ? strspn(rest + 1, "0123456789") : 0;
    if (digits == 0 || digits > 9 || rest[1 + digits])
        return -1;
    int number = 0;
    while (*++rest)
        number = 10 * number + (*rest - '0');
    return number;
}

/* What each platform provides. */

/* The path of an open file. Returns 0, or -ENOENT if it has none. */
int resolved_path_name_descriptor(int fd, char path[PATH_MAX]);

/* The descriptor of this process that a path stands for, or -1. */
int resolved_path_descriptor_at(const char *path);

/* Spells the part of a resolved path that exists as the file system does. */
void resolved_path_respell(struct resolved_path *resolved);
