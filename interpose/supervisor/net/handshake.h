/*
 * Watches connections to the sandbox's own servers while they are being made. The kernel repeats
 * an unanswered SYN for minutes, and by then the port may belong to a server outside.
 */
#pragma once

#include "interpose/supervisor/net/socket_copy.h"

struct handshake;

/* Before the connect. NULL if it cannot be watched. */
struct handshake *handshake_begin(const struct socket_copy *sock, const struct endpoint *endpoint);

/* After it. False if a stranger has the port, and the connection has been cut. */
bool handshake_end(struct handshake *handshake);
