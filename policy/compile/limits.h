/* The units in which limits are written. */
#pragma once

#include "policy/match/policy.h"

struct unit {
    const char *name;
    uint64_t factor; /* in milliseconds, bytes or processes */
};

/* Ends with a NULL name. The smallest is first, and a unit's usual spelling precedes its others. */
const struct unit *limit_units(enum limit limit);

/* A whole or decimal number and a unit, such as 1.5G or 10 min. Returns 0 for anything else. */
uint64_t limit_parse(enum limit limit, const char *text);
