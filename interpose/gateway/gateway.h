/*
 * The trusted half of the HTTP proxy. It accepts the sandbox's connections and hands each to the
 * proxy, which parses and relays, and which can open no connection itself. The proxy names a host
 * and a port; the gateway authorizes, resolves and connects, and hands the socket back.
 */
#pragma once

#include "interpose/lookup.h"
#include "policy/match/policy.h"

#include <sys/types.h>

/* What a connection to an endpoint would meet. */
enum access {
    ACCESS_ALLOWED,
    ACCESS_OWN_SERVER, /* allowed, with nothing to report */
    ACCESS_NO_SERVER,  /* nothing listens there, so it fails without being a denial */
    ACCESS_ASK,
    ACCESS_AUDITED, /* an audit lets it through, and the address adds nothing to its name's report
                     */
    ACCESS_DENIED,
};

/* What the proxy is told of a connection that was made for it. */
enum route_trait {
    ROUTE_HAS_RULES = 1 << 0,   /* [http] rules name the host, so each request is to be judged */
    ROUTE_HAS_SECRETS = 1 << 1, /* a secret may be sent to the host */
    ROUTE_LOOPBACK = 1 << 2,
    ROUTE_INSIDE = 1 << 3, /* the server may be the sandbox's own */
};

/* Where a connection was going when the back end led it to the proxy. It has been authorized. */
struct diversion {
    char host[HOST_NAME_SIZE]; /* a name or an address; empty if the client came by itself */
    union inet_address address;
};

/* What a back end supplies if its proxy can open TLS. */
struct gateway_inspection {
    /* The traits that the policy gives an endpoint. */
    unsigned (*traits)(const struct endpoint *endpoint);
    /* Before a connection: false, with the user told why, if it would get round [http] rules. */
    bool (*permits)(const struct endpoint *endpoint);
    /* After one: whether what answered may be a process of the sandbox. */
    bool (*is_inside)(const struct endpoint *endpoint);
    /* Decides an OP_HTTP request, asks if need be, and reports. */
    bool (*authorize)(pid_t client, const struct request *request);
};

/* What a back end supplies. The callbacks are called from several threads at once. */
struct gateway {
    void *context;
    /* Starts the proxy, and returns a socket to it, or -errno. */
    int (*start_proxy)(void);
    /* The process behind an accepted connection, 0 if unknown, or -1 to turn it away. Fills
     * `diversion` in if there was one. */
    pid_t (*admit)(void *context, int connection, struct diversion *diversion);
    /* Decides without reporting. The endpoint has a name, an address or both; the callback sets
     * its own_address. */
    enum access (*decide)(void *context, struct endpoint *endpoint);
    /* Decides, asks if need be, and reports. True if the connection may be made. */
    bool (*authorize)(void *context, pid_t client, const struct endpoint *endpoint);
    /* A line for the user, such as why their own proxy cannot be used. */
    void (*notice)(void *context, const char *text);
    /* Cordon's own environment, in which the user's proxy is named. */
    char *const *environment;
    const struct gateway_inspection *inspection; /* or NULL */
};

/* Where a client of the proxy wants to go. */
struct proxy_target {
    char host[HOST_NAME_SIZE]; /* a name or an address, without brackets */
    uint16_t port;
    bool tunnel;
};

/* The variables that send a program to the proxy, as NAME=VALUE, and as a bare NAME those that it
 * must not inherit. The list ends in NULL and points into the struct. */
struct proxy_variables {
    const char *list[11];
    char text[4][48];
};

/* Returns a non-blocking socket that listens on loopback, with its port, or -errno. */
int gateway_listen(uint16_t *port, struct proxy_variables *variables);

/* Accepts the connections that are waiting and starts a thread for each. Does not block. The
 * gateway must outlive them. One gateway to a process. */
void gateway_accept(const struct gateway *gateway, int listener);
