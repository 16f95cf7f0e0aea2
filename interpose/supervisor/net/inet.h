/* Judges and performs connect, bind and listen on TCP and UDP sockets. */
#pragma once

#include "interpose/supervisor/net/socket_copy.h"

/* Checks an address as the kernel would for that socket. 0, -EINVAL or -EAFNOSUPPORT. */
int inet_check(const struct socket_copy *sock, const struct socket_address *address);

/* The wildcard, as a destination, becomes what the kernel takes it for. */
void inet_aim(union inet_address *address);

int inet_connect(const struct call *call, const struct socket_copy *sock,
                 struct socket_address *address);
int inet_bind(const struct call *call, const struct socket_copy *sock,
              struct socket_address *address);
int inet_listen(const struct call *call, const struct socket_copy *sock, int backlog);
