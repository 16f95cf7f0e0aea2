/*
 * How the host and the guest talk: frames appended to two plain files, since no socket or FIFO
 * crosses into gVisor or a virtual machine. The guest unlinks both before the program starts.
 */
#pragma once

#include "interpose/wire/frame.h"

#define GUEST_ROOT "/.cordon"
#define GUEST_BIN GUEST_ROOT "/bin"
#define GUEST_LIB GUEST_ROOT "/lib/cordon"
#define GUEST_CHANNEL GUEST_ROOT "/channel"
#define TO_GUEST "to-guest"
#define TO_HOST "to-host"

/* How often each side looks for more frames. */
#define CHANNEL_POLL_MS 5
