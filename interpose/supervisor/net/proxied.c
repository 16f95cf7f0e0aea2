/*
 * Supplies the gateway's verdicts, and admits this sandbox alone. The supervisor performs every
 * connect, so it knows the sandbox's sockets, and no password has to be put in the environment.
 */
#include "interpose/supervisor/net/proxied.h"

#include "interpose/gateway/gateway.h"
#include "interpose/inspector.h"
#include "interpose/supervisor/events.h"
#include "interpose/supervisor/net/inspected.h"
#include "interpose/supervisor/net/kernel.h"
#include "interpose/supervisor/net/names.h"
#include "interpose/supervisor/net/net.h"
#include "interpose/supervisor/net/servers.h"
#include "interpose/system/process.h"
#include "policy/base/scoped.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

/* More than can wait to be accepted. */
#define EXPECTED_LIMIT 8192

struct expected {
    uint64_t cookie;
    pid_t pid;
    struct diversion *diversion; /* or NULL */
};

static const struct sandbox *served;
static int listener = -1;
static uint16_t port;

static pthread_mutex_t expected_lock = PTHREAD_MUTEX_INITIALIZER;
static struct expected expected[EXPECTED_LIMIT];
static size_t expected_count;

static const uint8_t proxy_address[16] = {[10] = 0xff, 0xff, 127, 0, 0, 1};

/* Takes `diversion`, which may be NULL. */
static void expect(const struct call *call, const struct socket_copy *sock,
                   struct diversion *diversion)
{
    struct process caller = {0};
    process_find(call->tid, &caller);
    struct expected client = {socket_copy_cookie(sock), caller.pid, diversion};
    pthread_mutex_lock(&expected_lock);
    struct expected *slot = &expected[expected_count++ % EXPECTED_LIMIT];
    free(slot->diversion);
    *slot = client;
    pthread_mutex_unlock(&expected_lock);
}

bool proxied_expect(const struct call *call, const struct socket_copy *sock,
                    const union inet_address *address)
{
    struct endpoint endpoint = address_endpoint(address);
    if (listener < 0 || endpoint.port != port ||
        memcmp(endpoint.address, proxy_address, sizeof proxy_address) != 0)
        return false;
    expect(call, sock, NULL);
    return true;
}

int proxied_divert(const struct call *call, const struct socket_copy *sock,
                   const struct diversion *diversion)
{
    union inet_address proxy = {.any.sa_family = sock->family};
    struct diversion *copy = listener < 0 ? NULL : malloc(sizeof *copy);
    if (!copy)
        return -ENETUNREACH;
    *copy = *diversion;
    if (sock->family == AF_INET6)
        memcpy(&proxy.v6.sin6_addr, proxy_address, sizeof proxy_address);
    address_set_loopback(&proxy);
    address_set_port(&proxy, port);
    expect(call, sock, copy);
    return socket_copy_connect(call, sock, &proxy.any, address_size(&proxy), false);
}

static pid_t admit(void *context, int connection, struct diversion *diversion)
{
    (void)context;
    uint64_t cookie = kernel_peer_cookie(connection);
    pid_t pid = -1;
    pthread_mutex_lock(&expected_lock);
    for (size_t age = 1; cookie && pid < 0 && age <= expected_count && age <= EXPECTED_LIMIT;
         age++) {
        const struct expected *client = &expected[(expected_count - age) % EXPECTED_LIMIT];
        pid = client->cookie == cookie ? client->pid : -1;
        if (pid >= 0 && client->diversion)
            *diversion = *client->diversion;
    }
    pthread_mutex_unlock(&expected_lock);
    if (!cookie)
        servers_check_kernel();
    return pid;
}

/* Whether a rule that allowed the name would open this address too. */
static bool rests_on_name(struct request request, struct decision decision)
{
    const struct endpoint *endpoint = &request.endpoint;
    if (!endpoint->name || endpoint->own_address || address_is_loopback(endpoint->address))
        return false;
    request.endpoint.has_address = false;
    return !decision.local_name && policy_decide(served->policy, &request).rule == decision.rule;
}

static enum access decide(void *context, struct endpoint *endpoint)
{
    (void)context;
    bool local = names_locate(endpoint);
    struct request request = {.op = OP_CONNECT, .endpoint = *endpoint};
    struct decision decision = policy_decide(served->policy, &request);
    if (decision.verdict == VERDICT_ALLOW)
        return ACCESS_ALLOWED;
    enum server server = local ? servers_at_port(endpoint) : SERVER_FOREIGN;
    if (server != SERVER_FOREIGN)
        return server == SERVER_OWN ? ACCESS_OWN_SERVER : ACCESS_NO_SERVER;
    if (served->audit && !decision.mandatory && rests_on_name(request, decision))
        return ACCESS_AUDITED;
    /* ACCESS_ASK lets an answer for the name stand for its addresses. A waived name had none. */
    request.endpoint.has_address = false;
    bool asks = decision.verdict == VERDICT_ASK &&
                !(endpoint->name && policy_decide(served->policy, &request).waived);
    return asks ? ACCESS_ASK : ACCESS_DENIED;
}

static bool authorize_request(pid_t client, const struct request *request)
{
    struct event event = {
        .request = request,
        .decision = policy_decide(served->policy, request),
        .pid = client,
        .via = VIA_PROXY,
        .call = request->op == OP_HTTP ? "request" : "connect",
    };
    return event_enforce(served, &event) == 0;
}

static bool authorize(void *context, pid_t client, const struct endpoint *endpoint)
{
    (void)context;
    return authorize_request(client, &(struct request){.op = OP_CONNECT, .endpoint = *endpoint});
}

static void notice(void *context, const char *text)
{
    static _Atomic bool told;
    (void)context;
    if (!atomic_exchange(&told, true))
        events_notice("%s", text);
}

static struct gateway gateway = {.start_proxy = events_start_proxy,
                                 .admit = admit,
                                 .decide = decide,
                                 .authorize = authorize,
                                 .notice = notice};

/* Returns the proxy's variables with the inspector's added, or NULL. */
static const char *const *prepare_inspection(const struct proxy_variables *settings)
{
    static const struct gateway_inspection inspection = {inspected_traits, inspected_permits,
                                                         inspected_is_inside, authorize_request};
    const char *const *added = served->inspector->variables;
    size_t count = 0;
    inspected_prepare(served);
    gateway.inspection = &inspection;
    while (added[count])
        count++;
    const char **list = calloc(count + COUNT(settings->list), sizeof *list);
    if (list) {
        memcpy(list, added, count * sizeof *list);
        memcpy(list + count, settings->list, sizeof settings->list);
    }
    return list;
}

int net_prepare(const struct sandbox *sandbox, const char *const **variables,
                struct problem *problem)
{
    static struct proxy_variables settings;
    served = sandbox;
    gateway.environment = environ;
    /* Without loopback there is no proxy, which leaves the sandbox no weaker. */
    listener = gateway_listen(&port, &settings);
    *variables = sandbox->inspector ? prepare_inspection(&settings) : settings.list;
    if (!*variables)
        return problem_set(problem, ENOMEM, "cannot start the supervisor: out of memory");
    return sandbox->session_dir ? servers_share(sandbox->session_dir, problem) : 0;
}

int net_wake_fd(void)
{
    return listener < 0 ? -1 : listener;
}

void net_wake(void)
{
    socket_copy_raise_limit();
    gateway_accept(&gateway, listener);
}
