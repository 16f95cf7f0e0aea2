/* Turns bytes from a process that may be hostile back into a request or an event. */
#include "interpose/wire/wire.h"

#include <limits.h>
#include <string.h>

static void read_endpoint(struct wire_reader *reader, struct endpoint *endpoint)
{
    endpoint->unix_path = wire_optional_string(reader);
    endpoint->name = wire_optional_string(reader);
    size_t size;
    const void *address = wire_bytes(reader, &size);
    endpoint->has_address = address && size == sizeof endpoint->address;
    if (endpoint->has_address)
        memcpy(endpoint->address, address, size);
    endpoint->own_address = wire_number(reader);
    endpoint->port = wire_number(reader);
    endpoint->any_port = wire_number(reader);
    endpoint->udp = wire_number(reader);
}

static bool is_path(const char *path)
{
    return path && path[0] == '/' && strlen(path) < PATH_MAX;
}

bool wire_request_is_complete(const struct request *request)
{
    const struct endpoint *endpoint = &request->endpoint;
    switch (request->op) {
    case OP_READ:
    case OP_WRITE:
    case OP_DELETE:
        return is_path(request->path);
    case OP_EXEC:
        return request->argv && (is_path(request->path) || (!request->path && request->argv[0]));
    case OP_CONNECT:
    case OP_LISTEN:
        if (endpoint->unix_path)
            return endpoint->unix_path[0] == '@' || is_path(endpoint->unix_path);
        return endpoint->name || endpoint->has_address;
    default:
        return false;
    }
}

void *wire_request_fields(struct wire_reader *reader, struct request *request)
{
    uint64_t op = wire_number(reader);
    *request = (struct request){.op = op < OP_UNDO ? (enum op)op : OP_COUNT};
    request->path = wire_optional_string(reader);
    request->makes_directory = wire_number(reader);
    request->makes_symlink = wire_number(reader);
    request->invoked = wire_optional_string(reader);
    const char **argv = wire_list(reader);
    request->argv = request->op == OP_EXEC ? argv : NULL;
    read_endpoint(reader, &request->endpoint);
    if (request->op == OP_HTTP) {
        request->method = wire_string(reader);
        request->url_path = wire_string(reader);
    }
    reader->failed |= request->op == OP_COUNT;
    return argv;
}

void *wire_request(struct wire_reader *reader, struct request *request)
{
    void *storage = wire_request_fields(reader, request);
    reader->failed |= !wire_request_is_complete(request);
    return storage;
}

static int number_up_to(struct wire_reader *reader, uint64_t most)
{
    uint64_t number = wire_number(reader);
    reader->failed |= number > most;
    return reader->failed ? 0 : (int)number;
}

static void read_decision(struct wire_reader *reader, const struct policy *policy,
                          struct decision *decision)
{
    decision->verdict = number_up_to(reader, VERDICT_DENY);
    decision->section = number_up_to(reader, OP_COUNT - 1);
    decision->rule = number_up_to(reader, policy_rule_count(policy)) + RULE_NONE;
    decision->quiet = wire_number(reader);
    decision->mandatory = wire_number(reader);
    decision->local_name = wire_number(reader);
    decision->masked = wire_number(reader);
}

static void read_ancestry(struct wire_reader *reader, struct received_event *received)
{
    received->event.ancestry = received->ancestry;
    received->event.ancestry_count = number_up_to(reader, ANCESTRY_LIMIT);
    for (size_t i = 0; i < received->event.ancestry_count; i++) {
        struct ancestor *ancestor = &received->ancestry[i];
        ancestor->pid = number_up_to(reader, INT32_MAX);
        const char *arguments = wire_bytes(reader, &ancestor->length);
        reader->failed |= arguments && arguments[ancestor->length - 1];
        ancestor->arguments = arguments ? arguments : "";
    }
}

void wire_event(struct wire_reader *reader, const struct policy *policy,
                struct received_event *received)
{
    *received = (struct received_event){0};
    struct event *event = &received->event;
    event->outcome = number_up_to(reader, OUTCOME_DENY);
    event->via = number_up_to(reader, VIA_PROXY);
    event->answer = number_up_to(reader, ANSWER_FAILED);
    if (wire_number(reader)) {
        event->request = &received->request;
        received->storage = wire_request_fields(reader, &received->request);
        read_decision(reader, policy, &event->decision);
    } else {
        event->refusal = &received->refusal;
        event->decision = (struct decision){.verdict = VERDICT_DENY, .rule = RULE_NONE};
        received->refusal.op = wire_string(reader);
        received->refusal.target = wire_optional_string(reader);
        received->refusal.reason = wire_optional_string(reader);
    }
    event->given = wire_optional_string(reader);
    event->call = wire_optional_string(reader);
    event->pid = number_up_to(reader, INT32_MAX);
    event->caller = wire_number(reader);
    event->library = wire_optional_string(reader);
    read_ancestry(reader, received);
}
