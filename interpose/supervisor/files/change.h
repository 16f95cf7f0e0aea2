/* The one way in which the supervisor changes a file, or lets the kernel change one. */
#pragma once

#include "interpose/supervisor/resolved_path.h"

enum change_kind {
    /* These act on the directory entry of `file`. */
    CHANGE_CREATE,      /* flags, mode: opens with O_CREAT, and returns a descriptor */
    CHANGE_MKDIR,       /* mode */
    CHANGE_MKDIR_SPARE, /* mode: the same, by moving a spare directory into place */
    CHANGE_MKNOD,       /* mode */
    CHANGE_SYMLINK,     /* text */
    CHANGE_BIND,        /* fd: a Unix socket; text: the path as given; to: the working directory */
    CHANGE_UNLINK, /* flags; and with `expected`, ENOENT unless the name is still that file's */
    CHANGE_RENAME, /* to, flags */
    /* These act on the object of `file`, whatever name it has by now. */
    CHANGE_LINK,         /* to */
    CHANGE_OPEN,         /* flags: opens a regular file for writing, and returns a descriptor */
    CHANGE_TRUNCATE,     /* size */
    CHANGE_CHMOD,        /* mode */
    CHANGE_CHOWN,        /* user, group */
    CHANGE_TIMES,        /* value: as utimensat takes it */
    CHANGE_SET_XATTR,    /* text, value, size, flags */
    CHANGE_REMOVE_XATTR, /* text */
    CHANGE_IOCTL,        /* flags: the request; value */
    CHANGE_SETATTR,      /* value, size: as file_setattr takes them */
};

/* Everything in it is the supervisor's own copy, which the caller cannot alter (no TOCTOU). */
struct change {
    enum change_kind kind;
    const struct resolved_path *file, *to;
    int flags, fd;
    mode_t mode;
    uid_t user;
    gid_t group;
    const char *text;
    const void *value;
    size_t size;
    const struct stat *expected;
};

/* Makes a change that the policy has allowed, with the caller's ids and umask. Returns the system
 * call's result, or -errno. */
long change_make(const struct call *call, const struct change *change);

/* Whether a call that may change a file can be left to the kernel, which will read its path again.
 * That is safe while the gate for writes is open, since the floor then permits no more than the
 * policy. It is of use only if the floor permits `path`, which is NULL if it is not known. */
bool change_may_continue(const struct call *call, const char *path);
