/* Judges the network calls where no supervisor will. In any other setting these do nothing. */
#pragma once

#include "interpose/preload/act.h"

#include <netdb.h>
#include <sys/socket.h>

/* Each comes before the call, and returns 0 or -errno. */
int alone_connect(struct origin origin, int fd, const struct sockaddr *address, socklen_t length);
int alone_listen(struct origin origin, int fd);

/* May point `*address` at `room`: a wildcard that no rule allows serves loopback only. */
int alone_bind(struct origin origin, int fd, const struct sockaddr **address, socklen_t length,
               struct sockaddr_storage *room);

/* Sets h_errno if not. */
bool alone_may_look_up(struct origin origin, const char *name);

/* After a lookup, so that its addresses are judged by the name. The entry may be NULL. */
void alone_note_list(const char *name, const struct addrinfo *list);
struct hostent *alone_note_entry(const char *name, struct hostent *entry);
