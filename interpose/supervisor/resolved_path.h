/* Resolves a caller's path to descriptors that the supervisor holds, and to the path they have. */
#pragma once

#include "interpose/supervisor/call.h"

#define scoped_place __attribute__((cleanup(place_close)))
#define PLACE_INIT                  \
    {                               \
        .parent = -1, .object = -1, \
    }

/* Each file system has its own limit, and some take more than NAME_MAX. */
#define LONGEST_NAME 1024

enum place_flags {
    PLACE_FOLLOW = 1 << 0,   /* follow a symlink in the last component */
    PLACE_EMPTY = 1 << 1,    /* an empty path means the descriptor itself */
    PLACE_ENTRY = 1 << 2,    /* the call acts on the directory entry, so `parent` is wanted */
    PLACE_NO_MAGIC = 1 << 3, /* as RESOLVE_NO_MAGICLINKS */
};

struct place {
    int parent; /* O_PATH; set under PLACE_ENTRY, unless the object was reached through a descriptor
                 */
    int object; /* O_PATH, or -1 if the last component does not exist */
    struct stat status;
    char name[LONGEST_NAME + 2]; /* the last component, with its trailing slash if it had one */
    char path[PATH_MAX]; /* what rules match; does not start with '/' for a pipe or the like */
    char link[PATH_MAX]; /* the symlink in the last component that was followed, or "" */
    bool through_fd;     /* it was reached by a link in /proc/PID/fd */
};

/* Under PLACE_ENTRY a missing last component is no error. Call it while impersonating the caller.
 */
int place_resolve(const struct call *call, int dirfd, const char *path, unsigned flags,
                  struct place *place);

/* The same under openat2's RESOLVE_ flags. */
int place_resolve_within(const struct call *call, int dirfd, const char *path, unsigned flags,
                         uint64_t resolve, struct place *place);

/* Describes a descriptor of the supervisor's, which the place then owns. */
int place_adopt(const struct call *call, int fd, struct place *place);

void place_close(struct place *place);

/* Tells mounts apart; 0 if it is not known. */
uint64_t place_mount(int fd);

/* Opens anew what a descriptor of the supervisor's refers to. */
int place_reopen(int fd, int flags, mode_t mode);

/* A name by which this process reaches what a descriptor refers to. */
struct fd_path {
    char text[32];
};
struct fd_path place_fd_path(int fd);
