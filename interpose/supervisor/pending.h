/* Decides when a signal should end a call that the supervisor is blocked in. */
#pragma once

#include "interpose/supervisor/call.h"

/* What was seen last time. It starts as zero. */
struct pending {
    uint64_t shared;
    int ticks_pending;
};

/* 0 to go on waiting, or the error to answer the call with. */
long pending_interruption(const struct call *call, struct pending *pending);
