/* The floor: a Landlock ruleset that grants the subtrees in which the policy denies nothing. */
#pragma once

#include "interpose/backstop/landlock.h"
#include "policy/match/policy.h"

#include <limits.h>
#include <sys/stat.h>

struct floor_rule {
    char *path;
    unsigned rights;
    dev_t device;
    ino_t inode;
};

#define FLOOR_LATE_RULES 6

struct floor_rules {
    struct floor_rule *list;
    size_t count;
};

struct floor {
    int abi;       /* 0: there is no Landlock, and the floor is empty */
    int ruleset;   /* the caller's; -1 to plan the floor without making it */
    bool journals; /* leave out of the rules for writing what the policy journals */
    /* A directory that had to be granted for reading although the policy denies part of it, which
     * closes the gate for reads; or "". */
    char exceeded[PATH_MAX];
    struct floor_rules reads, writes;
    uint64_t spare_mount; /* the caller's: where spare directories can be had, or 0 */
    bool needs_spares; /* a writable directory that does not exist yet needs one to be readable */
    struct floor_rule late[FLOOR_LATE_RULES]; /* the spares that have been placed */
    _Atomic size_t late_count;
};

enum floor_kind {
    FLOOR_EXACT,
    FLOOR_AUDIT,       /* all reading is granted */
    FLOOR_BEST_EFFORT, /* there is no supervisor, so mixed directories are granted whole */
};

/* Set `abi` and `ruleset` first. */
int floor_build(struct floor *floor, const struct policy *policy, enum floor_kind kind);
void floor_release(struct floor *floor);

/* The halves of floor_build, which two threads may run at once. Only the first sets `exceeded` and
 * `needs_spares`. */
int floor_build_reads(struct floor *floor, const struct policy *policy, enum floor_kind kind);
int floor_build_writes(struct floor *floor, const struct policy *policy, enum floor_kind kind);

/* Records that a spare directory, with every right, was moved to this path. Not thread-safe, but
 * floor_allows may run meanwhile. */
void floor_add_late(struct floor *floor, const char *path, const struct stat *status);

/* Whether the kernel would grant one right on a resolved path. */
bool floor_allows(const struct floor *floor, const char *path, enum right right);
