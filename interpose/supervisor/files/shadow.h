/*
 * Shadow files: memfds that a program is given in place of a protected file, so that what it wrote
 * can be judged afterwards. Nothing written to one reaches the disk by itself. Thread-safe.
 */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <sys/types.h>

struct shadow {
    char path[PATH_MAX];
    pid_t writer;
    int fd; /* or -1, for a file that the writer believes it has deleted */
    bool is_lock;
    struct stat original; /* of the protected file when the shadow was made; or zero */
};

/* Keeps a copy, with a duplicate of its descriptor, in place of the writer's earlier one for that
 * path. False if there is no room. */
bool shadow_add(const struct shadow *shadow);

/* Each returns false if there is none. Otherwise the caller closes `found->fd`. The first leaves
 * the shadow in the table; the second removes one whose writer has exited, or with `any`, any. */
bool shadow_find(const char *path, pid_t writer, struct shadow *found);
bool shadow_take_finished(bool any, struct shadow *found);

void shadow_remove(const char *path, pid_t writer);

/* Whether two descriptors, which may be O_PATH ones, are of regular files with the same bytes. */
bool shadow_same_content(int one, int other);
