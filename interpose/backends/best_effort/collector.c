/* Serves the hooks and the proxy: derives each verdict afresh, asks, and tells the observer. */
#include "interpose/backends/best_effort/collector.h"

#include "interpose/backends/best_effort/collector_message.h"
#include "interpose/backends/best_effort/endpoints.h"
#include "interpose/backends/best_effort/hook_coverage.h"
#include "interpose/backends/best_effort/system.h"
#include "interpose/protocol.h"
#include "interpose/proxy/proxy.h"
#include "interpose/system/resolver.h"
#include "interpose/system/thread.h"
#include "policy/base/scoped.h"

#include <fcntl.h>
#include <string.h>

/* Room for the longest list of arguments that a kernel takes. */
#define MESSAGE_LIMIT (8 << 20)

extern char **environ;

struct client {
    struct collector *collector;
    int connection;
    struct wire_reader reader;
    pid_t pid;
    int fd; /* to go with the reply, or -1 */
};

int collector_apply(struct collector *collector, struct event *event)
{
    const struct sandbox *sandbox = collector->sandbox;
    if (event->decision.verdict == VERDICT_ALLOW && !sandbox->trace)
        return 0;
    if (decision_needs_answer(event->decision, sandbox->audit)) {
        event->outcome = OUTCOME_DENY;
        collector->asking++;
        event->answer = sandbox->observer->ask(sandbox->observer->context, event, -1);
        collector->asking--;
    }
    event->outcome = event_outcome(event, sandbox->audit);
    sandbox->observer->decided(sandbox->observer->context, event);
    return event->outcome == OUTCOME_DENY ? -EACCES : 0;
}

static int judge_endpoint(struct collector *collector, struct event event, struct request request)
{
    /* A name that this machine knows causes no query. The connection will be judged. */
    struct host known;
    if (request.endpoint.any_port && request.endpoint.name &&
        host_resolve_locally(request.endpoint.name, AF_UNSPEC, &known))
        return 0;
    char name[HOST_NAME_SIZE];
    event.request = &request;
    event.decision = endpoints_decide(collector->sandbox->policy, &request, name);
    if (request.op == OP_CONNECT && endpoints_has_server(&request.endpoint))
        return 0;
    int refusal = collector_apply(collector, &event);
    if (!refusal && request.op == OP_LISTEN)
        endpoints_add_server(&request.endpoint, event.pid);
    return refusal;
}

static int on_judge(struct client *client)
{
    const struct sandbox *sandbox = client->collector->sandbox;
    struct request request;
    __attribute__((unused)) scoped_free void *storage = wire_request(&client->reader, &request);
    bool link = wire_number(&client->reader);
    struct event event = {.request = &request, .pid = client->pid, .via = VIA_HOOK};
    event.given = wire_optional_string(&client->reader);
    event.call = wire_string(&client->reader);
    event.caller = wire_number(&client->reader);
    char name[HOST_NAME_SIZE];
    if (request.endpoint.name && host_normalize(request.endpoint.name, name))
        request.endpoint.name = name;
    if (client->reader.failed || (link && request.op > OP_DELETE))
        return -EINVAL;
    if (request.op == OP_CONNECT || request.op == OP_LISTEN)
        return judge_endpoint(client->collector, event, request);
    event.decision = link ? policy_decide_link(sandbox->policy, request.op, request.path)
                          : policy_decide(sandbox->policy, &request);
    int refusal = collector_apply(client->collector, &event);
    if (!refusal && request.op == OP_EXEC && request.path)
        hook_coverage_expect(sandbox->observer, request.path);
    return refusal;
}

static int give_policy(struct client *client)
{
    const struct sandbox *sandbox = client->collector->sandbox;
    int flags = (sandbox->audit ? COLLECTOR_AUDITS : 0) | (sandbox->trace ? COLLECTOR_TRACES : 0);
    client->fd = runtime_dir_open_policy(client->collector->runtime_dir);
    return client->fd < 0 ? client->fd : flags;
}

static int on_hello(struct client *client)
{
    hook_coverage_arrive();
    return give_policy(client);
}

static int on_query(struct client *client)
{
    const struct observer *observer = client->collector->sandbox->observer;
    const char *question = wire_string(&client->reader);
    if (question[0] == QUERY_PRIVATE)
        return -EINVAL;
    if (strcmp(question, "policy") == 0)
        return give_policy(client);
    client->fd = observer->query(observer->context, question);
    return client->fd < 0 ? client->fd : 0;
}

static int on_resolved(struct client *client)
{
    char name[HOST_NAME_SIZE];
    bool named = host_normalize(wire_string(&client->reader), name);
    size_t size;
    const uint8_t *address = wire_bytes(&client->reader, &size);
    if (!named || size != 16)
        return -EINVAL;
    endpoints_add_name(name, address);
    return 0;
}

