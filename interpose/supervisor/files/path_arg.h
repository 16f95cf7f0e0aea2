/* The steps that every file call shares: copy the path once, resolve it, and judge what is held. */
#pragma once

#include "interpose/supervisor/resolved_path.h"

#define scoped_path_arg __attribute__((cleanup(path_arg_close)))
#define PATH_ARG_INIT                  \
    {                                  \
        .resolved = RESOLVED_PATH_INIT \
    }

struct path_arg {
    struct resolved_path resolved;
    char given[PATH_MAX];
};

/* Copies the path at `address`, and resolves it as the caller. */
int path_arg_resolve(const struct call *call, int dirfd, uint64_t address, unsigned flags,
                     struct path_arg *arg);
void path_arg_close(struct path_arg *arg);

/* Place flags for AT_SYMLINK_NOFOLLOW and AT_EMPTY_PATH. */
unsigned path_arg_flags(uint64_t at_flags);

/* Fills in the request's path and decides. What has no path, such as a pipe, is allowed. */
struct decision path_arg_decide(const struct call *call, const struct path_arg *arg,
                                struct request *request);

/* The error that the caller's own credentials would meet on a descriptor, or 0. */
int path_arg_access(int fd, int mode);

/* The same for adding or removing the place's entry. */
int path_arg_entry_error(const struct resolved_path *resolved);

/* Judges a change to the entry in the target's directory. One that would fail anyway is no denial.
 */
int path_arg_judge_entry(const struct call *call, const struct path_arg *arg,
                         struct request request);

/* "." and ".." name no entry, so every change to one fails by itself. */
bool path_arg_is_dots(const struct path_arg *arg);

/* Reports a new name that git may run code from. */
void path_arg_note_git(const struct path_arg *arg);
