/* Asks the gateway for connections, on behalf of one client. */
#pragma once

#include "interpose/gateway/gateway.h"
#include "interpose/gateway/upstream.h"

struct route {
    int gateway; /* a socket */
    struct proxy_target target;
    unsigned traits;                                 /* of enum route_trait */
    bool chained;                                    /* the connection is to the user's own proxy */
    char authorization[UPSTREAM_AUTHORIZATION_SIZE]; /* for that one: a header line, or "" */
};

/* Returns a connected socket, -EACCES for a denial, or another -errno. */
int route_open(struct route *route, const struct proxy_target *target);

bool route_leads_to(const struct route *route, const struct proxy_target *target);

/* Has one more request authorized, to the target that was last opened. */
bool route_authorize_again(const struct route *route);

/* Has a request to that target judged by the [http] rules. The path has no query. */
bool route_authorize_request(const struct route *route, const char *method, const char *path);
