/* Judges where a client of the proxy wants to go, and connects there. */
#include "interpose/proxy/route.h"

#include "interpose/proxy/stream.h"
#include "interpose/system/resolver.h"
#include "policy/base/scoped.h"

#include <netdb.h>
#include <string.h>

/* In milliseconds. An address that stays silent must not keep the next from being tried. */
#define PATIENCE_WITH_MORE_LEFT 4000
#define PATIENCE_WITH_LAST 120000

static enum passage decide(const struct route *route, struct endpoint *endpoint)
{
    return route->proxy->decide(route->proxy->context, endpoint);
}

static bool judge(const struct route *route, const struct endpoint *endpoint)
{
    return route->proxy->judge(route->proxy->context, route->client, endpoint);
}

static int dial(const struct route *route, const union inet_address *address, bool last)
{
    int fd = stream_connect(address, last ? PATIENCE_WITH_LAST : PATIENCE_WITH_MORE_LEFT,
                            route->connection);
    return fd == -EACCES ? -EHOSTUNREACH : fd; /* a firewall's refusal is not the policy's */
}

static int dial_upstream(struct route *route)
{
    struct host host;
    int fd = -EHOSTUNREACH;
    host_resolve(route->upstream.host, AF_UNSPEC, 0, &host);
    for (uint32_t i = 0; i < host.count && fd < 0; i++) {
        address_set_port(&host.addresses[i], route->upstream.port);
        fd = dial(route, &host.addresses[i], i + 1 == host.count);
    }
    return fd;
}

static struct endpoint endpoint_at(const struct route *route, union inet_address *address)
{
    address_set_port(address, route->target.port);
    if (address_is_wildcard(address_endpoint(address).address))
        address_set_loopback(address);
    struct endpoint endpoint = address_endpoint(address);
    endpoint.name = route->name[0] ? route->name : NULL;
    return endpoint;
}

/* 1 if the user's proxy is to make the connection, 0 if not, or -errno. */
static int find_upstream(struct route *route, const struct endpoint *endpoint)
{
    struct problem problem;
    if (endpoint->has_address && (endpoint->own_address || address_is_loopback(endpoint->address)))
        return 0;
    int found = upstream_find(route->proxy->environment, route->target.tunnel, route->target.host,
                              route->target.port, &route->upstream, &problem);
    if (found < 0)
        route->proxy->notice(route->proxy->context, problem.text);
    route->chained = found > 0;
    return found;
}

/* Connects to an address that has been let through. */
static int reach(struct route *route, const union inet_address *address, enum passage passage,
                 bool last)
{
    int chained = find_upstream(route, &route->reached);
    if (chained)
        return chained < 0 ? chained : dial_upstream(route);
    scoped_fd int fd = dial(route, address, last);
    /* The sandbox's server may have given up its port meanwhile. */
    if (fd >= 0 && passage == PASSAGE_OWN && decide(route, &route->reached) != PASSAGE_OWN)
        return -ECONNREFUSED;
    return scoped_take(&fd);
}

static bool is_doubtful(const struct route *route, enum passage passage)
{
    return passage == PASSAGE_DENIED ||
           (!route->judged && (passage == PASSAGE_ASK || passage == PASSAGE_AUDITED));
}

/* An audit, or the user's answer, may let these through. The first refusal stands for the rest. */
static int reach_doubtful(struct route *route, union inet_address **addresses, size_t count)
{
    int fd = -EACCES;
    for (size_t i = 0; i < count && fd < 0; i++) {
        route->reached = endpoint_at(route, addresses[i]);
        enum passage passage = decide(route, &route->reached);
        if (!judge(route, &route->reached))
            break;
        fd = reach(route, addresses[i], passage, i + 1 == count);
    }
    return fd;
}

/* Tries the addresses that are allowed. Only if there is none is there a denial to tell of. */
static int reach_any(struct route *route, struct host *host)
{
    union inet_address *doubtful[COUNT(host->addresses)];
    size_t doubts = 0;
    bool tried = false;
    int fd = host->count ? -ECONNREFUSED : -EHOSTUNREACH;
    for (uint32_t i = 0; i < host->count && fd < 0; i++) {
        route->reached = endpoint_at(route, &host->addresses[i]);
        enum passage passage = decide(route, &route->reached);
        if (is_doubtful(route, passage)) {
            doubtful[doubts++] = &host->addresses[i];
        } else if (passage != PASSAGE_VACANT) {
            if (passage == PASSAGE_ALLOWED && !tried && !judge(route, &route->reached))
                return -EACCES;
            tried = true;
            fd = reach(route, &host->addresses[i], passage, i + 1 == host->count);
        }
    }
    return tried || !doubts ? fd : reach_doubtful(route, doubtful, doubts);
}

/* The name is judged before any query is sent, by this machine or by the user's proxy. */
static int reach_name(struct route *route)
{
    struct host host;
    if (host_resolve_locally(route->name, AF_UNSPEC, &host))
        return reach_any(route, &host);
    route->reached = (struct endpoint){.name = route->name, .port = route->target.port};
    route->judged = decide(route, &route->reached) != PASSAGE_ALLOWED;
    if (route->judged && !judge(route, &route->reached))
        return -EACCES;
    int chained = find_upstream(route, &route->reached);
    if (chained < 0)
        return chained;
    if (chained)
        return route->judged || judge(route, &route->reached) ? dial_upstream(route) : -EACCES;
    host_resolve(route->target.host, AF_UNSPEC, AI_ADDRCONFIG, &host);
    return reach_any(route, &host);
}

int route_open(struct route *route, const struct proxy_target *target)
{
    struct host host = {.count = 1};
    route->target = *target;
    route->name[0] = '\0';
    route->judged = route->chained = false;
    if (address_from_text(target->host, &host.addresses[0]))
        return reach_any(route, &host);
    /* "127.1." is a name here, but an address to whoever drops the dot. */
    if (!host_normalize(target->host, route->name) ||
        address_from_text(route->name, host.addresses))
        return -EINVAL;
    return reach_name(route);
}

bool route_leads_to(const struct route *route, const struct proxy_target *target)
{
    return !target->tunnel && route->target.port == target->port &&
           strcmp(route->target.host, target->host) == 0;
}

bool route_judge_again(const struct route *route)
{
    struct endpoint endpoint = route->reached;
    enum passage passage = decide(route, &endpoint);
    return passage == PASSAGE_OWN || passage == PASSAGE_VACANT || judge(route, &endpoint);
}
