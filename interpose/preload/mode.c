/* Finds out, once, what kind of sandbox this process is in. */
#include "interpose/preload/hooked_call.h"

#include <errno.h>
#include <stdatomic.h>

static enum sandbox_mode find_mode(void)
{
    if (platform_is_supervised())
        return MODE_SUPERVISED;
    int saved = errno;
    bool best_effort = best_effort_start();
    errno = saved;
    return best_effort ? MODE_BEST_EFFORT : MODE_OUTSIDE;
}

enum sandbox_mode sandbox_mode(void)
{
    static _Atomic enum sandbox_mode known;
    enum sandbox_mode mode = known;
    if (!mode)
        known = mode = find_mode();
    return mode;
}

/* Asks now, since later the program may have a filter that forbids the question. */
__attribute__((constructor)) static void start(void)
{
    sandbox_mode();
}
