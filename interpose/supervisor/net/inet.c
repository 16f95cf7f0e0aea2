/* Judges and performs connect, bind and listen on TCP and UDP sockets. */
#include "interpose/supervisor/net/inet.h"

#include "interpose/supervisor/net/datagram.h"
#include "interpose/supervisor/net/handshake.h"
#include "interpose/supervisor/net/inspected.h"
#include "interpose/supervisor/net/names.h"
#include "interpose/supervisor/net/proxied.h"
#include "interpose/supervisor/net/servers.h"
#include "policy/base/scoped.h"

#include <netinet/tcp.h>
#include <string.h>

int inet_check(const struct socket_copy *sock, const struct socket_address *address)
{
    int family = address->any.sa_family;
    size_t least = family == AF_INET6 ? offsetof(struct sockaddr_in6, sin6_scope_id)
                                      : sizeof(struct sockaddr_in);
    if (address->size < least)
        return -EINVAL;
    return family == AF_INET || (family == AF_INET6 && sock->family == AF_INET6) ? 0
                                                                                 : -EAFNOSUPPORT;
}

void inet_aim(union inet_address *address)
{
    if (address_is_wildcard(address_endpoint(address).address))
        address_set_loopback(address);
}

static bool is_enforced(const struct call *call, struct decision decision)
{
    return decision_is_enforced(decision, call->sandbox->audit);
}

static int perform_connect(const struct call *call, const struct socket_copy *sock,
                           const struct socket_address *address)
{
    return socket_copy_connect(call, sock, &address->any, address->size, false);
}

static int connect_to_own(const struct call *call, const struct socket_copy *sock,
                          const struct socket_address *address, const struct endpoint *endpoint)
{
    struct handshake *handshake = handshake_begin(sock, endpoint);
    if (!handshake)
        return -ENOBUFS;
    int result = perform_connect(call, sock, address);
    return handshake_end(handshake) ? result : -ECONNREFUSED;
}

/* To an address that has been let through. */
static int connect_allowed(const struct call *call, const struct socket_copy *sock,
                           const struct socket_address *address,
                           const struct destination *destination)
{
    struct diversion diversion = {.address = address->inet};
    if (!call->sandbox->inspector)
        return perform_connect(call, sock, address);
    call_begin_blocking(call);
    bool inspected = inspected_find_host(destination, diversion.host);
    call_end_blocking(call);
    if (!inspected)
        return perform_connect(call, sock, address);
    /* As it would be outside, so that a script can wait for a server to start. */
    if (destination->local && servers_at_port(&destination->request.endpoint) == SERVER_NONE)
        return socket_copy_tcp_state(sock->fd) == TCP_ESTABLISHED ? -EISCONN : -ECONNREFUSED;
    return proxied_divert(call, sock, &diversion);
}

static int connect_stream(const struct call *call, const struct socket_copy *sock,
                          const struct socket_address *address)
{
    if (proxied_expect(call, sock, &address->inet))
        return perform_connect(call, sock, address);
    struct destination destination;
    names_decide(call->sandbox->policy, &address->inet, false, &destination);
    const struct endpoint *endpoint = &destination.request.endpoint;
    enum server server = destination.decision.verdict != VERDICT_ALLOW && destination.local
                             ? servers_at_port(endpoint)
                             : SERVER_FOREIGN;
    int error = 0;
    if (server == SERVER_FOREIGN && !destination.approved)
        error = call_enforce(call, &destination.request, destination.decision, NULL);
    else if (server == SERVER_OWN && is_enforced(call, destination.decision))
        return connect_to_own(call, sock, address, endpoint);
    else if (server == SERVER_NONE && is_enforced(call, destination.decision))
        error = socket_copy_tcp_state(sock->fd) == TCP_ESTABLISHED ? -EISCONN : -ECONNREFUSED;
    return error < 0 ? error : connect_allowed(call, sock, address, &destination);
}

int inet_connect(const struct call *call, const struct socket_copy *sock,
                 struct socket_address *address)
{
    if (address->any.sa_family == AF_UNSPEC)
        return perform_connect(call, sock, address); /* which disconnects */
    int error = inet_check(sock, address);
    if (error < 0)
        return error;
    inet_aim(&address->inet);
    if (sock->type == SOCK_STREAM)
        return connect_stream(call, sock, address);
    error = datagram_judge_connect(call, sock, &address->inet);
    return error < 0 ? error : perform_connect(call, sock, address);
}

