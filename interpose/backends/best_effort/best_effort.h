/*
 * Runs a program where there can be no supervisor: the hooks decide and refuse by themselves, and
 * tell a collector, which calls the observer. The hooks are no boundary, so only what the backstop
 * enforces is enforced against a hostile program.
 */
#pragma once

#include "interpose/observer.h"
#include "interpose/sandbox.h"

/* What a backstop must leave open, and how it can tell this run from others. */
struct runtime_info {
    const char *directory; /* holds the collector's socket */
    const char *tag;
    uint16_t proxy_port;
};

/* What the platform adds to the hooks. Any function may be NULL. */
struct best_effort_backstop {
    void *context;
    /* In the collector, before the program is started. */
    int (*prepare)(void *context, const struct runtime_info *runtime_dir, struct problem *problem);
    /* Runs in the child before exec. Returns 0, or -errno to give the run up. */
    int (*confine)(void *context);
    /* Runs in the child in place of execvp, and returns -errno. */
    int (*execute)(void *context, const char *path, char *const *argv);
    /* In the collector, before the observer's `finished`. */
    void (*finish)(void *context);
};

/* As sandbox_run, with the collector in the supervisor's place. */
int best_effort_run(const struct sandbox *sandbox, const struct best_effort_backstop *backstop,
                    struct problem *problem);

/* As their namesakes in sandbox.h, for what best_effort_run started. */
bool best_effort_is_inside(void);
bool best_effort_is_auditing(void);
int best_effort_query(const char *question);
