/*
 * The one format in which Cordon's processes talk: a frame is a size, a kind, and fields as wire.h
 * writes them. Frames travel over a Unix stream socket, which can also carry one descriptor with
 * each, or are appended to a file, since no socket crosses into a container's virtual machine.
 */
#pragma once

#include "interpose/wire/wire.h"
#include "policy/base/buffer.h"

#include <sys/types.h>

/* With its fields. In a file, a frame that is answered starts with an id, which the answer repeats.
 */
/* From the supervisor to the reporter, a question, path or text is followed by the caller's id. */
enum frame_kind {
    FRAME_SETUP,       /* to a container: policy, arguments, environment, flags, journal */
    FRAME_ANSWER,      /* result */
    FRAME_HELLO,       /* whether a container can have a supervisor; an answer of 1 starts it */
    FRAME_STARTED,     /* the program's pid */
    FRAME_DECIDED,     /* event */
    FRAME_ASK,         /* event; the answer is an enum answer */
    FRAME_QUERY,       /* question; the answer is 0 with a descriptor or bytes, or -errno */
    FRAME_GIT_FILE,    /* path */
    FRAME_NOTICE,      /* text */
    FRAME_UNSEEN,      /* program */
    FRAME_FINISHED,    /* wait status; nothing of the sandbox is left */
    FRAME_FAILED,      /* problem: nothing was started */
    FRAME_UNSUPPORTED, /* the same, because this machine cannot have a supervisor */
    FRAME_LINGERS,     /* wait status; a session's processes live on */
    FRAME_STOPPED,     /* the signal that stopped the program */
    FRAME_CONTINUED,   /* to the supervisor: the launcher is past one FRAME_STOPPED */
    FRAME_SIGNAL,      /* to the supervisor: a signal to pass to the program */
    FRAME_CONNECTION,  /* with a socket, on which each frame is answered */
    FRAME_UNSAVED,     /* path, errno */
    FRAME_JOURNAL_GREW,
    FRAME_START_PROXY, /* the answer has a socket to it */
    FRAME_DIAL, /* from the proxy: host, port, whether for a tunnel; the answer has a socket */
    FRAME_DIAL_AGAIN, /* from the proxy: another request on that socket */
    FRAME_REQUEST,    /* from the proxy: method and path of a request, for [http] to judge */
    FRAME_SECRET,     /* these two are described in proxy/keeper_protocol.h */
    FRAME_HANDSHAKE,
    FRAME_KINDS,
};

/* A frame being written. It must not be moved until it is sent. */
struct frame {
    struct wire_writer writer;
    struct buffer bytes;
};

/* Two connected sockets for frames. Returns 0 or -errno. */
int frame_socket_pair(int ends[2]);

void frame_start(struct frame *frame, enum frame_kind kind);

/* Each releases the frame, and returns 0 or -errno. `attached_fd` may be -1, and stays open. */
int frame_send(struct frame *frame, int socket, int attached_fd);
int frame_append(struct frame *frame, int file); /* with one write, so that writers do not mix */

/* Sends a frame whose one field is a number. */
int frame_send_number(int socket, enum frame_kind kind, int64_t number, int attached_fd);

/* A frame that has been read. It owns its data, into which the reader points, and `fd`. */
struct received_frame {
    enum frame_kind kind;
    struct wire_reader reader;
    char *data;
    int fd; /* or -1 */
};

#define scoped_frame __attribute__((cleanup(frame_release)))
#define RECEIVED_FRAME_INIT \
    {                       \
        .fd = -1            \
    }

void frame_release(struct received_frame *frame);

/* Waits for a frame. Returns 0, -EINTR if a signal came before it began, -EPIPE if the other end
 * has closed, or another -errno. Like frame_read, it first releases the previous contents of
 * `frame`. */
int frame_receive(int socket, struct received_frame *frame);

/* Reads the frame at `*offset` and moves past it. -EAGAIN if it is not all there yet. */
int frame_read(int file, off_t *offset, struct received_frame *frame);
