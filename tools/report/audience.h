/* Tells whether messages are for a model or for a person. */
#pragma once

#include <stdbool.h>
#include <stdlib.h>

static inline bool audience_is_model(void)
{
    const char *agent = getenv("CORDON_AGENT");
    return agent && agent[0];
}
