/* Knows which connections to the proxy are the sandbox's. */
#pragma once

#include "interpose/gateway/gateway.h"
#include "interpose/supervisor/net/socket_copy.h"

/* If the address is the proxy's, notes that this socket is about to connect and returns true. */
bool proxied_expect(const struct call *call, const struct socket_copy *sock,
                    const union inet_address *address);

/* Connects the socket to the proxy instead, which will be told where it was going. Returns as
 * connect does. */
int proxied_divert(const struct call *call, const struct socket_copy *sock,
                   const struct diversion *diversion);
