/*
 * Where pidfd_getfd is refused, the supervisor makes each socket and keeps a copy, until it is
 * connected or listening or until the sandbox has closed it.
 */
#pragma once

#include "interpose/supervisor/call.h"

bool socket_cache_is_needed(void);

/* Gives the caller the socket, keeps a copy, and returns its number in the caller. */
int socket_cache_give(const struct call *call, int fd, bool close_on_exec);

/* A new descriptor for the socket with that inode, or -ESTALE if none is kept. */
int socket_cache_copy(ino_t inode);
void socket_cache_drop(ino_t inode);

/* Drops the sockets that the sandbox has closed. */
void socket_cache_sweep(void);
