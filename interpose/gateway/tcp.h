/* Makes TCP sockets that are non-blocking and close-on-exec. Each returns one, or -errno. */
#pragma once

#include "interpose/system/address.h"

int tcp_socket(int family);
int tcp_accept(int listener);

/* Gives up if the socket `client` is reset meanwhile. */
int tcp_connect(const union inet_address *address, int milliseconds, int client);

/* Waits for poll events on a socket, likewise. Returns 0 or -errno. */
int tcp_await(int fd, short events, int milliseconds, int client);
