/* Knows the hosts that have a secret or an [http] rule, by name and by address. */
#include "interpose/supervisor/net/inspected.h"

#include "interpose/supervisor/events.h"
#include "interpose/supervisor/net/servers.h"
#include "interpose/system/resolver.h"
#include "policy/base/scoped.h"

#include <arpa/inet.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

static const struct sandbox *served;
static _Atomic bool listened[UINT16_MAX + 1];

/* Names that are kept apart from the sandbox's own lookups, which it could crowd out. */
static struct ruled_address {
    struct ruled_address *next;
    uint8_t address[16];
    char name[];
} * _Atomic ruled_addresses;

void inspected_prepare(const struct sandbox *sandbox)
{
    served = sandbox;
}

static bool has_rules(const char *name, uint16_t port)
{
    return policy_limits_http(served->policy, &(struct endpoint){.name = name, .port = port});
}

unsigned inspected_traits(const struct endpoint *endpoint)
{
    /* A secret goes to the name that TLS will verify, wherever that leads. */
    struct endpoint verified = *endpoint;
    verified.has_address = !endpoint->name;
    return (policy_limits_http(served->policy, endpoint) ? ROUTE_HAS_RULES : 0) |
           (policy_injects(served->policy, NULL, &verified) ? ROUTE_HAS_SECRETS : 0);
}

static void remember(const char *name, const uint8_t address[16])
{
    for (const struct ruled_address *known = ruled_addresses; known; known = known->next)
        if (memcmp(known->address, address, 16) == 0 && strcmp(known->name, name) == 0)
            return;
    struct ruled_address *added = malloc(sizeof *added + strlen(name) + 1);
    if (!added)
        return;
    memcpy(added->address, address, 16);
    strcpy(added->name, name);
    added->next = ruled_addresses;
    while (!atomic_compare_exchange_weak(&ruled_addresses, &added->next, added))
        continue;
}

/* The host of "METHOD HOST[:PORT][/PATH]". False if it is a wildcard or an address. */
static bool name_of(const struct rule *rule, char name[HOST_NAME_SIZE])
{
    char given[HOST_NAME_SIZE];
    const char *host = rule->pattern + strcspn(rule->pattern, " ");
    host += *host == ' ';
    snprintf(given, sizeof given, "%.*s", (int)strcspn(host, ":/"), host);
    return host_normalize(given, name) && !address_from_text(name, &(union inet_address){0});
}

/* Resolves, once each, the names in [http] rules that bear on a port. As always, a name that
 * [connect] denies causes no query. */
static void resolve_ruled_names(uint16_t port)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static _Atomic bool done[UINT16_MAX + 1];
    static bool *resolved; /* by rule */
    int count = policy_rule_count(served->policy);
    if (done[port])
        return;
    pthread_mutex_lock(&lock);
    resolved = resolved ? resolved : calloc(count, sizeof *resolved);
    for (int i = 0; resolved && i < count; i++) {
        struct rule rule = policy_rule(served->policy, i);
        char name[HOST_NAME_SIZE];
        struct host host = {0};
        if (rule.op != OP_HTTP || resolved[i] || !name_of(&rule, name) || !has_rules(name, port))
            continue;
        for (int other = i; other < count; other++) {
            char same[HOST_NAME_SIZE];
            rule = policy_rule(served->policy, other);
            resolved[other] |=
                rule.op == OP_HTTP && name_of(&rule, same) && strcmp(name, same) == 0;
        }
        struct request lookup = {.op = OP_CONNECT, .endpoint = {.name = name, .any_port = true}};
        if (!host_resolve_locally(name, AF_UNSPEC, &host) &&
            policy_decide(served->policy, &lookup).verdict == VERDICT_ALLOW)
            host_resolve(name, AF_UNSPEC, 0, &host);
        for (uint32_t k = 0; k < host.count; k++)
            remember(name, address_endpoint(&host.addresses[k]).address);
    }
    done[port] = resolved;
    pthread_mutex_unlock(&lock);
}

/* A name with [http] rules that leads to the same server, or NULL. */
static const char *find_ruled_name(const struct endpoint *endpoint)
{
    if (!endpoint->has_address || !policy_has(served->policy, TRAIT_LIMITS_HTTP))
        return NULL;
    if ((endpoint->own_address || address_is_loopback(endpoint->address)) &&
        has_rules("localhost", endpoint->port))
        return "localhost";
    resolve_ruled_names(endpoint->port);
    for (const struct ruled_address *known = ruled_addresses; known; known = known->next)
        if (memcmp(known->address, endpoint->address, 16) == 0 &&
            has_rules(known->name, endpoint->port))
            return known->name;
    return NULL;
}

static void write_host(const struct endpoint *endpoint, char host[HOST_NAME_SIZE])
{
    bool v4 = address_is_v4(endpoint->address);
    if (endpoint->name)
        snprintf(host, HOST_NAME_SIZE, "%s", endpoint->name);
    else
        inet_ntop(v4 ? AF_INET : AF_INET6, endpoint->address + (v4 ? 12 : 0), host, HOST_NAME_SIZE);
}

/* Unopened, a connection by another name could carry any Host header. */
bool inspected_permits(const struct endpoint *endpoint)
{
    char host[HOST_NAME_SIZE];
    if (policy_limits_http(served->policy, endpoint)) {
        if (endpoint->name && endpoint->has_address)
            remember(endpoint->name, endpoint->address);
        return true;
    }
    const char *ruled = find_ruled_name(endpoint);
    if (!ruled)
        return true;
    bool enforced = !served->audit || policy_has(served->policy, TRAIT_ADMIN_LIMITS);
    write_host(endpoint, host);
    bool brackets = strchr(host, ':');
    events_notice("%s a connection to %s: it leads to the same address as %s, and would get round "
                  "the [http] rules for that. "
                  "Use that name, or give this one a rule of its own: --deny 'http=TRACE %s%s%s'",
                  enforced ? "refused" : "would refuse", host, ruled, brackets ? "[" : "", host,
                  brackets ? "]" : "");
    return !enforced;
}

static bool is_inspected_as(const char *name, const void *context)
{
    struct endpoint endpoint = *(const struct endpoint *)context;
    endpoint.name = name;
    return inspected_traits(&endpoint);
}

bool inspected_find_host(const struct destination *destination, char host[HOST_NAME_SIZE])
{
    struct endpoint endpoint = destination->request.endpoint;
    if (names_find(endpoint.address, is_inspected_as, &endpoint, host)) {
        if (has_rules(host, endpoint.port))
            remember(host, endpoint.address);
        return true;
    }
    endpoint.name = NULL;
    if (!inspected_traits(&endpoint) && !(endpoint.name = find_ruled_name(&endpoint)))
        return false;
    write_host(&endpoint, host);
    return true;
}

void inspected_note_listener(uint16_t port)
{
    listened[port] = true;
}

/* A server may close its listener as soon as it has accepted, so any port that the sandbox has ever
 * listened on counts. */
bool inspected_is_inside(const struct endpoint *endpoint)
{
    return listened[endpoint->port] || servers_at_port(endpoint) != SERVER_FOREIGN;
}
