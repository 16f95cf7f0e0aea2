/* Routes each hooked call according to the kind of sandbox. */
#include "interpose/preload/hooked_call.h"

#include <errno.h>

int hooked_call_check(const struct hooked_call *hooked)
{
    if (sandbox_mode() != MODE_BEST_EFFORT)
        return 0;
    int saved = errno;
    int refusal = best_effort_check(hooked);
    errno = saved;
    return refusal;
}

long hooked_call_perform(const struct hooked_call *hooked)
{
    int refusal = hooked_call_check(hooked);
    return refusal ? refusal : platform_perform(hooked);
}
