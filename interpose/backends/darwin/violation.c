/* Reads the kernel's message about a call that Seatbelt denied, and tells the observer of it. */
#include "interpose/backends/darwin/violation.h"

#include "policy/base/scoped.h"

#include <string.h>

#define OPENING "Sandbox: "
#define VERDICT ") deny("

/* The first that fits is taken. Every program is denied some services that it does well without,
 * so what is not here is not told. */
static const struct operation {
    const char *start;
    enum op op; /* for a target that is a path, or OP_COUNT */
    const char *name, *reason;
} operations[] = {
    {"file-read", OP_READ, "read", NULL},
    {"file-clone", OP_READ, "read", NULL},
    {"file-write-unlink", OP_DELETE, "delete", NULL},
    {"file-write", OP_WRITE, "write", NULL},
    {"file-link", OP_WRITE, "write", NULL},
    {"network-outbound", OP_CONNECT, "connect",
     "on macOS other hosts are reached only through the proxy in HTTP_PROXY"},
    {"network-bind", OP_LISTEN, "listen", "no rule allows this port"},
    {"network-inbound", OP_LISTEN, "listen", "no rule allows this port"},
    {"signal", OP_COUNT, "signal", "the process is outside the sandbox"},
};

struct violation {
    struct ancestor caller;
    const char *operation, *target;
};

static bool parse(char *message, const char *tag, struct violation *violation)
{
    char *name = strstr(message, OPENING), *last_line = strrchr(message, '\n');
    if (!name || !last_line || strcmp(last_line + 1, tag) != 0)
        return false;
    *last_line = '\0';
    name += strlen(OPENING);
    char *verdict = strstr(name, VERDICT);
    char *operation = verdict ? strchr(verdict + strlen(VERDICT), ' ') : NULL;
    if (!operation)
        return false;
    *verdict = '\0';
    operation++;
    char *pid = strrchr(name, '('), *target = operation + strcspn(operation, " ");
    if (!pid)
        return false;
    *pid++ = '\0';
    if (*target)
        *target++ = '\0';
    *violation = (struct violation){
        {(pid_t)strtol(pid, NULL, 10), name, strlen(name) + 1}, operation, target};
    return true;
}

static void tell(const struct sandbox *sandbox, const struct operation *operation,
                 const struct violation *violation)
{
    const char *target = violation->target;
    struct request request = {.op = operation->op};
    *(request.op > OP_DELETE ? &request.endpoint.unix_path : &request.path) = target;
    struct refusal refusal = {operation->name, target, operation->reason};
    struct event event = {.outcome = OUTCOME_DENY,
                          .via = VIA_BACKSTOP,
                          .call = violation->operation,
                          .ancestry = &violation->caller,
                          .ancestry_count = 1};
    bool is_path = target[0] == '/' && request.op != OP_COUNT;
    if (is_path)
        event.decision = policy_decide(sandbox->policy, &request);
    if (event.decision.verdict != VERDICT_ALLOW) {
        event.request = &request;
    } else {
        if (is_path || !refusal.reason)
            refusal.reason = "the Seatbelt profile is stricter here than the policy";
        event.refusal = &refusal;
        event.decision = (struct decision){.verdict = VERDICT_DENY, .rule = RULE_NONE};
    }
    sandbox->observer->decided(sandbox->observer->context, &event);
}

void violation_report(const struct sandbox *sandbox, const char *tag, char *message)
{
    struct violation violation;
    if (!parse(message, tag, &violation))
        return;
    for (size_t i = 0; i < COUNT(operations); i++) {
        if (strncmp(violation.operation, operations[i].start, strlen(operations[i].start)) == 0) {
            tell(sandbox, &operations[i], &violation);
            return;
        }
    }
}
