/*
 * Looks at paths for the code that builds a policy. An earlier sandboxed command may have changed
 * what lies on them, so a failure is never taken for absence, and every symlink is reported.
 */
#pragma once

#include "policy/base/problem.h"
#include "policy/base/text.h"

#include <limits.h>
#include <sys/stat.h>

/* Cuts the last component off an absolute path, in place. False for "/". */
bool path_go_up(char *path);

/* Whether `error`, a -errno, says that there is no such file. */
bool path_is_absent(int error);

/* Describes the failure of a call on an absolute path: the file, the cause and the command that
 * mends it. Returns `error`, a -errno. */
int path_refuse(const char *path, int error, struct problem *problem);

/* path_refuse, but 0 if `error` is 0, if the file is absent, or if it lies in another user's
 * directory that this user cannot enter: a command can neither cause nor undo that. */
int path_check(const char *path, int error, struct problem *problem);

/* lstat, judged by path_check. For a file that is absent, st_mode is 0. */
int path_lstat(const char *path, struct stat *info, struct problem *problem);

/* A path part-way through being resolved. It points into itself, so it cannot be copied. */
struct path_walk {
    struct text path;      /* resolved so far; "" for the root, until the walk has ended */
    const char *rest;      /* still to be resolved: "" or "/..." */
    char target[PATH_MAX]; /* of the symlink at `path`; "" elsewhere */
    unsigned links;        /* followed so far */
    int error;             /* the first failure but absence, as -errno */

    /* May be set after the start, to replace readlink. Returns the length, or -errno. */
    long (*read_link)(void *context, const struct text *path, char target[PATH_MAX]);
    void *context;

    size_t unseen; /* the length of the part of `path` beneath which nothing can be seen, or 0 */
    char path_buffer[PATH_MAX], rest_buffer[PATH_MAX];
};

/* Starts on `name` in `directory`, which must be resolved. An absolute name ignores it. */
void path_walk_start(struct path_walk *walk, const char *directory, const char *name);

/* Goes to the next symlink and returns true, or to the end. What does not exist, or follows a
 * failure, is taken as written. */
bool path_walk_next(struct path_walk *walk);

/* Goes to the end as if no symlink were left, not even the one at `path`. */
void path_walk_stop(struct path_walk *walk);

/* The whole walk for an absolute path. Unlike realpath it follows a symlink that dangles. Returns
 * walk->error, with the result in walk->path.data. */
int path_resolve(struct path_walk *walk, const char *path);

/* Whether the symlink at `link`, on a path that ends at `end`, looks planted by a command in
 * whichever workspace holds it: it leads above itself, to the home directory, or into a dot file.
 * Links in the home directory itself and above it never do. All three paths are resolved. */
bool path_link_is_suspect(const char *link, const char *end, const char *home);

/* Whether `path` is directly in `home` or in a directory above it, where no command writes. */
bool path_is_outside_workspaces(const char *path, const char *home);
