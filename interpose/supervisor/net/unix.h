/* Judges and performs connect and bind on Unix sockets. */
#pragma once

#include "interpose/supervisor/net/socket_copy.h"
#include "interpose/supervisor/resolved_path.h"

/* Judges a destination, and makes the address one by which the supervisor reaches that very
 * socket for as long as `place` is open. Returns 0 or -errno; or 1 for an abstract name that is
 * allowed only while it stays the sandbox's own, since nothing can pin one. */
int unix_aim(const struct call *call, const struct socket_copy *sock,
             struct socket_address *address, struct resolved_path *resolved);

int unix_connect(const struct call *call, const struct socket_copy *sock,
                 struct socket_address *address);
int unix_bind(const struct call *call, const struct socket_copy *sock,
              struct socket_address *address);
