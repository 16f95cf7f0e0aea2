/* Resolves names for the hooks. Only a name that the policy allows is ever sent in a query. */
#include "interpose/supervisor/net/datagram.h"
#include "interpose/supervisor/net/lookup_ask.h"
#include "interpose/supervisor/net/names.h"
#include "interpose/supervisor/net/net.h"
#include "interpose/system/resolver.h"

#include <errno.h>
#include <netdb.h>

/* A query for an address could carry any data out, so only an audit sends one. */
static void find_name(const struct call *call, const struct lookup_question *question,
                      struct host *answer)
{
    struct endpoint endpoint = address_endpoint(&question->address);
    bool found = host_name_locally(endpoint.address, answer->name) ||
                 names_recall(endpoint.address, answer->name);
    if (!found && datagram_is_free(call->sandbox)) {
        call_begin_blocking(call);
        found = getnameinfo(&question->address.any, address_size(&question->address), answer->name,
                            sizeof answer->name, NULL, 0, NI_NAMEREQD) == 0;
        call_end_blocking(call);
    }
    answer->error = found ? 0 : EAI_NONAME;
}

/* Like the resolver in the caller's own process, this one sits out signals. */
static void query(const struct call *call, const struct lookup_question *question,
                  struct host *answer)
{
    call_begin_blocking(call);
    host_resolve(question->name, question->family, question->flags, answer);
    call_end_blocking(call);
    if (answer->error == EAI_SYSTEM)
        answer->error = EAI_AGAIN;
}

/* Reports a name that is not allowed, with the port if the program gave one. */
static int query_if_permitted(const struct call *call, const struct lookup_question *question,
                              const char *name, struct host *answer)
{
    struct request request = {
        .op = OP_CONNECT,
        .endpoint = {.name = name, .port = question->port, .any_port = question->port == 0},
    };
    struct decision decision = policy_decide(call->sandbox->policy, &request);
    int error = decision.verdict == VERDICT_ASK
                    ? lookup_ask(call, &request, decision, question->family)
                    : call_enforce(call, &request, decision, NULL);
    if (error < 0)
        return error == -EINTR ? error : 0;
    query(call, question, answer);
    names_remember(name, answer);
    return 0;
}

static int find_addresses(const struct call *call, const struct lookup_question *question,
                          struct host *answer)
{
    char name[HOST_NAME_SIZE];
    union inet_address numeric;
    /* "192.0.2.1." is an address to the policy, and a name to the resolver. */
    if (!host_normalize(question->name, name) || address_from_text(name, &numeric)) {
        answer->error = EAI_NONAME;
        return 0;
    }
    struct request request = {.op = OP_CONNECT, .endpoint = {.name = name, .any_port = true}};
    bool allowed = policy_decide(call->sandbox->policy, &request).verdict == VERDICT_ALLOW;
    if (allowed && !host_is_localhost(name))
        query(call, question, answer);
    else if (!host_resolve_locally(name, question->family, answer))
        return query_if_permitted(call, question, name, answer);
    /* Runtimes look this one up in passing; that must not change the verdict on its addresses. */
    if (!host_is_own_name(name))
        names_remember(name, answer);
    return 0;
}

long net_lookup(struct call *call)
{
    struct lookup_question question;
    struct host answer = {0};
    int error = caller_read(call, call->args[2], &question, sizeof question);
    if (error < 0)
        return error;

    question.name[sizeof question.name - 1] = '\0';
    if (!question.name[0])
        find_name(call, &question, &answer);
    else if ((error = find_addresses(call, &question, &answer)) < 0)
        return error;
    return caller_write(call, call->args[2] + offsetof(struct lookup, answer), &answer,
                        sizeof answer);
}
