/*
 * How a process in the sandbox talks to the collector: one message and one reply on a connection of
 * its own. Safe in a signal handler and after vfork.
 */
#pragma once

#include "interpose/wire/wire.h"

#include <sys/socket.h>

/* Holds the path of the collector's socket. */
#define COLLECTOR_VARIABLE "CORDON_ALONE"

/* A message is its kind, the sender's id, and what is listed here. */
enum talk_kind {
    TALK_HELLO,    /* a program has loaded the hooks; the reply is enum talk_flag, and the policy */
    TALK_QUERY,    /* question; the reply has a descriptor, and for "policy" the flags */
    TALK_JUDGE,    /* request, whether it is of a link being followed, given, call, caller */
    TALK_RESOLVED, /* name, address */
    TALK_SIGNAL,   /* the first argument of kill, call, caller */
    TALK_KINDS,
};

enum talk_flag { TALK_AUDITS = 1 << 0, TALK_TRACES = 1 << 1 };

struct talk {
    struct wire_writer writer;
    int fd;
    int error;
    size_t length;
    char buffer[256];
};

/* `connector` is connect, from behind any hook. */
void talk_start(struct talk *talk, const char *socket_path, enum talk_kind kind,
                int (*connector)(int, const struct sockaddr *, socklen_t));

/* Returns the reply, or -ENOTCONN if there was none. Sets `*fd`, if asked to, or makes it -1. */
int talk_finish(struct talk *talk, int *fd);
