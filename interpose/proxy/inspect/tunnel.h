/* Opens a tunnel to a host that has a secret or an [http] rule, and passes any other on unseen. */
#pragma once

#include "interpose/proxy/exchange.h"

void tunnel_serve(struct exchange *exchange);
