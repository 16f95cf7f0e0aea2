/* The state that the supervisor's threads share. It does not change once the program runs. */
#pragma once

#include "interpose/backstop/filter/filter.h"
#include "interpose/backstop/floor.h"
#include "interpose/supervisor/call.h"

struct supervisor {
    const struct sandbox *sandbox;
    struct floor floor;
    unsigned switches; /* enum filter_switch and enum sandbox_flags */
    int listener;
    pid_t program;
};

static inline bool supervisor_has(const struct call *call, unsigned which)
{
    return call->supervisor->switches & which;
}
