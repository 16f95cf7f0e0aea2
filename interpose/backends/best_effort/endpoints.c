/* Remembers what a verdict on an address depends on: the names behind it, and who listens there. */
#include "interpose/backends/best_effort/endpoints.h"

#include "interpose/system/address.h"
#include "policy/base/hash.h"
#include "policy/base/scoped.h"

#include <ifaddrs.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>

/* A ring: a program connects soon after it resolves. */
static struct {
    char name[HOST_NAME_SIZE];
    uint8_t address[16];
} names[1024];
static size_t name_count;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const char *servers;

void endpoints_start(const char *directory)
{
    servers = directory;
}

void endpoints_add_name(const char *name, const uint8_t address[16])
{
    pthread_mutex_lock(&lock);
    size_t slot = name_count++ % COUNT(names);
    snprintf(names[slot].name, HOST_NAME_SIZE, "%s", name);
    memcpy(names[slot].address, address, sizeof names[slot].address);
    pthread_mutex_unlock(&lock);
}

static void name_record(const struct endpoint *endpoint, char path[PATH_MAX])
{
    uint64_t key = endpoint->unix_path ? hash_string(endpoint->unix_path) : endpoint->port;
    snprintf(path, PATH_MAX, "%s/server-%llu", servers, (unsigned long long)key);
}

/* A record is a symlink that holds the id, which is made and read in one step each. */
void endpoints_add_server(const struct endpoint *endpoint, pid_t pid)
{
    char path[PATH_MAX], id[16];
    name_record(endpoint, path);
    snprintf(id, sizeof id, "%d", (int)pid);
    unlink(path);
    if (symlink(id, path) != 0)
        return; /* it will count as another's */
}

bool endpoints_has_server(const struct endpoint *endpoint)
{
    bool local = endpoint->has_address &&
                 (address_is_loopback(endpoint->address) || address_is_wildcard(endpoint->address));
    if (!endpoint->unix_path && (!local || endpoint->udp))
        return false;
    char path[PATH_MAX], id[16] = "";
    name_record(endpoint, path);
    return readlink(path, id, sizeof id - 1) > 0 && kill((pid_t)strtol(id, NULL, 10), 0) == 0;
}

static bool is_own_address(const uint8_t address[16])
{
    struct ifaddrs *interfaces;
    if (getifaddrs(&interfaces) != 0)
        return false;
    bool own = false;
    for (const struct ifaddrs *each = interfaces; each && !own; each = each->ifa_next) {
        const struct sockaddr *found = each->ifa_addr;
        if (found && (found->sa_family == AF_INET || found->sa_family == AF_INET6))
            own = memcmp(address_endpoint((const void *)found).address, address, 16) == 0;
    }
    freeifaddrs(interfaces);
    return own;
}

struct decision endpoints_decide(const struct policy *policy, struct request *request,
                                 char name[HOST_NAME_SIZE])
{
    struct endpoint *endpoint = &request->endpoint;
    endpoint->own_address = endpoint->has_address && is_own_address(endpoint->address);
    struct decision best = policy_decide(policy, request);
    if (endpoint->name || !endpoint->has_address || request->op != OP_CONNECT)
        return best;
    struct request named = *request;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < name_count && i < COUNT(names); i++) {
        if (memcmp(names[i].address, endpoint->address, 16) != 0)
            continue;
        named.endpoint.name = names[i].name;
        struct decision decision = policy_decide(policy, &named);
        if (!endpoint->name || decision.verdict < best.verdict) {
            best = decision;
            endpoint->name = memcpy(name, names[i].name, HOST_NAME_SIZE);
        }
    }
    pthread_mutex_unlock(&lock);
    return best;
}
