/* The directory and the sockets through which one run's programs reach its collector. */
#pragma once

#include "interpose/backends/best_effort/best_effort.h"
#include "interpose/proxy/proxy.h"

#include <limits.h>

struct site {
    struct alone_site public;
    char directory[64];
    char socket[80];
    char policy[80];
    char preload[PATH_MAX]; /* as the loader can take it; empty without one */
    int policy_fd;          /* held, so that no other file can get its inode number */
    int listener;
    int proxy;
    struct proxy_variables variables;
};

/* Call site_remove even if it fails. */
int site_make(struct site *site, const struct sandbox *sandbox, struct problem *problem);
void site_remove(const struct site *site);

/* A new descriptor for the compiled policy, or -errno. */
int site_open_policy(const struct site *site);

/* In the child: makes this process's environment the program's. Returns 0 or -errno. */
int site_enter(const struct site *site, char *const *envp);
