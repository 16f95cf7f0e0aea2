/* Authorizes the host that a client of the proxy asks for, and connects to it. */
#include "interpose/gateway/dial.h"

#include "interpose/gateway/tcp.h"
#include "interpose/system/resolver.h"
#include "policy/base/scoped.h"

#include <netdb.h>
#include <string.h>

/* In milliseconds. An address that stays silent must not keep the next from being tried. */
#define TIMEOUT_WITH_MORE_LEFT 4000
#define TIMEOUT_OF_LAST 120000

static enum access decide(const struct dial *dial, struct endpoint *endpoint)
{
    return dial->gateway->decide(dial->gateway->context, endpoint);
}

static bool authorize(const struct dial *dial, const struct endpoint *endpoint)
{
    return dial->gateway->authorize(dial->gateway->context, dial->client, endpoint);
}

static int connect_to(const struct dial *dial, const union inet_address *address, bool last)
{
    int fd =
        tcp_connect(address, last ? TIMEOUT_OF_LAST : TIMEOUT_WITH_MORE_LEFT, dial->connection);
    return fd == -EACCES ? -EHOSTUNREACH : fd; /* a firewall's refusal is not the policy's */
}

static int connect_upstream(struct dial *dial)
{
    struct host host;
    int fd = -EHOSTUNREACH;
    host_resolve(dial->upstream.host, AF_UNSPEC, 0, &host);
    for (uint32_t i = 0; i < host.count && fd < 0; i++) {
        address_set_port(&host.addresses[i], dial->upstream.port);
        fd = connect_to(dial, &host.addresses[i], i + 1 == host.count);
    }
    return fd;
}

static struct endpoint endpoint_at(const struct dial *dial, union inet_address *address)
{
    address_set_port(address, dial->target.port);
    if (address_is_wildcard(address_endpoint(address).address))
        address_set_loopback(address);
    struct endpoint endpoint = address_endpoint(address);
    endpoint.name = dial->name[0] ? dial->name : NULL;
    return endpoint;
}

/* 1 if the user's proxy is to make the connection, 0 if not, or -errno. */
static int find_upstream(struct dial *dial, const struct endpoint *endpoint)
{
    struct problem problem;
    if (endpoint->has_address && (endpoint->own_address || address_is_loopback(endpoint->address)))
        return 0;
    int found = upstream_find(dial->gateway->environment, dial->target.tunnel, dial->target.host,
                              dial->target.port, &dial->upstream, &problem);
    if (found < 0)
        dial->gateway->notice(dial->gateway->context, problem.text);
    dial->chained = found > 0;
    return found;
}

/* Connects to an address that has been let through. */
static int reach(struct dial *dial, const union inet_address *address, enum access access,
                 bool last)
{
    const struct gateway_inspection *inspection = dial->gateway->inspection;
    if (inspection && !inspection->permits(&dial->reached))
        return -EACCES;
    int chained = find_upstream(dial, &dial->reached);
    if (chained)
        return chained < 0 ? chained : connect_upstream(dial);
    scoped_fd int fd = connect_to(dial, address, last);
    /* The sandbox's server may have given up its port meanwhile. */
    if (fd >= 0 && access == ACCESS_OWN_SERVER && decide(dial, &dial->reached) != ACCESS_OWN_SERVER)
        return -ECONNREFUSED;
    return scoped_take(&fd);
}

static bool needs_report(const struct dial *dial, enum access access)
{
    return access == ACCESS_DENIED ||
           (!dial->name_authorized && (access == ACCESS_ASK || access == ACCESS_AUDITED));
}

/* An audit, or the user's answer, may let these through. The first refusal stands for the rest. */
static int reach_reported(struct dial *dial, union inet_address **addresses, size_t count)
{
    int fd = -EACCES;
    for (size_t i = 0; i < count && fd < 0; i++) {
        dial->reached = endpoint_at(dial, addresses[i]);
        enum access access = decide(dial, &dial->reached);
        if (!authorize(dial, &dial->reached))
            break;
        fd = reach(dial, addresses[i], access, i + 1 == count);
    }
    return fd;
}

