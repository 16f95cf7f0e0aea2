/* Puts secrets in the place of their stand-ins, in a request's authentication headers alone. */
#pragma once

#include "interpose/proxy/http.h"
#include "interpose/proxy/inspect/echoes.h"
#include "interpose/proxy/keeper_protocol.h"

/* The list ends in NULL, and must stay. Call this before there is any thread. */
void inject_set_stand_ins(const char *const *list);

/* Rewrites the request's fields, and reports each stand-in that stays. `connection` says how a
 * credential would travel. Adds to `echoes` what the reply must not hold, and with a value asks for
 * a reply that can be searched. Returns 0, -EMSGSIZE if the head grows too large, or another -errno
 * if a value cannot be had. Thread-safe. */
int inject_request(struct http_message *request, const struct proxy_target *target,
                   enum sighting connection, struct echoes *echoes);
