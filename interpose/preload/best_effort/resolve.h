/* Finds where a path leads, as the kernel will. Safe in a signal handler and after vfork. */
#pragma once

#include "interpose/preload/act.h"
#include "policy/match/policy.h"

#include <limits.h>

struct resolved_path {
    /* What is asked. */
    struct call_site origin;
    enum op op; /* for the symlinks on the way, which a rule may name */
    bool follows;

    /* What is found. */
    char path[PATH_MAX];
    bool exists;
    int descriptor; /* the last of the process's own that the path led through, or -1 */
};

/* Returns 0, -EACCES for a denied symlink, or another -errno where there is no file to judge: the
 * call will fail by itself, or it names something such as a pipe. A NULL path is the descriptor. */
int resolved_path_find(struct resolved_path *resolved, struct name name);

/* The number in "/12", or -1 for anything else or NULL. */
int resolved_path_number(const char *rest);

/* What each platform provides. */

/* The path of an open file. Returns 0, or -ENOENT if it has none. */
int resolved_path_name_descriptor(int fd, char path[PATH_MAX]);

/* The descriptor of this process that a path stands for, or -1. */
int resolved_path_descriptor_at(const char *path);

/* Spells the part of a resolved path that exists as the file system does. */
void resolved_path_respell(struct resolved_path *resolved);
