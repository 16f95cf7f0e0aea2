/* Makes the sandbox's sockets, of those kinds alone whose traffic the policy can govern. */
#include "interpose/supervisor/net/datagram.h"
#include "interpose/supervisor/net/net.h"
#include "interpose/supervisor/net/socket_cache.h"
#include "policy/base/scoped.h"

#include <linux/netlink.h>

#define TYPE_FLAGS (SOCK_NONBLOCK | SOCK_CLOEXEC)

struct kind {
    int family;
    int type;
    int protocol;
};

static const struct kind allowed_kinds[] = {
    {AF_UNIX, SOCK_STREAM, PF_UNIX},         {AF_UNIX, SOCK_SEQPACKET, PF_UNIX},
    {AF_UNIX, SOCK_DGRAM, PF_UNIX},          {AF_INET, SOCK_STREAM, IPPROTO_TCP},
    {AF_INET6, SOCK_STREAM, IPPROTO_TCP},    {AF_INET, SOCK_DGRAM, IPPROTO_UDP},
    {AF_INET6, SOCK_DGRAM, IPPROTO_UDP},     {AF_NETLINK, SOCK_RAW, NETLINK_ROUTE},
    {AF_NETLINK, SOCK_DGRAM, NETLINK_ROUTE},
};

static struct kind read_kind(const struct call *call)
{
    struct kind kind = {(int)call->args[0], (int)call->args[1] & ~TYPE_FLAGS, (int)call->args[2]};
    if (kind.family == AF_UNIX && kind.type == SOCK_RAW)
        kind.type = SOCK_DGRAM; /* as the kernel has it */
    return kind;
}

static bool is_allowed(struct kind kind)
{
    for (const struct kind *at = allowed_kinds; at < allowed_kinds + COUNT(allowed_kinds); at++)
        if (at->family == kind.family && at->type == kind.type &&
            (at->protocol == kind.protocol || kind.protocol == 0))
            return true;
    return false;
}

static const char *describe(struct kind kind, bool raw)
{
    if (raw)
        return "raw";
    if (kind.family == AF_NETLINK)
        return "netlink";
    return kind.protocol == IPPROTO_ICMP || kind.protocol == IPPROTO_ICMPV6 ? "ping" : "unusual";
}

static int refuse(const struct call *call, struct kind kind)
{
    bool inet = kind.family == AF_INET || kind.family == AF_INET6;
    bool raw =
        kind.family == AF_PACKET || (inet && (kind.type == SOCK_RAW || kind.type == SOCK_PACKET));
    /* Programs try these in passing, and do without where the kernel lacks them. */
    if ((inet && !raw && (kind.protocol == IPPROTO_MPTCP || kind.protocol == IPPROTO_SCTP)) ||
        (kind.family == AF_NETLINK &&
         (kind.protocol == NETLINK_AUDIT || kind.protocol == NETLINK_KOBJECT_UEVENT)) ||
        kind.family == AF_UNIX)
        return -EPROTONOSUPPORT;
    if (kind.family <= AF_UNSPEC || kind.family >= AF_MAX)
        return -EAFNOSUPPORT;
    char target[96];
    snprintf(target, sizeof target, "%s (family %d, type %d, protocol %d)", describe(kind, raw),
             kind.family, kind.type, kind.protocol);
    const struct refusal refusal = {
        "socket", target, "rules can govern only TCP, UDP and Unix sockets, so no others are made"};
    return call_refuse(call, raw ? EPERM : EACCES, &refusal);
}

static int make(const struct call *call, struct kind kind, bool pair, int fds[2])
{
    int type = kind.type | SOCK_CLOEXEC | ((int)call->args[1] & SOCK_NONBLOCK);
    int result = caller_impersonate(call, false);
    if (result < 0)
        return result;
    if (pair)
        result = or_errno(socketpair(kind.family, type, kind.protocol, fds));
    else
        result = fds[0] = or_errno(socket(kind.family, type, kind.protocol));
    caller_end_impersonation(call);
    return result;
}

long net_socket(struct call *call)
{
    struct kind kind = read_kind(call);
    if (!is_allowed(kind))
        return refuse(call, kind);
    bool sealed = kind.type == SOCK_DGRAM && kind.family != AF_NETLINK &&
                  !datagram_is_mediated(call->sandbox);
    bool kept = socket_cache_is_needed();
    if (!sealed && !kept)
        return CALL_CONTINUE; /* all was in registers, which the caller cannot change */
    socket_copy_raise_limit();
    int made[2];
    scoped_fd int fd = make(call, kind, false, made);
    int error = fd >= 0 && sealed ? datagram_seal(fd, kind.family) : fd;
    if (error < 0)
        return error;
    bool close_on_exec = call->args[1] & SOCK_CLOEXEC;
    return kept ? socket_cache_give(call, fd, close_on_exec)
                : call_return_fd(call, fd, close_on_exec);
}

long net_socketpair(struct call *call)
{
    struct kind kind = read_kind(call);
    if (kind.family != AF_UNIX || !is_allowed(kind))
        return -EOPNOTSUPP;
    bool mediated = datagram_is_mediated(call->sandbox);
    if (kind.type != SOCK_DGRAM || (mediated && !socket_cache_is_needed()))
        return CALL_CONTINUE;
    /* A datagram pair could send to any path. This kind keeps message boundaries too. */
    kind.type = mediated ? SOCK_DGRAM : SOCK_SEQPACKET;
    int made[2], numbers[2] = {-1, -1};
    int error = caller_write(call, call->args[3], numbers, sizeof numbers);
    if (error < 0 || (error = make(call, kind, true, made)) < 0)
        return error;
    for (size_t i = 0; i < COUNT(made); i++) {
        scoped_fd int fd = made[i];
        if (error >= 0)
            error = numbers[i] = (mediated ? socket_cache_give
                                           : call_add_fd)(call, fd, call->args[1] & SOCK_CLOEXEC);
    }
    return error < 0 ? error : caller_write(call, call->args[3], numbers, sizeof numbers);
}
