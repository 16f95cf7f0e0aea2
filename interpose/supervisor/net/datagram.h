/*
 * Holds datagram sockets to the policy. sendmsg hides its destination from seccomp, so either
 * every such socket is made shut down for writing, or every send is mediated.
 */
#pragma once

#include "interpose/supervisor/net/socket_copy.h"

#define LOOPBACK_INDEX 1 /* of the interface, in every network namespace */

bool datagram_is_mediated(const struct sandbox *sandbox);

/* Whether any datagram may leave: in an audit, unless the administrator limits connections. */
bool datagram_is_free(const struct sandbox *sandbox);

/* Makes a new socket unable to send, and a UDP one deaf to other hosts. */
int datagram_seal(int fd, int family);

/* From now on the socket receives over loopback alone. The sandbox cannot undo it. */
int datagram_confine(int fd);

/* These are for UDP, and return 0 if the call may be performed. `data` starts the datagram. */
int datagram_judge_connect(const struct call *call, const struct socket_copy *sock,
                           const union inet_address *address);
int datagram_judge_send(const struct call *call, const union inet_address *address,
                        const void *data, size_t size);
