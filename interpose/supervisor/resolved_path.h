/* Resolves a caller's path to O_PATH descriptors and their canonical path. The policy is checked on
 * that path and the call is made on those descriptors, so a swapped symlink gains nothing (TOCTOU).
 */
#pragma once

#include "interpose/supervisor/call.h"
#include "interpose/system/fd.h"

#define scoped_resolved_path __attribute__((cleanup(resolved_path_close)))
#define RESOLVED_PATH_INIT          \
    {                               \
        .parent = -1, .object = -1, \
    }

/* Each file system has its own limit, and some take more than NAME_MAX. */
#define LONGEST_NAME 1024

enum lookup_flags {
    LOOKUP_FOLLOW = 1 << 0,   /* follow a symlink in the last component */
    LOOKUP_EMPTY = 1 << 1,    /* an empty path means the descriptor itself */
    LOOKUP_ENTRY = 1 << 2,    /* the call acts on the directory entry, so `parent` is wanted */
    LOOKUP_NO_MAGIC = 1 << 3, /* as RESOLVE_NO_MAGICLINKS */
};

struct resolved_path {
    int parent; /* O_PATH; set under LOOKUP_ENTRY, unless `through_fd` */
    int object; /* O_PATH, or -1 if the last component does not exist */
    struct stat status;
    char name[LONGEST_NAME + 2]; /* the last component, with its trailing slash if it had one */
    char path[PATH_MAX]; /* what rules match; does not start with '/' for a pipe or the like */
    char link[PATH_MAX]; /* the symlink in the last component that was followed, or "" */
    bool through_fd;     /* it was reached by a link in /proc/PID/fd */
};

/* Under LOOKUP_ENTRY a missing last component is no error. Call it while impersonating the caller.
 */
int resolve_path(const struct call *call, int dirfd, const char *path, unsigned flags,
                 struct resolved_path *resolved);

/* The same under openat2's RESOLVE_ flags. */
int resolve_path_within(const struct call *call, int dirfd, const char *path, unsigned flags,
                        uint64_t resolve, struct resolved_path *resolved);

/* Describes a descriptor of the supervisor's, which `resolved` then owns. */
int resolve_descriptor(const struct call *call, int fd, struct resolved_path *resolved);

void resolved_path_close(struct resolved_path *resolved);

/* Each writes up to PATH_MAX bytes, and returns 0 or -errno. A file that has been deleted is
 * `unlinked`, and gets the path that it had. */
int fd_current_path(int fd, char *path, bool *unlinked);
int entry_current_path(int directory, const char *name, char *path);
