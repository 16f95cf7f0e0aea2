/* Finds the user's own proxy, from the variables that curl and most other programs read. */
#pragma once

#include "interpose/lookup.h"
#include "policy/base/problem.h"

#include <stdbool.h>

#define UPSTREAM_AUTHORIZATION_SIZE 1536

struct upstream {
    char host[HOST_NAME_SIZE];
    uint16_t port;
    char authorization[UPSTREAM_AUTHORIZATION_SIZE]; /* a whole header line, or "" */
};

/* Returns 1 if `host` is to be reached through the user's proxy, 0 if directly, or -errno with the
 * problem worded. The problem never holds the credentials. */
int upstream_find(char *const *environment, bool tunnel, const char *host, uint16_t port,
                  struct upstream *upstream, struct problem *problem);
