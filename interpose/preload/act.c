/* Learns what kind of sandbox this process is in, and routes each hooked call accordingly. */
#include "interpose/preload/act.h"

#include <errno.h>
#include <stdatomic.h>

static enum setting find_setting(void)
{
    if (platform_is_supervised())
        return SETTING_SUPERVISED;
    int saved = errno;
    bool alone = best_effort_start();
    errno = saved;
    return alone ? SETTING_BEST_EFFORT : SETTING_OUTSIDE;
}

enum setting act_setting(void)
{
    static _Atomic enum setting known;
    enum setting setting = known;
    if (!setting)
        known = setting = find_setting();
    return setting;
}

/* Asks now, since later the program may have a filter that forbids the question. */
__attribute__((constructor)) static void start(void)
{
    act_setting();
}

int act_vet(const struct act *act)
{
    if (act_setting() != SETTING_BEST_EFFORT)
        return 0;
    int saved = errno;
    int refusal = best_effort_judge(act);
    errno = saved;
    return refusal;
}

long act_perform(const struct act *act)
{
    int refusal = act_vet(act);
    return refusal ? refusal : platform_perform(act);
}
