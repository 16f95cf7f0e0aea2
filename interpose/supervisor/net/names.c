/* Remembers by which names the sandbox came to know each address. */
#include "interpose/supervisor/net/names.h"

#include "interpose/supervisor/net/kernel.h"
#include "interpose/system/address.h"
#include "policy/base/scoped.h"

#include <pthread.h>

#define HASH_NONFATAL_OOM 1
#define HASH_FUNCTION HASH_FNV /* the default has fall-throughs that clang objects to */
#include <uthash.h>

/* Past these, what was looked up longest ago is forgotten. */
#define ADDRESS_LIMIT 16384
#define NAMES_PER_ADDRESS 32

struct known {
    uint8_t address[16];
    char *names[NAMES_PER_ADDRESS]; /* the latest first */
    UT_hash_handle hh;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct known *addresses;

/* The user's "once" at a lookup stands for the connect that follows it. */
static struct {
    char name[HOST_NAME_SIZE];
    uint16_t port; /* 0 for any */
} approval;

static struct known *find(const uint8_t address[16])
{
    struct known *known;
    HASH_FIND(hh, addresses, address, sizeof known->address, known);
    return known;
}

static void release(struct known *known)
{
    for (size_t i = 0; i < NAMES_PER_ADDRESS; i++)
        free(known->names[i]);
    free(known);
}

static void put_first(struct known *known, const char *name)
{
    size_t i = 0;
    while (i + 1 < NAMES_PER_ADDRESS && known->names[i] && strcmp(known->names[i], name) != 0)
        i++;
    char *copy = strdup(name);
    if (!copy)
        return;
    free(known->names[i]);
    memmove(known->names + 1, known->names, i * sizeof *known->names);
    known->names[0] = copy;
}

static void remember(const char *name, const uint8_t address[16])
{
    struct known *known = find(address), *oldest = addresses;
    if (known) {
        HASH_DEL(addresses, known);
    } else if (HASH_COUNT(addresses) >= ADDRESS_LIMIT) {
        HASH_DEL(addresses, oldest);
        release(oldest);
    }
    if (!known && !(known = calloc(1, sizeof *known)))
        return;
    memcpy(known->address, address, sizeof known->address);
    put_first(known, name);
    HASH_ADD(hh, addresses, address, sizeof known->address, known);
    if (!known->hh.tbl)
        release(known);
}

void names_remember(const char *name, const struct host *host)
{
    pthread_mutex_lock(&lock);
    for (uint32_t i = 0; i < host->count; i++) {
        union inet_address address = host->addresses[i];
        if (address_is_wildcard(address_endpoint(&address).address))
            address_set_loopback(&address);
        remember(name, address_endpoint(&address).address);
    }
    pthread_mutex_unlock(&lock);
}

void names_approve(const struct endpoint *endpoint)
{
    pthread_mutex_lock(&lock);
    snprintf(approval.name, sizeof approval.name, "%s", endpoint->name);
    approval.port = endpoint->port;
    pthread_mutex_unlock(&lock);
}

bool names_find(const uint8_t address[16], bool (*test)(const char *name, const void *context),
                const void *context, char name[HOST_NAME_SIZE])
{
    bool found = false;
    pthread_mutex_lock(&lock);
    const struct known *known = find(address);
    for (size_t i = 0; known && !found && i < NAMES_PER_ADDRESS && known->names[i]; i++)
        if ((found = !test || test(known->names[i], context)))
            snprintf(name, HOST_NAME_SIZE, "%s", known->names[i]);
    pthread_mutex_unlock(&lock);
    return found;
}

bool names_recall(const uint8_t address[16], char name[HOST_NAME_SIZE])
{
    return names_find(address, NULL, NULL, name);
}

bool names_locate(struct endpoint *endpoint)
{
    endpoint->own_address = false;
    if (!endpoint->has_address || address_is_loopback(endpoint->address))
        return endpoint->has_address;
    enum address_owner owner = kernel_address_owner(endpoint->address);
    endpoint->own_address = owner != ADDRESS_FOREIGN;
    return owner == ADDRESS_OWN;
}

static void decide_by_name(const struct policy *policy, const struct known *known,
                           struct destination *destination)
{
    struct request request = destination->request;
    for (size_t i = 0; i < NAMES_PER_ADDRESS && known->names[i]; i++) {
        request.endpoint.name = known->names[i];
        struct decision decision = policy_decide(policy, &request);
        if (i == 0 || decision.verdict < destination->decision.verdict ||
            (decision.waived && destination->decision.verdict != VERDICT_ALLOW)) {
            snprintf(destination->name, sizeof destination->name, "%s", known->names[i]);
            destination->request.endpoint.name = destination->name;
            destination->decision = decision;
        }
    }
}

static bool use_approval(const struct destination *destination)
{
    bool fits = destination->decision.verdict == VERDICT_ASK && approval.name[0] &&
                strcmp(approval.name, destination->name) == 0 &&
                (!approval.port || approval.port == destination->request.endpoint.port);
    if (fits)
        approval.name[0] = '\0';
    return fits;
}

void names_decide(const struct policy *policy, const union inet_address *address, bool udp,
                  struct destination *destination)
{
    struct endpoint endpoint = address_endpoint(address);
    endpoint.udp = udp;
    bool local = names_locate(&endpoint);
    *destination =
        (struct destination){.request = {.op = OP_CONNECT, .endpoint = endpoint}, .local = local};
    destination->decision = policy_decide(policy, &destination->request);
    pthread_mutex_lock(&lock);
    const struct known *known = find(endpoint.address);
    if (known)
        decide_by_name(policy, known, destination);
    destination->approved = use_approval(destination);
    pthread_mutex_unlock(&lock);
}
