/* What this process knows of the seccomp filters that it runs under. */
#include "interpose/preload/linux/gate.h"

#include <stdatomic.h>

static _Atomic int flags;
static atomic_bool has_own_filter;

bool platform_is_supervised(void)
{
    long answer = -SYSTEM_CALL(SYS_ioctl, -1, MESSAGE_HELLO);
    flags = answer >= HELLO_BASE ? (int)answer : 0;
    return flags;
}

int filters_sandbox_flags(void)
{
    return flags;
}

bool platform_has_own_filter(void)
{
    return has_own_filter;
}

void filters_expect_own(void)
{
    has_own_filter = true;
}
