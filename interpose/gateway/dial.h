/* Authorizes the host that a client of the proxy asks for, and connects to it. */
#pragma once

#include "interpose/gateway/gateway.h"
#include "interpose/gateway/upstream.h"

struct dial {
    const struct gateway *gateway;
    pid_t client;
    int connection; /* the client's */
    struct diversion diversion;
    struct proxy_target target;
    char name[HOST_NAME_SIZE]; /* as rules match it; empty if the target is an address */
    bool name_authorized;      /* the name has been reported, and let through */
    struct endpoint reached;
    bool connected; /* to `reached` */
    bool chained;   /* the connection is to the user's own proxy */
    struct upstream upstream;
};

/* Returns a connected socket, -EACCES for a denial, or another -errno. */
int dial_open(struct dial *dial, const struct proxy_target *target);

/* Authorizes one more request to the target that was last opened. */
bool dial_authorize_again(const struct dial *dial);

/* Of enum route_trait, for that connection. */
unsigned dial_traits(const struct dial *dial);

/* Judges a request on it by the [http] rules. */
bool dial_authorize_request(const struct dial *dial, const char *method, const char *path);
