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
enum collector_kind {
    COLLECTOR_HELLO,    /* a program has loaded the hooks; the reply is enum collector_flag, and the
                           policy */
    COLLECTOR_QUERY,    /* question; the reply has a descriptor, and for "policy" the flags */
    COLLECTOR_JUDGE,    /* request, whether it is of a link being followed, given, call, caller */
    COLLECTOR_RESOLVED, /* name, address */
    COLLECTOR_SIGNAL,   /* the first argument of kill, call, caller */
    COLLECTOR_KINDS,
};

enum collector_flag { COLLECTOR_AUDITS = 1 << 0, COLLECTOR_TRACES = 1 << 1 };

struct collector_message {
    struct wire_writer writer;
    int fd;
    int error;
    size_t length;
    char buffer[256];
};

/* `connector` is connect, from behind any hook. */
void collector_message_start(struct collector_message *message, const char *socket_path,
                             enum collector_kind kind,
                             int (*connector)(int, const struct sockaddr *, socklen_t));

/* Returns the reply, or -ENOTCONN if there was none. Sets `*fd`, if asked to, or makes it -1. */
int collector_message_finish(struct collector_message *message, int *fd);