struct service {
    struct request request;
    struct decision decision;
    bool confined; /* a wildcard that is to serve loopback alone */
};

static struct service decide_service(const struct call *call, const struct socket_copy *sock,
                                     union inet_address address)
{
    const struct policy *policy = call->sandbox->policy;
    struct service asked = {.request = {.op = OP_LISTEN, .endpoint = address_endpoint(&address)}};
    asked.request.endpoint.udp = sock->type == SOCK_DGRAM;
    asked.decision = policy_decide(policy, &asked.request);
    if (asked.decision.verdict != VERDICT_DENY ||
        !address_is_wildcard(asked.request.endpoint.address))
        return asked;
    struct service local = {asked.request, .confined = is_enforced(call, asked.decision)};
    address_set_loopback(&address);
    memcpy(local.request.endpoint.address, address_endpoint(&address).address, 16);
    local.decision = policy_decide(policy, &local.request);
    return local;
}

/*
 * Port 0 only picks a client's source address. A TCP socket takes nothing in until it listens, and
 * is judged then; here it is only kept from taking a port on which it could never listen.
 */
int inet_bind(const struct call *call, const struct socket_copy *sock,
              struct socket_address *address)
{
    if (sock->family == AF_INET && address->any.sa_family == AF_UNSPEC &&
        address->inet.v4.sin_addr.s_addr == htonl(INADDR_ANY))
        address->any.sa_family = AF_INET;
    int error = inet_check(sock, address);
    if (error == 0 && address_endpoint(&address->inet).port != 0) {
        struct service service = decide_service(call, sock, address->inet);
        bool hopeless =
            service.decision.verdict == VERDICT_DENY && is_enforced(call, service.decision);
        if (sock->type == SOCK_DGRAM || hopeless)
            error = call_enforce(call, &service.request, service.decision, NULL);
        if (error == 0 && sock->type == SOCK_DGRAM && service.confined)
            error = datagram_confine(sock->fd);
    }
    return error < 0 ? error : socket_copy_bind(call, sock, &address->any, address->size);
}

/* Binds a socket that is not bound, as listen would, so that what is judged is what will listen.
 * One that has given its port back still shows it, and gets it again. */
static int pin_address(const struct call *call, const struct socket_copy *sock,
                       union inet_address *address)
{
    socklen_t size = sizeof *address;
    if (getsockname(sock->fd, &address->any, &size) < 0)
        return -errno;
    int error = socket_copy_bind(call, sock, &address->any, size);
    if (error < 0 && error != -EINVAL)
        return error;
    return or_errno(getsockname(sock->fd, &address->any, &size));
}

/* Undoing this takes CAP_NET_RAW, which nothing in the sandbox has. */
static int confine_stream(const struct socket_copy *sock)
{
    const int device = LOOPBACK_INDEX;
    setsockopt(sock->fd, SOL_SOCKET, SO_BINDTOIFINDEX, &device, sizeof device);
    return socket_copy_option(sock, SOL_SOCKET, SO_BINDTOIFINDEX) == device ? 0 : -EACCES;
}

int inet_listen(const struct call *call, const struct socket_copy *sock, int backlog)
{
    union inet_address address = {0};
    if (sock->type != SOCK_STREAM)
        return -EOPNOTSUPP;
    int state = socket_copy_tcp_state(sock->fd);
    if (state != TCP_CLOSE && state != TCP_LISTEN)
        return -EINVAL;
    int error = pin_address(call, sock, &address);
    if (error < 0)
        return error;
    struct service service = decide_service(call, sock, address);
    if (service.confined && confine_stream(sock) < 0) {
        service.request.endpoint = address_endpoint(&address);
        service.decision = policy_decide(call->sandbox->policy, &service.request);
    }
    if ((error = call_enforce(call, &service.request, service.decision, NULL)) < 0 ||
        (error = servers_add(sock, NULL)) < 0)
        return error;
    if (call->sandbox->inspector)
        inspected_note_listener(address_endpoint(&address).port);
    return socket_copy_listen(call, sock, backlog);
}
