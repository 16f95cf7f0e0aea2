/* The supervisor's own copy of a message that a caller wants to send. */
#pragma once

#include "interpose/supervisor/net/socket_copy.h"

#include <sys/uio.h>

#define scoped_outgoing __attribute__((cleanup(outgoing_release)))

#define OUTGOING_FD_LIMIT 253 /* the kernel's */

struct outgoing {
    struct socket_address address;  /* of size 0 if there is none */
    struct iovec parts[UIO_MAXIOV]; /* in the caller's memory */
    size_t next_part, unread;
    char *data; /* the portion that was read last */
    size_t size, room;
    char *control;
    size_t control_size;
    int fds[OUTGOING_FD_LIMIT]; /* what SCM_RIGHTS in `control` refers to */
    size_t fd_count;
};

/* The struct starts zeroed. The pointers in `header` are the caller's. -ESTALE if a
 * descriptor that the message passes cannot be taken. */
int outgoing_read_message(const struct call *call, const struct socket_copy *sock,
                          const struct msghdr *header, struct outgoing *outgoing);

/* Reads the first portion of `count` parts, which is all of them unless the socket is a stream. */
int outgoing_read_data(const struct call *call, const struct socket_copy *sock, size_t count,
                       struct outgoing *outgoing);

/* Reads the next portion, and drops the control items that went with the last. */
int outgoing_read_more(const struct call *call, struct outgoing *outgoing);

/* Adds this thread's effective ids, or SO_PASSCRED would tell the receiver its real ones. */
int outgoing_name_sender(struct outgoing *outgoing);

void outgoing_release(struct outgoing *outgoing);
