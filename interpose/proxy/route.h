/* Judges where a client of the proxy wants to go, and connects there. */
#pragma once

#include "interpose/proxy/proxy.h"
#include "interpose/proxy/upstream.h"

struct proxy_target {
    char host[HOST_NAME_SIZE]; /* a name or an address, without brackets */
    uint16_t port;
    bool tunnel;
};

struct route {
    const struct proxy *proxy;
    pid_t client;
    int connection; /* the client's */
    struct proxy_target target;
    char name[HOST_NAME_SIZE]; /* as rules match it; empty if the target is an address */
    bool judged;               /* the name has been reported, and let through */
    struct endpoint reached;
    bool chained; /* the connection is to the user's proxy */
    struct upstream upstream;
};

/* Returns a connected socket, -EACCES for a denial, or another -errno. */
int route_open(struct route *route, const struct proxy_target *target);

bool route_leads_to(const struct route *route, const struct proxy_target *target);

/* Judges one more request to the target that was last opened. */
bool route_judge_again(const struct route *route);
