/* The steps that every file call shares: copy the path once, resolve it, and judge what is held. */
#pragma once

#include "interpose/supervisor/resolved_path.h"

#define scoped_target __attribute__((cleanup(target_close)))
#define TARGET_INIT         \
    {                       \
        .place = PLACE_INIT \
    }

struct target {
    struct place place;
    char given[PATH_MAX];
};

/* Copies the path at `address`, and resolves it as the caller. */
int target_resolve(const struct call *call, int dirfd, uint64_t address, unsigned flags,
                   struct target *target);
void target_close(struct target *target);

/* Place flags for AT_SYMLINK_NOFOLLOW and AT_EMPTY_PATH. */
unsigned target_flags(uint64_t at_flags);

/* Fills in the request's path and decides. What has no path, such as a pipe, is allowed. */
struct decision target_decide(const struct call *call, const struct target *target,
                              struct request *request);

/* The error that the caller's own credentials would meet on a descriptor, or 0. */
int target_access(int fd, int mode);

/* The same for adding or removing the place's entry. */
int target_entry_error(const struct place *place);

/* Judges a change to the entry in the target's directory. One that would fail anyway is no denial.
 */
int target_judge_entry(const struct call *call, const struct target *target,
                       struct request request);

/* "." and ".." name no entry, so every change to one fails by itself. */
bool target_is_dots(const struct target *target);

/* Reports a new name that git may run code from. */
void target_note_git(const struct target *target);
