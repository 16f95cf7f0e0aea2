/* Fetches the policy when a program starts, and sends events to the collector. */
#include "interpose/preload/best_effort/collector.h"

#include "interpose/preload/hook.h"
#include "interpose/preload/preload.h"
#include "policy/base/text.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/un.h>

#define EXIT_CANNOT_RUN 126

/* A copy, as the program may write over its environment. */
static char variable[sizeof COLLECTOR_VARIABLE + sizeof(struct sockaddr_un)];
static const struct policy *_Atomic policy;
static _Atomic int flags;

const struct policy *best_effort_policy(void)
{
    return policy;
}

bool best_effort_audits(void)
{
    return flags & COLLECTOR_AUDITS;
}

const char *best_effort_socket(void)
{
    return variable + sizeof COLLECTOR_VARIABLE;
}

char *const *best_effort_variables(void)
{
    static char *const list[] = {variable, NULL};
    return list;
}

static int connect_unhooked(int fd, const struct sockaddr *address, socklen_t length)
{
    return NEXT(connect)(fd, address, length);
}

void best_effort_send(struct collector_message *message, enum collector_kind kind)
{
    collector_message_start(message, best_effort_socket(), kind, connect_unhooked);
}

static void print_line(const char *first, const char *second, const char *target)
{
    char line[512];
    struct text text = text_start(line, sizeof line - 1);
    text_add(&text, first);
    text_add(&text, second);
    text_add(&text, " ");
    text_add_printable(&text, target);
    line[text.length] = '\n';
    if (write(STDERR_FILENO, line, text.length + 1) < 0)
        return; /* there is nowhere else to print it */
}

static const struct policy *fetch_policy(void)
{
    struct collector_message message;
    int fd;
    best_effort_send(&message, COLLECTOR_HELLO);
    flags = collector_message_finish(&message, &fd);
    if (fd < 0)
        return NULL;
    off_t size = lseek(fd, 0, SEEK_END);
    const void *block = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    close(fd);
    return block == MAP_FAILED ? NULL : policy_from_block(block, size);
}

bool best_effort_start(void)
{
    const char *path = preload_variable(preload_own_environment(), COLLECTOR_VARIABLE);
    if (!path || strlen(path) >= sizeof variable - sizeof COLLECTOR_VARIABLE)
        return false;
    stpcpy(stpcpy(variable, COLLECTOR_VARIABLE "="), path);
    policy = fetch_policy();
    if (policy)
        return true;
    print_line("cordon: ", "a program was stopped, as it could not get the policy from", path);
    _exit(EXIT_CANNOT_RUN);
}

static struct decision decide(const struct collector_request *question)
{
    const struct request *request = &question->request;
    return question->link ? policy_decide_link(policy, request->op, request->path)
                          : policy_decide(policy, request);
}

static int ask_collector(const struct collector_request *question)
{
    struct collector_message message;
    best_effort_send(&message, COLLECTOR_JUDGE);
    wire_put_request(&message.writer, &question->request);
    wire_put_number(&message.writer, question->link);
    wire_put_string(&message.writer, question->given);
    wire_put_string(&message.writer, question->site.call);
    wire_put_number(&message.writer, (uintptr_t)question->site.caller);
    return collector_message_finish(&message, NULL);
}

int best_effort_authorize(const struct collector_request *question)
{
    const struct request *request = &question->request;
    struct decision decision = decide(question);
    bool allowed = decision.verdict == VERDICT_ALLOW;
    if (allowed && request->op <= OP_DELETE && (question->link || !(flags & COLLECTOR_TRACES)))
        return 0;
    int reply = ask_collector(question);
    if (reply == 0 || reply == -EACCES || allowed)
        return reply == -EACCES ? reply : 0;
    /* The collector is out of reach, for want of a descriptor perhaps. */
    bool refused = !best_effort_audits() || decision.mandatory;
    if (!decision.quiet)
        print_line(refused ? "cordon: denied " : "cordon: would deny ", op_name(request->op),
            request->path ?: request->endpoint.name ?: "an address");
    return refused ? -EACCES : 0;
}
