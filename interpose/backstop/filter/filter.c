/* Sets the switches of the filter that was compiled at build time, and installs it. */
#include "interpose/backstop/filter/filter.h"

#include "policy/base/scoped.h"

#include <linux/seccomp.h>
#include <sys/syscall.h>

static const struct sock_filter compiled[] = {
#include "filter.inc"
};

/* The generator leaves SECCOMP_RET_TRACE in place of each switch, and with no switch for hello. */
static uint32_t resolve_action(uint32_t action, unsigned switches)
{
    if ((action & SECCOMP_RET_ACTION_FULL) != SECCOMP_RET_TRACE)
        return action;
    unsigned needed = action & SECCOMP_RET_DATA;
    if (!needed)
        return SECCOMP_RET_ERRNO | HELLO_BASE | (switches & SWITCHES_IN_HELLO);
    return switches & needed ? SECCOMP_RET_ALLOW : SECCOMP_RET_USER_NOTIF;
}

size_t filter_make(unsigned switches, struct sock_filter code[FILTER_ROOM])
{
    _Static_assert(COUNT(compiled) <= FILTER_ROOM, "each instruction slows every start");
    for (size_t i = 0; i < COUNT(compiled); i++) {
        code[i] = compiled[i];
        if (code[i].code == (BPF_RET | BPF_K))
            code[i].k = resolve_action(code[i].k, switches);
    }
    return COUNT(compiled);
}

int filter_install(unsigned switches)
{
    struct sock_filter code[FILTER_ROOM];
    struct sock_fprog program = {(unsigned short)filter_make(switches, code), code};
    /* Without WAIT_KILLABLE_RECV a signal could restart a call that has been performed already.
     * SPEC_ALLOW keeps the program's speculation settings, and so its speed, as they were. */
    unsigned flags = SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV |
                     SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    return (int)or_errno(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program));
}
