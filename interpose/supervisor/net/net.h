/* The supervisor's side of [connect] and [listen]: handlers for the socket calls, and the proxy. */
#pragma once

#include "interpose/supervisor/call.h"

/* In the supervisor, before the program starts and before there is any thread. Sets `*variables`
 * to the NAME=VALUE strings, ending in NULL, that the program must get; a bare NAME is removed. */
int net_prepare(const struct sandbox *sandbox, const char *const **variables,
                struct problem *problem);

/* A descriptor for the supervisor's main thread to poll, or -1, and what to call when it is ready.
 * That call does not block. */
int net_wake_fd(void);
void net_wake(void);

long net_socket(struct call *call);
long net_socketpair(struct call *call); /* but for Unix stream and seqpacket pairs, which pass */
long net_connect(struct call *call);
long net_bind(struct call *call);
long net_listen(struct call *call);
long net_send(struct call *call); /* sendto, sendmsg and sendmmsg, where the table mediates them */
long net_lookup(struct call *call); /* MESSAGE_LOOKUP */
