/* Sees that no connection gets round the proxy to a host with a secret or an [http] rule. */
#pragma once

#include "interpose/gateway/gateway.h"
#include "interpose/supervisor/net/names.h"

/* Before there is any thread, and only for a run with an inspector. */
void inspected_prepare(const struct sandbox *sandbox);

/* Whether a direct connection is to be led to the proxy. If so, `host` is what the program is taken
 * to mean. May block in a DNS query. */
bool inspected_find_host(const struct destination *destination, char host[HOST_NAME_SIZE]);

/* Before a socket of the sandbox listens. */
void inspected_note_listener(uint16_t port);

/* For struct gateway_inspection. */
unsigned inspected_traits(const struct endpoint *endpoint);
bool inspected_permits(const struct endpoint *endpoint);
bool inspected_is_inside(const struct endpoint *endpoint);
