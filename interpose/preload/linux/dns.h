/* Answers the DNS queries of c-ares, which Node's dns.resolve4 uses in place of libc's resolver. */
#pragma once

#include "interpose/preload/hooked_call.h"

#include <sys/socket.h>

/* If c-ares is connecting to a name server, puts a pipe in the socket's place and returns true. */
bool dns_take_over(int fd, const struct sockaddr *address, socklen_t size);

/* As send on such a pipe. Fails with ENOTSOCK for any other descriptor. */
ssize_t dns_send(struct call_site site, int fd, const void *data, size_t size);
