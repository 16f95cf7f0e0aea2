/* Handles sendto, sendmsg and sendmmsg, whose address can take a datagram anywhere. */
#include "interpose/supervisor/credentials.h"
#include "interpose/supervisor/net/datagram.h"
#include "interpose/supervisor/net/inet.h"
#include "interpose/supervisor/net/net.h"
#include "interpose/supervisor/net/outgoing.h"
#include "interpose/supervisor/net/unix.h"
#include "interpose/system/process.h"
#include "policy/base/scoped.h"

#include <signal.h>
#include <sys/syscall.h>
#include <sys/uio.h>

/* Whether a send is within the policy whatever socket and address the caller slips in: because no
 * datagram socket can send, or because an audit has nothing to enforce. */
static bool any_send_is_safe(const struct sandbox *sandbox)
{
    return !datagram_is_mediated(sandbox) || datagram_is_free(sandbox);
}

static int refuse_out_of_reach(const struct call *call)
{
    static const struct refusal refusal = {
        "socket", "sendmsg",
        "with a udp: rule the supervisor must make each such call, and it cannot where "
        "pidfd_getfd is refused; drop the rule, or give the container --cap-add SYS_PTRACE"};
    return call_refuse(call, EACCES, &refusal);
}

static bool takes_addresses(const struct socket_copy *sock)
{
    return sock->type == SOCK_DGRAM && sock->family != AF_NETLINK;
}

static int aim(const struct call *call, const struct socket_copy *sock, struct outgoing *outgoing,
               struct resolved_path *resolved)
{
    struct socket_address *address = &outgoing->address;
    if (address->size == 0 || !takes_addresses(sock))
        return 0;
    if (sock->family == AF_UNIX)
        return unix_aim(call, sock, address, resolved);
    /* To IPv6 this family means no address, and to IPv4 an address like any other. */
    if (address->any.sa_family == AF_UNSPEC && sock->family == AF_INET6) {
        address->size = 0;
        return 0;
    }
    if (address->any.sa_family == AF_UNSPEC)
        address->any.sa_family = AF_INET;
    int error = inet_check(sock, address);
    if (error < 0)
        return error;
    inet_aim(&address->inet);
    return datagram_judge_send(call, &address->inet, outgoing->data, outgoing->size);
}

static long send_as_caller(const struct call *call, const struct socket_copy *sock,
                           struct outgoing *outgoing, int flags)
{
    long sent = caller_impersonate(call, false);
    if (sent == 0 && sock->family == AF_UNIX && credentials_differ())
        sent = outgoing_name_sender(outgoing);
    const struct msghdr header = {
        .msg_name = outgoing->address.size ? &outgoing->address.any : NULL,
        .msg_namelen = outgoing->address.size,
        .msg_iov = &(struct iovec){outgoing->data, outgoing->size},
        .msg_iovlen = 1,
        .msg_control = outgoing->control,
        .msg_controllen = outgoing->control_size,
    };
    if (sent == 0)
        sent = or_errno(sendmsg(sock->fd, &header, flags | MSG_NOSIGNAL));
    caller_end_impersonation(call);
    return sent;
}

/* Goes on until the socket is full: after a short count, a program waits to hear that it no longer
 * is. */
static long send_portions(const struct call *call, const struct socket_copy *sock,
                          struct outgoing *outgoing, int flags)
{
    for (long total = 0;;) {
        long sent = send_as_caller(call, sock, outgoing,
                                   outgoing->unread ? flags & ~(MSG_OOB | MSG_EOR) : flags);
        if (sent < 0)
            return total ? total : sent;
        total += sent;
        if ((size_t)sent < outgoing->size || !outgoing->unread ||
            outgoing_read_more(call, outgoing) < 0)
            return total;
    }
}

static long transmit(const struct call *call, const struct socket_copy *sock,
                     struct outgoing *outgoing, int flags)
{
    scoped_resolved_path struct resolved_path resolved = RESOLVED_PATH_INIT;
    long sent = aim(call, sock, outgoing, &resolved);
    if (sent < 0)
        return sent;
    call_begin_blocking(call);
    sent = send_portions(call, sock, outgoing, flags);
    call_end_blocking(call);
    struct process caller;
    if (sent == -EPIPE && sock->type == SOCK_STREAM && !(flags & MSG_NOSIGNAL) &&
        process_find(call->tid, &caller) == 0)
        tgkill(caller.pid, call->tid, SIGPIPE);
    return sent;
}

static long send_to(const struct call *call, const struct socket_copy *sock, int flags)
{
    scoped_outgoing struct outgoing outgoing = {0};
    outgoing.parts[0] = (struct iovec){(void *)(uintptr_t)call->args[1], call->args[2]};
    int error = socket_copy_read_address(call, call->args[4], call->args[4] ? call->args[5] : 0,
                                         &outgoing.address);
    if (error < 0 || (error = outgoing_read_data(call, sock, 1, &outgoing)) < 0)
        return error;
    return transmit(call, sock, &outgoing, flags);
}

static long send_message(const struct call *call, const struct socket_copy *sock, uint64_t pointer,
                         int flags, size_t *size)
{
    scoped_outgoing struct outgoing outgoing = {0};
    struct msghdr header;
    int error = caller_read(call, pointer, &header, sizeof header);
    if (error < 0)
        return error;
    bool safe = any_send_is_safe(call->sandbox);
    if (safe && !header.msg_name)
        return CALL_CONTINUE;
    error = outgoing_read_message(call, sock, &header, &outgoing);
    if (error == -ESTALE)
        return safe ? CALL_CONTINUE : refuse_out_of_reach(call);
    if (error < 0)
        return error;
    *size = outgoing.size + outgoing.unread;
    return transmit(call, sock, &outgoing, flags);
}

static long send_messages(const struct call *call, const struct socket_copy *sock, int flags)
{
    unsigned count = (unsigned)call->args[2] < UIO_MAXIOV ? (unsigned)call->args[2] : UIO_MAXIOV;
    for (unsigned i = 0; i < count; i++) {
        uint64_t entry = call->args[1] + i * sizeof(struct mmsghdr);
        size_t size = 0;
        long sent = send_message(call, sock, entry, flags, &size);
        unsigned length = sent;
        if (sent >= 0)
            sent = caller_write(call, entry + offsetof(struct mmsghdr, msg_len), &length,
                                sizeof length);
        if (sent < 0)
            return i > 0 ? (long)i : sent;
        if (length < size) /* the next would leave a hole in the stream */
            return i + 1;
    }
    return count;
}

long net_send(struct call *call)
{
    scoped_socket_copy struct socket_copy sock = SOCKET_COPY_INIT;
    int flags = (int)call->args[call->nr == SYS_sendmsg ? 2 : 3];
    /* This is what a kernel without Fast Open says, and clients then call connect. */
    if (flags & MSG_FASTOPEN)
        return -EOPNOTSUPP;
    int error = socket_copy_take(call, (int)call->args[0], &sock);
    if ((error < 0 || !takes_addresses(&sock)) && any_send_is_safe(call->sandbox))
        return CALL_CONTINUE;
    if (error < 0)
        return error == -ESTALE ? refuse_out_of_reach(call) : error;
    /* The kernel would read the supervisor's buffer later, when it holds something else. */
    if (flags & MSG_ZEROCOPY)
        return -ENOBUFS;
    if (call->nr == SYS_sendto)
        return send_to(call, &sock, flags);
    if (call->nr == SYS_sendmsg)
        return send_message(call, &sock, call->args[1], flags, &(size_t){0});
    return send_messages(call, &sock, flags);
}
