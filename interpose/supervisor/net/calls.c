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

static int claim_take(struct claim *claim, const struct held *held, bool listens)
{
    int error = 0;
    pthread_mutex_lock(&claims_lock);
    for (const struct claim *other = claims; other; other = other->next)
        if (other->inode == held->inode && other->listens != listens)
            error = -EINVAL;
    if (!error) {
        *claim = (struct claim){.inode = held->inode, .listens = listens};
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

static bool is_inet(const struct held *held)
{
    return (held->family == AF_INET || held->family == AF_INET6) &&
           (held->type == SOCK_STREAM || held->type == SOCK_DGRAM);
}

/* Only a socket that came from outside can be of another kind. */
static int refuse_kind(const struct call *call)
{
    static const struct refusal refusal = {"socket", "of an inherited kind",
                                           "rules can govern only TCP, UDP and Unix sockets"};
    return call_refuse(call, EACCES, &refusal);
}

static int take_arguments(const struct call *call, struct held *held, struct held_address *address,
                          struct claim *claim)
{
    int error = held_take(call, (int)call->args[0], held);
    if (error < 0 || (error = held_read_address(call, call->args[1], call->args[2], address)) < 0)
        return error;
    return claim_take(claim, held, false);
}

/* A kept copy would hold the connection open after the program had closed it. Without the copy a
 * second connect cannot be performed, so a failure that is already known is told now. */
static int let_go(const struct held *held, int result)
{
    if (held->type == SOCK_DGRAM || held->family == AF_NETLINK || !kept_is_needed())
        return result;
    if (result == -EINPROGRESS && held_tcp_state(held->fd) == TCP_CLOSE) {
        int error = held_option(held, SOL_SOCKET, SO_ERROR);
        result = error > 0 ? -error : result;
    }
    if (result == 0 || result == -EINPROGRESS)
        kept_drop(held->inode);
    return result;
}

long net_connect(struct call *call)
{
    scoped_held struct held held = HELD_INIT;
    scoped_claim struct claim claim = {0};
    struct held_address address;
    int error = take_arguments(call, &held, &address, &claim);
    if (error < 0)
        return error == -ESTALE ? -EISCONN : error;
    if (is_inet(&held))
        return let_go(&held, inet_connect(call, &held, &address));
    if (held.family == AF_UNIX)
        return let_go(&held, unix_connect(call, &held, &address));
    if (held.family == AF_NETLINK)
        return held_connect(call, &held, &address.any, address.size, true);
    return refuse_kind(call);
}

long net_bind(struct call *call)
{
    scoped_held struct held held = HELD_INIT;
    scoped_claim struct claim claim = {0};
    struct held_address address;
    int error = take_arguments(call, &held, &address, &claim);
    if (error < 0)
        return error == -ESTALE ? -EINVAL : error;
    if (is_inet(&held))
        return inet_bind(call, &held, &address);
    if (held.family == AF_UNIX)
        return unix_bind(call, &held, &address);
    if (held.family == AF_NETLINK)
        return held_bind(call, &held, &address.any, address.size);
    return refuse_kind(call);
}

long net_listen(struct call *call)
{
    scoped_held struct held held = HELD_INIT;
    scoped_claim struct claim claim = {0};
    int error = held_take(call, (int)call->args[0], &held), backlog = (int)call->args[1];
    if (error == -ESTALE)
        return servers_has_inode(held.inode) ? 0 : -EINVAL;
    if (error < 0 || (error = claim_take(&claim, &held, true)) < 0)
        return error;
    servers_check_kernel();
    if (is_inet(&held))
        return let_go(&held, inet_listen(call, &held, backlog));
    if (held.family == AF_UNIX) /* it was judged when it was bound */
        return let_go(&held, held_listen(call, &held, backlog));
    return held.family == AF_NETLINK ? -EOPNOTSUPP : refuse_kind(call);
}
