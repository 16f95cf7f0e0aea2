/*
 * Passes a body on in chunks of the proxy's own making, without extensions or trailers. So the
 * server cannot see another end to a request than the proxy did, and a secret that is split between
 * two chunks of a reply is still found.
 */
#pragma once

#include "interpose/proxy/http.h"
#include "interpose/proxy/inspect/echoes.h"

/* Start it with the first two set, and the rest zeroed. */
struct reframer {
    struct http_message *message;
    const struct echoes *echoes;
    struct buffer body, output;
};

/* The flow of a request whose head has been sent, or of a whole response. */
struct flow reframer_flow(struct reframer *reframer, struct stream *from, struct stream *to);

void reframer_release(struct reframer *reframer);
