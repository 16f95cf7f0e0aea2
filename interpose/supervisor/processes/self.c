/* Serves the calls by which a process changes itself. Each verdict rests on registers alone. */
#include "interpose/supervisor/credentials.h"
#include "interpose/supervisor/handlers.h"
#include "interpose/supervisor/net/datagram.h"
#include "interpose/supervisor/supervisor.h"
#include "policy/base/scoped.h"

#include <errno.h>
#include <linux/capability.h>
#include <netinet/in.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

long self_unshare(struct call *call)
{
    return call_refuse(call, EPERM,
                       &(struct refusal){"syscall", call->name,
                                         "a new namespace would change what paths and addresses "
                                         "mean; turn off the program's own sandbox"});
}

long self_prctl(struct call *call)
{
    int option = (int)call->args[0];
    /* Its memory, and so its arguments, could no longer be read. What it fears is other processes,
     * and none outside the sandbox gains by this. */
    if (option == PR_SET_DUMPABLE && call->args[1] == 0)
        return 0;
    if ((option == PR_CAPBSET_DROP || option == PR_SET_SECUREBITS) &&
        !supervisor_has(call, SWITCH_FIXED_IDS))
        credentials_may_differ();
    return CALL_CONTINUE;
}

long self_landlock(struct call *call)
{
    (void)call;
    return -EOPNOTSUPP;
}

/* The filter gives this answer itself, so it still applies when the supervisor is gone. */
long self_new_listener(struct call *call)
{
    (void)call;
    return -EBUSY;
}

static const struct id_call {
    int nr, count;
    bool of_user;
} id_calls[] = {
    {__NR_setuid, 1, true},    {__NR_setgid, 1, false},    {__NR_setfsuid, 1, true},
    {__NR_setfsgid, 1, false}, {__NR_setreuid, 2, true},   {__NR_setregid, 2, false},
    {__NR_setresuid, 3, true}, {__NR_setresgid, 3, false},
};

static bool names_other_id(const struct call *call, const struct id_call *row)
{
    uid_t own = row->of_user ? geteuid() : getegid();
    for (int i = 0; i < row->count; i++)
        if ((uid_t)call->args[i] != (uid_t)-1 && (uid_t)call->args[i] != own)
            return true;
    return false;
}

long self_change_ids(struct call *call)
{
    const struct id_call *row = NULL;
    for (size_t i = 0; i < COUNT(id_calls); i++)
        row = id_calls[i].nr == call->nr ? &id_calls[i] : row;
    bool other = row && names_other_id(call, row);
    /* Its memory could no longer be read, so its calls would fail with nothing to explain them. */
    if (other && credentials_include(row->of_user ? CAP_SETUID : CAP_SETGID) &&
        !credentials_include(CAP_SYS_PTRACE))
        return call_refuse(call, EPERM,
                           &(struct refusal){"syscall", call->name,
                                             "Cordon needs CAP_SYS_PTRACE to follow a change of "
                                             "user or group; start it as that user, or give the "
                                             "container --cap-add SYS_PTRACE"});
    /* posix_spawn resets the effective ids to the real ones, which for root changes nothing. */
    if (!row || other || geteuid() != 0 || getegid() != 0)
        credentials_may_differ();
    return CALL_CONTINUE;
}

static bool joins_group(int level, int option)
{
    if (option == MCAST_JOIN_GROUP || option == MCAST_JOIN_SOURCE_GROUP)
        return level == IPPROTO_IP || level == IPPROTO_IPV6;
    if (level == IPPROTO_IP)
        return option == IP_ADD_MEMBERSHIP || option == IP_ADD_SOURCE_MEMBERSHIP;
    return level == IPPROTO_IPV6 && option == IPV6_JOIN_GROUP;
}

long self_socket_option(struct call *call)
{
    int level = (int)call->args[1], option = (int)call->args[2];
    if (joins_group(level, option) && !datagram_is_mediated(call->sandbox))
        return call_refuse(
            call, EPERM,
            &(struct refusal){
                "socket", "multicast group",
                "joining one is announced to other hosts; it takes a udp: rule under [connect]"});
    bool routes = level == IPPROTO_IP ? option == IP_OPTIONS
                                      : level == IPPROTO_IPV6 &&
                                            (option == IPV6_RTHDR || option == IPV6_2292RTHDR ||
                                             option == IPV6_2292PKTOPTIONS);
    if (!routes || (int)call->args[4] == 0)
        return CALL_CONTINUE;
    return call_refuse(call, EPERM,
                       &(struct refusal){"socket", "source route",
                                         "it sends packets to a first hop that no rule names"});
}
