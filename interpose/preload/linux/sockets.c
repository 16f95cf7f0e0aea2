/* Sends socket calls to the supervisor with their call site. */
#include "interpose/lookup.h"
#include "interpose/preload/hook.h"
#include "interpose/preload/linux/dns.h"
#include "interpose/preload/linux/gate.h"
#include "interpose/preload/network.h"

int supervised_connect(struct call_site site, int fd, const struct sockaddr *address,
                       socklen_t size)
{
    if (dns_take_over(fd, address, size))
        return 0;
    const struct system_call call = {SYS_connect, {fd, (long)address, size}};
    return hook_result(syscall_to_supervisor(&call, site, true));
}

int supervised_bind(struct call_site site, int fd, const struct sockaddr *address, socklen_t size)
{
    const struct system_call call = {SYS_bind, {fd, (long)address, size}};
    return hook_result(syscall_to_supervisor(&call, site, false));
}

int supervised_listen(struct call_site site, int fd, int backlog)
{
    const struct system_call call = {SYS_listen, {fd, backlog}};
    return hook_result(syscall_to_supervisor(&call, site, false));
}

static bool is_connected_udp(int fd, union inet_address *peer, socklen_t *size)
{
    int protocol = 0;
    socklen_t length = sizeof protocol;
    SYSTEM_CALL(SYS_getsockopt, fd, SOL_SOCKET, SO_PROTOCOL, (long)&protocol, (long)&length);
    return protocol == IPPROTO_UDP && SYSTEM_CALL(SYS_getpeername, fd, (long)peer, (long)size) == 0;
}

/* A UDP socket that the supervisor has shut gives a bare EPIPE. With the address spelt out, the
 * call reaches the supervisor, which explains it. */
ssize_t hook_send(int fd, const void *data, size_t size, int flags)
{
    union inet_address peer;
    socklen_t length = sizeof peer;
    ssize_t sent = NEXT(send)(fd, data, size, flags);
    if (sent < 0 && errno == ENOTSOCK)
        return dns_send(CALL_SITE, fd, data, size);
    if (sent < 0 && errno == EPIPE && SUPERVISED && !platform_has_own_filter() &&
        is_connected_udp(fd, &peer, &length))
        return sendto(fd, data, size, flags, &peer.any, length);
    return sent;
}
