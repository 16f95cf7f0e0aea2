/* Takes secrets out of a reply. Each becomes text of the same length, so no framing changes. */
#pragma once

#include "interpose/proxy/keeper_protocol.h"

#include <stdbool.h>
#include <stddef.h>

/* Start it zeroed. Not thread-safe. */
struct echoes {
    struct echo *first;
    size_t longest;
    bool in_token[256]; /* the bytes of which tokens are made, and any other that a value has */
};

/* Copies both. The replacement is cut to the value's length, or filled up with asterisks. */
bool echoes_add(struct echoes *echoes, const char *value, const char *replacement);
bool echoes_add_all(struct echoes *echoes, const struct echoes *others);
void echoes_release(struct echoes *echoes);

void echoes_replace(const struct echoes *echoes, char *bytes, size_t size);

/* How many bytes at the end must wait for those that follow. That does not depend on whether they
 * match the start of a value, or a pause in the reply would confirm a guess at each of its bytes.
 */
size_t echoes_undecided(const struct echoes *echoes, const char *bytes, size_t size);
