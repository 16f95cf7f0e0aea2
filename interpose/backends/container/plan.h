/* Works out from a policy what a container gets of the host, and which rules that alone holds. */
#pragma once

#include "policy/match/policy.h"

enum mount_kind {
    MOUNT_NONE,    /* the image's own files */
    MOUNT_SCRATCH, /* empty, writable and thrown away */
    MOUNT_HIDDEN,  /* empty and read-only, over something of the host's */
    MOUNT_READ,
    MOUNT_WRITE,
};

/* A path is the same on the host and in the container. */
struct mount {
    char *path;
    enum mount_kind kind;
    bool directory;
};

#define MOUNT_LIMIT 512

struct plan {
    const struct policy *policy;
    const char *tmpdir; /* or NULL */
    bool audit;
    /* Also mount over what is denied inside other mounts. A supervisor has no need of it, and it
     * shows: a rename from one mount to another fails. */
    bool guarded;
    const char *journal; /* this run's directory in the undo store, or NULL */

    bool network;
    struct mount mounts[MOUNT_LIMIT];
    size_t count;
    int error;
};

/* Fills in the second half of the plan. Returns 0, -ENOMEM, or -E2BIG past MOUNT_LIMIT. */
int plan_make(struct plan *plan);
void plan_release(struct plan *plan);

/* The kind of the innermost mount that a path is in. */
enum mount_kind plan_kind_at(const struct plan *plan, const char *path);

/* Whether, with no supervisor, a program that skips the hooks could break a rule. */
bool plan_leaves_open(const struct plan *plan, const struct rule *rule);

/* A writable mount in which only the want of a rule denies writing, or NULL. */
const char *plan_excess(const struct plan *plan);

/* Whether the runtime runs programs on the host's own kernel, as far as its name tells. */
bool runtime_shares_kernel(const char *runtime);
