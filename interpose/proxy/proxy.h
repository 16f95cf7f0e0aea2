/*
 * An HTTP and CONNECT proxy for programs that resolve names by themselves. It is portable: the
 * platform supplies the verdicts. Callbacks are called on the proxy's threads, several at once.
 */
#pragma once

#include "policy/base/problem.h"
#include "policy/match/policy.h"

#include <sys/types.h>

enum passage {
    PASSAGE_ALLOWED,
    PASSAGE_OWN,    /* the sandbox's own server: allowed, and nothing to tell */
    PASSAGE_VACANT, /* nothing listens there, so it fails without being a denial */
    PASSAGE_ASK,
    PASSAGE_AUDITED, /* an audit lets it through, and the address adds nothing to tell of the name
                      */
    PASSAGE_DENIED,
};

struct proxy {
    void *context;
    /* The process behind an accepted connection, 0 if unknown, or -1 to turn it away. */
    pid_t (*admit)(void *context, int connection);
    /* Decides and tells nobody. The endpoint has a name, an address or both; the callback sets
     * its own_address. */
    enum passage (*decide)(void *context, struct endpoint *endpoint);
    /* Decides, asks if need be, and reports. True if the connection may be made. */
    bool (*judge)(void *context, pid_t client, const struct endpoint *endpoint);
    /* A line for the user, such as why their own proxy cannot be used. */
    void (*notice)(void *context, const char *text);
    /* Cordon's own environment, in which the user's proxy is named. */
    char *const *environment;
};

/* The variables that send a program to the proxy, as NAME=VALUE, and as a bare NAME those that it
 * must not inherit. The list ends in NULL and points into the struct. */
struct proxy_variables {
    const char *list[11];
    char text[4][48];
};

/* Returns a non-blocking socket that listens on loopback, with its port, or -errno. */
int proxy_listen(uint16_t *port, struct proxy_variables *variables);

/* Accepts the connections that are waiting and starts a thread for each. Does not block. The
 * proxy must outlive them. */
void proxy_accept(const struct proxy *proxy, int listener);

/* Serves one connection to its end. The caller closes it. */
void proxy_serve(const struct proxy *proxy, int connection, pid_t client);
