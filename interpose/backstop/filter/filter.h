/*
 * The seccomp filter. It is compiled once, at build time, with switches that each run sets: a call
 * behind a switch passes if the switch is on, and goes to the supervisor otherwise.
 */
#pragma once

#include "interpose/protocol.h"

#include <linux/filter.h>
#include <stddef.h>

/* The gates of enum sandbox_flags are switches too. */
enum filter_switch {
    SWITCH_LANDLOCKED = 1 << 8,  /* Landlock keeps tracing inside the sandbox */
    SWITCH_SCOPED = 1 << 9,      /* and signals */
    SWITCH_FIXED_IDS = 1 << 10,  /* no process can come to have other credentials */
    SWITCH_PLAIN_SEND = 1 << 11, /* no datagram socket can write */
    SWITCH_TAKES_FDS = 1 << 12,  /* the supervisor has pidfd_getfd */
};
#define SWITCHES_IN_HELLO 0xff

#define FILTER_ROOM 400

/* Writes the program with its switches set, and returns its length. */
size_t filter_make(unsigned switches, struct sock_filter code[FILTER_ROOM]);

/* Confines the calling thread and returns the listener, or -errno. Safe after vfork. */
int filter_install(unsigned switches);