/* A group goes by its leader. The other runs of a session cannot be told from strangers. */
static int on_signal(struct client *client)
{
    const struct sandbox *sandbox = client->collector->sandbox;
    pid_t whom = (pid_t)wire_number(&client->reader);
    char target[32];
    snprintf(target, sizeof target, "pid %d", (int)whom);
    struct event event = {
        .outcome = OUTCOME_DENY,
        .decision = {.verdict = VERDICT_DENY, .rule = RULE_NONE},
        .refusal = &(struct refusal){"signal", target, "the process is outside the sandbox"},
        .pid = client->pid,
        .via = VIA_HOOK};
    event.call = wire_string(&client->reader);
    event.caller = wire_number(&client->reader);
    if (whom != -1 && (sandbox->session_dir || whom == INT32_MIN ||
                       !system_is_stranger(client->collector->runtime_dir->public.tag, abs(whom))))
        return 0;
    sandbox->observer->decided(sandbox->observer->context, &event);
    return -EPERM;
}

static int (*const handlers[COLLECTOR_KINDS])(struct client *client) = {
    [COLLECTOR_HELLO] = on_hello,   [COLLECTOR_QUERY] = on_query,
    [COLLECTOR_JUDGE] = on_judge,   [COLLECTOR_RESOLVED] = on_resolved,
    [COLLECTOR_SIGNAL] = on_signal,
};

/* Reads to the end of what is sent. The caller frees the result, which is NULL if it is too long.
 */
static char *receive(int connection, size_t *size)
{
    char *data = NULL;
    for (size_t room = 4096; room <= MESSAGE_LIMIT; room *= 2) {
        char *larger = realloc(data, room);
        if (!larger)
            break;
        data = larger;
        for (ssize_t length; *size < room; *size += length)
            if ((length = read(connection, data + *size, room - *size)) <= 0)
                return data;
    }
    free(data);
    return NULL;
}

static void reply(const struct client *client, int32_t result)
{
    union {
        struct cmsghdr header;
        char room[CMSG_SPACE(sizeof(int))];
    } control = {.header = {.cmsg_len = CMSG_LEN(sizeof(int)),
                            .cmsg_level = SOL_SOCKET,
                            .cmsg_type = SCM_RIGHTS}};
    memcpy(CMSG_DATA(&control.header), &client->fd, sizeof(int));
    struct msghdr message = {.msg_iov = &(struct iovec){&result, sizeof result},
                             .msg_iovlen = 1,
                             .msg_control = client->fd >= 0 ? &control : NULL,
                             .msg_controllen = client->fd >= 0 ? sizeof control : 0};
    sendmsg(client->connection, &message, MSG_NOSIGNAL);
}

static void *serve(void *argument)
{
    scoped_free struct client *client = argument;
    size_t size = 0;
    scoped_free char *data = receive(client->connection, &size);
    client->reader = (struct wire_reader){.at = data, .left = size, .failed = !data};
    uint64_t kind = wire_number(&client->reader);
    client->pid = (pid_t)(wire_number(&client->reader) & INT32_MAX);
    bool sound = !client->reader.failed && kind < COLLECTOR_KINDS;
    reply(client, sound ? handlers[kind](client) : -EINVAL);
    scoped_close(&client->fd);
    close(client->connection);
    return NULL;
}

void collector_accept(struct collector *collector, int listener)
{
    scoped_fd int connection = accept(listener, NULL, NULL);
    struct client *client = connection < 0 ? NULL : malloc(sizeof *client);
    if (!client)
        return;
    fcntl(connection, F_SETFD, FD_CLOEXEC);
    fcntl(connection, F_SETFL, 0); /* macOS hands down the listener's O_NONBLOCK */
    *client = (struct client){.collector = collector, .connection = connection, .fd = -1};
    if (thread_start(serve, client) == 0)
        scoped_take(&connection);
    else
        free(client);
}

/* Nothing here can tell whose a connection is. The proxy gives a stranger only what the policy
 * allows. */
static pid_t admit(void *context, int connection, struct diversion *diversion)
{
    (void)context, (void)connection, (void)diversion;
    return 0;
}

static enum access decide_access(void *context, struct endpoint *endpoint)
{
    const struct sandbox *sandbox = ((struct collector *)context)->sandbox;
    char name[HOST_NAME_SIZE];
    struct request request = {.op = OP_CONNECT, .endpoint = *endpoint};
    struct decision decision = endpoints_decide(sandbox->policy, &request, name);
    endpoint->own_address = request.endpoint.own_address;
    if (endpoints_has_server(endpoint))
        return ACCESS_OWN_SERVER;
    if (decision.verdict == VERDICT_ALLOW)
        return ACCESS_ALLOWED;
    return decision.verdict == VERDICT_ASK ? ACCESS_ASK : ACCESS_DENIED;
}

static bool authorize_access(void *context, pid_t client, const struct endpoint *endpoint)
{
    struct event event = {.pid = client, .via = VIA_PROXY, .call = "connect"};
    return judge_endpoint(context, event,
                          (struct request){.op = OP_CONNECT, .endpoint = *endpoint}) == 0;
}

static void pass_notice(void *context, const char *text)
{
    const struct observer *observer = ((struct collector *)context)->sandbox->observer;
    observer->notice(observer->context, text);
}

void collector_start(struct collector *collector, const struct sandbox *sandbox,
                     const struct runtime_dir *runtime_dir)
{
    collector->sandbox = sandbox;
    collector->runtime_dir = runtime_dir;
    collector->proxy = (struct gateway){.context = collector,
                                        .start_proxy = proxy_start_thread,
                                        .admit = admit,
                                        .decide = decide_access,
                                        .authorize = authorize_access,
                                        .notice = pass_notice,
                                        .environment = environ};
}
