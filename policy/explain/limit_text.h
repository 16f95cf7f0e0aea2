/* Writes the value of a limit as a policy would have it. */
#pragma once

#include "policy/match/policy.h"

struct limit_text {
    char text[32];
};

/* In the largest unit that loses nothing: 90s, 10m, 1536M. */
struct limit_text limit_text(enum limit limit, uint64_t value);
