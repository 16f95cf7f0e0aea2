/* The proxy's side of its exchanges with the keeper. Thread-safe. */
#pragma once

#include "interpose/gateway/gateway.h"
#include "interpose/proxy/keeper_protocol.h"

#define KEEPER_FD 1

/* Returns 0 or -errno. `*value`, which the caller frees, is NULL unless it is to be injected. */
int keeper_ask_secret(size_t index, enum sighting sighting, const struct proxy_target *target,
                      char **value);

/* Returns when the user has been told. */
void keeper_notice(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* While the count is above zero, the end of the run waits a moment for a notice. */
void keeper_count_handshake(int change);
