/* The steps that every file call shares: copy the path once, resolve it, and check the result. */
#pragma once

#include "interpose/supervisor/resolved_path.h"

#define scoped_path_arg __attribute__((cleanup(path_arg_close)))
#define PATH_ARG_INIT                  \
    {                                  \
        .resolved = RESOLVED_PATH_INIT \
    }

struct path_arg {
    struct resolved_path resolved;
    char given[PATH_MAX]; /* as the caller wrote it */
};

/* Copies the path at `address`, and resolves it as the caller. */
int path_arg_resolve(const struct call *call, int dirfd, uint64_t address, unsigned flags,
                     struct path_arg *arg);
void path_arg_close(struct path_arg *arg);

/* The enum lookup_flags for AT_SYMLINK_NOFOLLOW and AT_EMPTY_PATH. */
unsigned path_arg_flags(uint64_t at_flags);

/* Fills in the request's path and decides. What has no path, such as a pipe, is allowed. */
struct decision path_arg_decide(const struct call *call, const struct path_arg *arg,
                                struct request *request);

/* Whether a mask, and nothing else, denies the operation. */
bool path_arg_is_masked(const struct call *call, const struct path_arg *arg, enum op op);

/* The error that ordinary file permissions would give the caller for this access, or 0. */
int path_arg_access(int fd, int mode);

/* The same for adding or removing the directory entry. */
int path_arg_entry_error(const struct resolved_path *resolved);

/* Checks adding or removing the directory entry against the policy, and reports a denial. A call
 * that ordinary file permissions refuse gets their error, and is not reported. */
int path_arg_authorize_entry(const struct call *call, const struct path_arg *arg,
                             struct request request);

/* "." and ".." name no entry, so every change to one fails by itself. */
bool path_arg_is_dot_or_dotdot(const struct path_arg *arg);

/* Reports a new name that git may run code from. */
void path_arg_report_git_file(const struct path_arg *arg);
