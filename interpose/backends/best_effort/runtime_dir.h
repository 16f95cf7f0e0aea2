/* The directory and the sockets through which one run's programs reach its collector. */
#pragma once

#include "interpose/backends/best_effort/best_effort.h"
#include "interpose/gateway/gateway.h"

#include <limits.h>

struct runtime_dir {
    struct runtime_info public;
    char directory[64];
    char socket[80];
    char policy[80];
    char preload[PATH_MAX]; /* as the loader can take it; empty without one */
    int policy_fd;          /* held, so that no other file can get its inode number */
    int listener;
    int proxy;
    struct proxy_variables variables;
};

/* Call runtime_dir_remove even if it fails. */
int runtime_dir_make(struct runtime_dir *runtime_dir, const struct sandbox *sandbox,
                     struct problem *problem);
void runtime_dir_remove(const struct runtime_dir *runtime_dir);

/* A new descriptor for the compiled policy, or -errno. */
int runtime_dir_open_policy(const struct runtime_dir *runtime_dir);

/* In the child: makes this process's environment the program's. Returns 0 or -errno. */
int runtime_dir_enter(const struct runtime_dir *runtime_dir, char *const *envp);
