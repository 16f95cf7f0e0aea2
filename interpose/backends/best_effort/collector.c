/* Serves the hooks and the proxy: derives each verdict afresh, asks, and tells the observer. */
#include "interpose/backends/best_effort/collector.h"

#include "interpose/backends/best_effort/endpoints.h"
#include "interpose/backends/best_effort/hook_coverage.h"
#include "interpose/backends/best_effort/system.h"
#include "interpose/backends/best_effort/talk.h"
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

struct visit {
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

static int on_judge(struct visit *visit)
{
    const struct sandbox *sandbox = visit->collector->sandbox;
    struct request request;
    __attribute__((unused)) scoped_free void *storage = wire_request(&visit->reader, &request);
    bool link = wire_number(&visit->reader);
    struct event event = {.request = &request, .pid = visit->pid, .via = VIA_HOOK};
    event.given = wire_optional_string(&visit->reader);
    event.call = wire_string(&visit->reader);
    event.caller = wire_number(&visit->reader);
    char name[HOST_NAME_SIZE];
    if (request.endpoint.name && host_normalize(request.endpoint.name, name))
        request.endpoint.name = name;
    if (visit->reader.failed || (link && request.op > OP_DELETE))
        return -EINVAL;
    if (request.op == OP_CONNECT || request.op == OP_LISTEN)
        return judge_endpoint(visit->collector, event, request);
    event.decision = link ? policy_decide_link(sandbox->policy, request.op, request.path)
                          : policy_decide(sandbox->policy, &request);
    int refusal = collector_apply(visit->collector, &event);
    if (!refusal && request.op == OP_EXEC && request.path)
        hook_coverage_expect(sandbox->observer, request.path);
    return refusal;
}

static int give_policy(struct visit *visit)
{
    const struct sandbox *sandbox = visit->collector->sandbox;
    int flags = (sandbox->audit ? TALK_AUDITS : 0) | (sandbox->trace ? TALK_TRACES : 0);
    visit->fd = runtime_dir_open_policy(visit->collector->runtime_dir);
    return visit->fd < 0 ? visit->fd : flags;
}

static int on_hello(struct visit *visit)
{
    hook_coverage_arrive();
    return give_policy(visit);
}

static int on_query(struct visit *visit)
{
    const struct observer *observer = visit->collector->sandbox->observer;
    const char *question = wire_string(&visit->reader);
    if (question[0] == QUERY_PRIVATE)
        return -EINVAL;
    if (strcmp(question, "policy") == 0)
        return give_policy(visit);
    visit->fd = observer->query(observer->context, question);
    return visit->fd < 0 ? visit->fd : 0;
}

static int on_resolved(struct visit *visit)
{
    char name[HOST_NAME_SIZE];
    bool named = host_normalize(wire_string(&visit->reader), name);
    size_t size;
    const uint8_t *address = wire_bytes(&visit->reader, &size);
    if (!named || size != 16)
        return -EINVAL;
    endpoints_add_name(name, address);
    return 0;
}

/* A group goes by its leader. The other runs of a session cannot be told from strangers. */
static int on_signal(struct visit *visit)
{
    const struct sandbox *sandbox = visit->collector->sandbox;
    pid_t whom = (pid_t)wire_number(&visit->reader);
    char target[32];
    snprintf(target, sizeof target, "pid %d", (int)whom);
    struct event event = {
        .outcome = OUTCOME_DENY,
        .decision = {.verdict = VERDICT_DENY, .rule = RULE_NONE},
        .refusal = &(struct refusal){"signal", target, "the process is outside the sandbox"},
        .pid = visit->pid,
        .via = VIA_HOOK};
    event.call = wire_string(&visit->reader);
    event.caller = wire_number(&visit->reader);
    if (whom != -1 && (sandbox->session_dir || whom == INT32_MIN ||
                       !system_is_stranger(visit->collector->runtime_dir->public.tag, abs(whom))))
        return 0;
    sandbox->observer->decided(sandbox->observer->context, &event);
    return -EPERM;
}

static int (*const handlers[TALK_KINDS])(struct visit *visit) = {
    [TALK_HELLO] = on_hello,       [TALK_QUERY] = on_query,   [TALK_JUDGE] = on_judge,
    [TALK_RESOLVED] = on_resolved, [TALK_SIGNAL] = on_signal,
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

static void reply(const struct visit *visit, int32_t result)
{
    union {
        struct cmsghdr header;
        char room[CMSG_SPACE(sizeof(int))];
    } control = {.header = {.cmsg_len = CMSG_LEN(sizeof(int)),
                            .cmsg_level = SOL_SOCKET,
                            .cmsg_type = SCM_RIGHTS}};
    memcpy(CMSG_DATA(&control.header), &visit->fd, sizeof(int));
    struct msghdr message = {.msg_iov = &(struct iovec){&result, sizeof result},
                             .msg_iovlen = 1,
                             .msg_control = visit->fd >= 0 ? &control : NULL,
                             .msg_controllen = visit->fd >= 0 ? sizeof control : 0};
    sendmsg(visit->connection, &message, MSG_NOSIGNAL);
}

static void *serve(void *argument)
{
    scoped_free struct visit *visit = argument;
    size_t size = 0;
    scoped_free char *data = receive(visit->connection, &size);
    visit->reader = (struct wire_reader){.at = data, .left = size, .failed = !data};
    uint64_t kind = wire_number(&visit->reader);
    visit->pid = (pid_t)(wire_number(&visit->reader) & INT32_MAX);
    bool sound = !visit->reader.failed && kind < TALK_KINDS;
    reply(visit, sound ? handlers[kind](visit) : -EINVAL);
    scoped_close(&visit->fd);
    close(visit->connection);
    return NULL;
}

void collector_accept(struct collector *collector, int listener)
{
    scoped_fd int connection = accept(listener, NULL, NULL);
    struct visit *visit = connection < 0 ? NULL : malloc(sizeof *visit);
    if (!visit)
        return;
    fcntl(connection, F_SETFD, FD_CLOEXEC);
    fcntl(connection, F_SETFL, 0); /* macOS hands down the listener's O_NONBLOCK */
    *visit = (struct visit){.collector = collector, .connection = connection, .fd = -1};
    if (thread_start(serve, visit) == 0)
        scoped_take(&connection);
    else
        free(visit);
}

/* Nothing here can tell whose a connection is. The proxy gives a stranger only what the policy
 * allows. */
static pid_t admit(void *context, int connection)
{
    (void)context, (void)connection;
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
