/* Moves bytes over the proxy's sockets, all of which are non-blocking. */
#pragma once

#include "interpose/system/address.h"
#include "policy/base/buffer.h"

#include <stddef.h>

#define STREAM_BUFFER_SIZE 65536

/* A layer over a socket, such as TLS. Its functions behave as the system calls of those names do,
 * and after EAGAIN a send must be repeated with the same bytes. */
struct transport {
    ssize_t (*recv)(void *session, char *bytes, size_t size);
    bool (*pending)(const void *session); /* it may hold input that poll cannot see */
    ssize_t (*send)(void *session, const char *bytes, size_t size);
    void (*shutdown)(void *session);
    void (*close)(void *session);
};

/* A socket, and what has been read from it but not yet passed on. */
struct stream {
    int fd;
    const struct transport *transport; /* or NULL */
    void *session;
    bool ended;
    size_t start;   /* the first byte that is not yet passed on */
    size_t cleared; /* the end of those that may be */
    size_t end;
    char data[STREAM_BUFFER_SIZE];
};

/* Closes the stream's socket, if it has one, and starts afresh with `fd`, which may be -1. */
void stream_reset(struct stream *stream, int fd);

/* Whether the stream is open, with nothing to read. */
bool stream_is_idle(struct stream *stream);

/* Waits for more bytes once all have been used. False at the end of the stream. */
bool stream_await(struct stream *stream, int client);

/* Sends all the bytes, waiting if it must. */
bool stream_write(struct stream *stream, const char *bytes, size_t size);

/* Ends the sending side. */
void stream_shutdown(struct stream *stream);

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
    bool shut_down;
    /* If set, the bytes that `measure` counts are dropped, and what it adds here is sent instead.
     */
    struct buffer *rewritten;
    size_t rewritten_sent;
};

/* Relays until `down` is complete or, in a tunnel, until both have ended. False on a failure. */
bool stream_relay(struct flow *up, struct flow *down);
