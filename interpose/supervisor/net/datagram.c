/* Holds datagram sockets to the policy. */
#include "interpose/supervisor/net/datagram.h"

#include "interpose/supervisor/net/names.h"
#include "interpose/system/resolver.h"
#include "policy/base/scoped.h"

#include <linux/filter.h>
#include <resolv.h>
#include <string.h>

#define DISCARD_PORT 9

bool datagram_is_mediated(const struct sandbox *sandbox)
{
    return sandbox->audit || policy_has(sandbox->policy, TRAIT_ALLOWS_UDP);
}

static bool admin_limits_connections(const struct policy *policy)
{
    for (int i = 0; policy_has(policy, TRAIT_ADMIN_LIMITS) && i < policy_rule_count(policy); i++) {
        struct rule rule = policy_rule(policy, i);
        if (rule.layer == LAYER_ADMIN && rule.op == OP_CONNECT && rule.verdict != VERDICT_ALLOW)
            return true;
    }
    return false;
}

bool datagram_is_free(const struct sandbox *sandbox)
{
    return sandbox->audit && !admin_limits_connections(sandbox->policy);
}

int datagram_confine(int fd)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, SKF_AD_OFF + SKF_AD_IFINDEX),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, LOOPBACK_INDEX, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, UINT32_MAX),
        BPF_STMT(BPF_RET | BPF_K, 0),
    };
    const struct sock_fprog program = {COUNT(code), code};
    struct sock_filter locked[COUNT(code)] = {0};
    socklen_t count = COUNT(locked);
    const int on = 1;
    /* Only what is read back counts: the sandbox could attach its own just before the lock. */
    setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof program);
    if (setsockopt(fd, SOL_SOCKET, SO_LOCK_FILTER, &on, sizeof on) < 0 ||
        getsockopt(fd, SOL_SOCKET, SO_GET_FILTER, locked, &count) < 0)
        return -EACCES;
    return memcmp(locked, code, sizeof code) == 0 ? 0 : -EACCES;
}

/* On a UDP socket that is not connected, shutdown complains but takes effect. */
static int silence(int fd)
{
    return shutdown(fd, SHUT_WR) == 0 || errno == ENOTCONN ? 0 : -errno;
}

int datagram_seal(int fd, int family)
{
    int error = family == AF_UNIX ? 0 : datagram_confine(fd);
    return error < 0 ? error : silence(fd);
}

static bool is_dns(const struct endpoint *endpoint)
{
    /* Go sorts the addresses of localhost by connecting to this port on each. */
    return endpoint->port == NS_DEFAULTPORT &&
           (!address_is_loopback(endpoint->address) || host_is_name_server(endpoint->address));
}

/* Resolvers connect, without ever sending, to learn the route to each address that they sort.
 * glibc does so at the service's own port, and from within, so that no hook leaves a note. */
static bool only_probes_route(const struct call *call, const struct endpoint *endpoint)
{
    uint16_t port = endpoint->port;
    if (port == NS_DEFAULTPORT)
        return !is_dns(endpoint);
    return port == 0 || port == DISCARD_PORT || port == UINT16_MAX ||
           (!call->hook_info && address_is_loopback(endpoint->address));
}

static int apply(const struct call *call, const struct destination *destination, const char *given)
{
    if (destination->approved)
        return 0;
    return call_enforce(call, &destination->request, destination->decision, given);
}

int datagram_judge_connect(const struct call *call, const struct socket_copy *sock,
                           const union inet_address *address)
{
    struct destination destination;
    struct endpoint endpoint = address_endpoint(address);
    if (!datagram_is_mediated(call->sandbox) && !is_dns(&endpoint))
        return 0;
    names_decide(call->sandbox->policy, address, true, &destination);
    if (destination.decision.verdict != VERDICT_DENY || !only_probes_route(call, &endpoint))
        return apply(call, &destination, NULL);
    return call->sandbox->audit && !destination.decision.mandatory ? 0 : silence(sock->fd);
}

int datagram_judge_send(const struct call *call, const union inet_address *address,
                        const void *data, size_t size)
{
    struct destination destination;
    char asked[NS_MAXDNAME];
    const unsigned char *query = data;
    names_decide(call->sandbox->policy, address, true, &destination);
    bool named = destination.request.endpoint.port == NS_DEFAULTPORT && size > NS_HFIXEDSZ &&
                 dn_expand(query, query + size, query + NS_HFIXEDSZ, asked, sizeof asked) > 0;
    return apply(call, &destination, named ? asked : NULL);
}
