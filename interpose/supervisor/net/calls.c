/* Handles connect, bind and listen: copies the socket and the address, and acts by family. */
#include "interpose/supervisor/net/inet.h"
#include "interpose/supervisor/net/net.h"
#include "interpose/supervisor/net/servers.h"
#include "interpose/supervisor/net/socket_cache.h"
#include "interpose/supervisor/net/unix.h"
#include "policy/base/scoped.h"

#include <netinet/tcp.h>
#include <pthread.h>
#include <utlist.h>

/* A call in progress on a TCP socket. A connect or bind that ran beside a listen could change the
 * address after it had been judged. */
struct claim {
    ino_t inode;
    bool listens;
    struct claim *prev, *next;
};

#define scoped_claim __attribute__((cleanup(claim_release)))

static pthread_mutex_t claims_lock = PTHREAD_MUTEX_INITIALIZER;
static struct claim *claims;

static int claim_take(struct claim *claim, const struct socket_copy *sock, bool listens)
{
    int error = 0;
    pthread_mutex_lock(&claims_lock);
    for (const struct claim *other = claims; other; other = other->next)
        if (other->inode == sock->inode && other->listens != listens)
            error = -EINVAL;
    if (!error) {
        *claim = (struct claim){.inode = sock->inode, .listens = listens};
        DL_APPEND(claims, claim);
    }
    pthread_mutex_unlock(&claims_lock);
    return error;
}

static void claim_release(struct claim *claim)
{
    if (!claim->inode)
        return;
    pthread_mutex_lock(&claims_lock);
    DL_DELETE(claims, claim);
    pthread_mutex_unlock(&claims_lock);
}

static bool is_inet(const struct socket_copy *sock)
{
    return (sock->family == AF_INET || sock->family == AF_INET6) &&
           (sock->type == SOCK_STREAM || sock->type == SOCK_DGRAM);
}

/* Only a socket that came from outside can be of another kind. */
static int refuse_kind(const struct call *call)
{
    static const struct refusal refusal = {"socket", "of an inherited kind",
                                           "rules can govern only TCP, UDP and Unix sockets"};
    return call_refuse(call, EACCES, &refusal);
}

static int take_arguments(const struct call *call, struct socket_copy *sock,
                          struct socket_address *address, struct claim *claim)
{
    int error = socket_copy_take(call, (int)call->args[0], sock);
    if (error < 0 ||
        (error = socket_copy_read_address(call, call->args[1], call->args[2], address)) < 0)
        return error;
    return claim_take(claim, sock, false);
}

/* A kept copy would hold the connection open after the program had closed it. Without the copy a
 * second connect cannot be performed, so a failure that is already known is told now. */
static int let_go(const struct socket_copy *sock, int result)
{
    if (sock->type == SOCK_DGRAM || sock->family == AF_NETLINK || !socket_cache_is_needed())
        return result;
    if (result == -EINPROGRESS && socket_copy_tcp_state(sock->fd) == TCP_CLOSE) {
        int error = socket_copy_option(sock, SOL_SOCKET, SO_ERROR);
        result = error > 0 ? -error : result;
    }
    if (result == 0 || result == -EINPROGRESS)
        socket_cache_drop(sock->inode);
    return result;
}

long net_connect(struct call *call)
{
    scoped_socket_copy struct socket_copy sock = SOCKET_COPY_INIT;
    scoped_claim struct claim claim = {0};
    struct socket_address address;
    int error = take_arguments(call, &sock, &address, &claim);
    if (error < 0)
        return error == -ESTALE ? -EISCONN : error;
    if (is_inet(&sock))
        return let_go(&sock, inet_connect(call, &sock, &address));
    if (sock.family == AF_UNIX)
        return let_go(&sock, unix_connect(call, &sock, &address));
    if (sock.family == AF_NETLINK)
        return socket_copy_connect(call, &sock, &address.any, address.size, true);
    return refuse_kind(call);
}

long net_bind(struct call *call)
{
    scoped_socket_copy struct socket_copy sock = SOCKET_COPY_INIT;
    scoped_claim struct claim claim = {0};
    struct socket_address address;
    int error = take_arguments(call, &sock, &address, &claim);
    if (error < 0)
        return error == -ESTALE ? -EINVAL : error;
    if (is_inet(&sock))
        return inet_bind(call, &sock, &address);
    if (sock.family == AF_UNIX)
        return unix_bind(call, &sock, &address);
    if (sock.family == AF_NETLINK)
        return socket_copy_bind(call, &sock, &address.any, address.size);
    return refuse_kind(call);
}

long net_listen(struct call *call)
{
    scoped_socket_copy struct socket_copy sock = SOCKET_COPY_INIT;
    scoped_claim struct claim claim = {0};
    int error = socket_copy_take(call, (int)call->args[0], &sock), backlog = (int)call->args[1];
    if (error == -ESTALE)
        return servers_has_inode(sock.inode) ? 0 : -EINVAL;
    if (error < 0 || (error = claim_take(&claim, &sock, true)) < 0)
        return error;
    servers_check_kernel();
    if (is_inet(&sock))
        return let_go(&sock, inet_listen(call, &sock, backlog));
    if (sock.family == AF_UNIX) /* it was judged when it was bound */
        return let_go(&sock, socket_copy_listen(call, &sock, backlog));
    return sock.family == AF_NETLINK ? -EOPNOTSUPP : refuse_kind(call);
}
