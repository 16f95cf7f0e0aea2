/* Tells whether messages are for a model or for a person. */
#include "tools/report/audience.h"

#include <stdlib.h>

_Thread_local bool audience_is_step;

bool audience_is_model(void)
{
    const char *agent = getenv("CORDON_AGENT");
    return audience_is_step || (agent && agent[0]);
}
