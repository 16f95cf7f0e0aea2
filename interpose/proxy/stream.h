/* Moves bytes over the proxy's sockets, all of which are non-blocking. */
#pragma once

#include "interpose/system/address.h"

#include <stddef.h>

#define STREAM_BUFFER_SIZE 65536

/* A socket, and what has been read from it but not yet passed on. */
struct stream {
    int fd;
    bool ended;
    size_t start;   /* the first byte that is not yet passed on */
    size_t cleared; /* the end of those that may be */
    size_t end;
    char data[STREAM_BUFFER_SIZE];
};

/* Closes the stream's socket, if it has one, and starts afresh with `fd`, which may be -1. */
void stream_reset(struct stream *stream, int fd);

/* Waits for more bytes once all have been used. False at the end of the stream. */
bool stream_await(struct stream *stream, int client);

/* Sends all the bytes, waiting if it must. */
bool stream_write(int fd, const char *bytes, size_t size);

/* One direction of a relay. */
struct flow {
    struct stream *from;
    struct stream *to;
    /* Says how many of the bytes belong to the flow, or -1 if they are malformed, and may set
     * `complete`. NULL passes all bytes, and then the end of the stream too. */
    ssize_t (*measure)(struct flow *flow, const char *bytes, size_t size);
    void *context;
    bool complete;
    bool broken;
};

/* Relays until `down` is complete or, in a tunnel, until both have ended. False on a failure. */
bool stream_relay(struct flow *up, struct flow *down);