/* Tries the addresses that are allowed. Only if there is none is there a denial to report. */
static int reach_any(struct dial *dial, struct host *host)
{
    union inet_address *unallowed[COUNT(host->addresses)];
    size_t unallowed_count = 0;
    bool tried = false;
    int fd = host->count ? -ECONNREFUSED : -EHOSTUNREACH;
    for (uint32_t i = 0; i < host->count && fd < 0; i++) {
        dial->reached = endpoint_at(dial, &host->addresses[i]);
        enum access access = decide(dial, &dial->reached);
        if (needs_report(dial, access)) {
            unallowed[unallowed_count++] = &host->addresses[i];
        } else if (access != ACCESS_NO_SERVER) {
            if (access == ACCESS_ALLOWED && !tried && !authorize(dial, &dial->reached))
                return -EACCES;
            tried = true;
            fd = reach(dial, &host->addresses[i], access, i + 1 == host->count);
        }
    }
    return tried || !unallowed_count ? fd : reach_reported(dial, unallowed, unallowed_count);
}

/* The name is authorized before any query is sent, by this machine or by the user's proxy. */
static int reach_name(struct dial *dial)
{
    struct host host;
    if (host_resolve_locally(dial->name, AF_UNSPEC, &host))
        return reach_any(dial, &host);
    dial->reached = (struct endpoint){.name = dial->name, .port = dial->target.port};
    dial->name_authorized = decide(dial, &dial->reached) != ACCESS_ALLOWED;
    if (dial->name_authorized && !authorize(dial, &dial->reached))
        return -EACCES;
    int chained = find_upstream(dial, &dial->reached);
    if (chained < 0)
        return chained;
    if (chained)
        return dial->name_authorized || authorize(dial, &dial->reached) ? connect_upstream(dial)
                                                                        : -EACCES;
    host_resolve(dial->target.host, AF_UNSPEC, AI_ADDRCONFIG, &host);
    return reach_any(dial, &host);
}

/* The program chose the address, and the back end has authorized it. */
static int reach_diverted(struct dial *dial)
{
    dial->reached = endpoint_at(dial, &dial->diversion.address);
    decide(dial, &dial->reached);
    return connect_to(dial, &dial->diversion.address, true);
}

static int reach_target(struct dial *dial, const struct proxy_target *target)
{
    struct host host = {.count = 1};
    dial->target = *target;
    dial->name[0] = '\0';
    dial->name_authorized = dial->chained = false;
    bool diverted = strcmp(target->host, dial->diversion.host) == 0 &&
                    target->port == address_endpoint(&dial->diversion.address).port;
    if (address_from_text(target->host, &host.addresses[0]))
        return diverted ? reach_diverted(dial) : reach_any(dial, &host);
    /* "127.1." is a name here, but an address to whoever drops the dot. */
    if (!host_normalize(target->host, dial->name) || address_from_text(dial->name, host.addresses))
        return -EINVAL;
    return diverted ? reach_diverted(dial) : reach_name(dial);
}

int dial_open(struct dial *dial, const struct proxy_target *target)
{
    int fd = reach_target(dial, target);
    dial->connected = fd >= 0;
    return fd;
}

bool dial_authorize_again(const struct dial *dial)
{
    struct endpoint endpoint = dial->reached;
    enum access access = decide(dial, &endpoint);
    return access == ACCESS_OWN_SERVER || access == ACCESS_NO_SERVER || authorize(dial, &endpoint);
}

unsigned dial_traits(const struct dial *dial)
{
    const struct gateway_inspection *inspection = dial->gateway->inspection;
    const struct endpoint *reached = &dial->reached;
    if (!inspection)
        return 0;
    bool loopback = reached->has_address && address_is_loopback(reached->address);
    bool inside = (loopback || reached->own_address) && inspection->is_inside(reached);
    return inspection->traits(reached) | (loopback ? ROUTE_LOOPBACK : 0) |
           (inside ? ROUTE_INSIDE : 0);
}

bool dial_authorize_request(const struct dial *dial, const char *method, const char *path)
{
    const struct gateway_inspection *inspection = dial->gateway->inspection;
    struct request request = {
        .op = OP_HTTP, .endpoint = dial->reached, .method = method, .url_path = path};
    return inspection && inspection->authorize(dial->client, &request);
}
