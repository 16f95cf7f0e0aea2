/* Checks the network calls where no supervisor will. In any other setting these do nothing. */
#pragma once

#include "interpose/preload/hooked_call.h"

#include <netdb.h>
#include <sys/socket.h>

/* Each comes before the call, and returns 0 or -errno. */
int best_effort_connect(struct call_site site, int fd, const struct sockaddr *address,
                        socklen_t length);
int best_effort_listen(struct call_site site, int fd);

/* May point `*address` at `room`: a wildcard that no rule allows serves loopback only. */
int best_effort_bind(struct call_site site, int fd, const struct sockaddr **address,
                     socklen_t length, struct sockaddr_storage *room);

/* Sets h_errno if not. */
bool best_effort_may_look_up(struct call_site site, const char *name);

/* After a lookup, so that its addresses are checked by the name. The entry may be NULL. */
void best_effort_note_list(const char *name, const struct addrinfo *list);
struct hostent *best_effort_note_entry(const char *name, struct hostent *entry);
