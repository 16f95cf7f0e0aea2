/* Handles one request to a host that has a secret or an [http] rule. */
#pragma once

#include "interpose/proxy/exchange.h"

static inline bool route_is_inspected(const struct route *route)
{
    return route->traits & (ROUTE_HAS_RULES | ROUTE_HAS_SECRETS);
}

/* The route's host as rules and certificates have it: in lower case, with no final dot. */
void request_host(const struct route *route, char host[HOST_NAME_SIZE]);

/* Judges the request whose head has been read, injects secrets, and passes it and its response on,
 * over TLS if the client uses it. True if the client may send another. */
bool request_serve(struct exchange *exchange);

/* For a request to any other host: reports the stand-ins in it. */
void request_report_stand_ins(struct exchange *exchange);
