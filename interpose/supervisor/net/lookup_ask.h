/* Asks the user about a lookup that meets an `ask` rule. */
#pragma once

#include "interpose/supervisor/call.h"

/* As call_enforce. A yes also covers the next connect to the endpoint and, since curl and c-ares
 * look up IPv4 and IPv6 addresses separately, one lookup of it in the other `family`. */
int lookup_ask(const struct call *call, const struct request *request, struct decision decision,
               int family);
