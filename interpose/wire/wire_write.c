/* Turns requests and their parts into bytes. Also part of the preloaded library. */
#include "interpose/wire/wire.h"

#include <string.h>

void wire_put_number(const struct wire_writer *writer, uint64_t number)
{
    writer->put(writer->context, &number, sizeof number);
}

void wire_put_bytes(const struct wire_writer *writer, const void *bytes, size_t size)
{
    wire_put_number(writer, size);
    if (size > 0)
        writer->put(writer->context, bytes, size);
}

void wire_put_string(const struct wire_writer *writer, const char *string)
{
    wire_put_bytes(writer, string, string ? strlen(string) + 1 : 0);
}

void wire_put_list(const struct wire_writer *writer, const char *const *list)
{
    size_t count = 0;
    while (list && list[count])
        count++;
    wire_put_number(writer, count);
    for (size_t i = 0; i < count; i++)
        wire_put_string(writer, list[i]);
}

static void put_endpoint(const struct wire_writer *writer, const struct endpoint *endpoint)
{
    wire_put_string(writer, endpoint->unix_path);
    wire_put_string(writer, endpoint->name);
    wire_put_bytes(writer, endpoint->address, endpoint->has_address ? sizeof endpoint->address : 0);
    wire_put_number(writer, endpoint->own_address);
    wire_put_number(writer, endpoint->port);
    wire_put_number(writer, endpoint->any_port);
    wire_put_number(writer, endpoint->udp);
}

void wire_put_request(const struct wire_writer *writer, const struct request *request)
{
    wire_put_number(writer, request->op);
    wire_put_string(writer, request->path);
    wire_put_number(writer, request->makes_directory);
    wire_put_number(writer, request->makes_symlink);
    wire_put_string(writer, request->invoked);
    wire_put_list(writer, request->argv);
    put_endpoint(writer, &request->endpoint);
    if (request->op == OP_HTTP) {
        wire_put_string(writer, request->method);
        wire_put_string(writer, request->url_path);
    }
}

static void put_decision(const struct wire_writer *writer, const struct decision *decision)
{
    wire_put_number(writer, decision->verdict);
    wire_put_number(writer, decision->section);
    wire_put_number(writer, decision->rule - RULE_NONE);
    wire_put_number(writer, decision->quiet);
    wire_put_number(writer, decision->mandatory);
    wire_put_number(writer, decision->local_name);
    wire_put_number(writer, decision->masked);
}

void wire_put_event(const struct wire_writer *writer, const struct event *event)
{
    wire_put_number(writer, event->outcome);
    wire_put_number(writer, event->via);
    wire_put_number(writer, event->answer);
    wire_put_number(writer, event->request != NULL);
    if (event->request) {
        wire_put_request(writer, event->request);
        put_decision(writer, &event->decision);
    } else {
        wire_put_string(writer, event->refusal->op);
        wire_put_string(writer, event->refusal->target);
        wire_put_string(writer, event->refusal->reason);
    }
    wire_put_string(writer, event->given);
    wire_put_string(writer, event->call);
    wire_put_number(writer, event->pid);
    wire_put_number(writer, event->caller);
    wire_put_string(writer, event->library);
    wire_put_number(writer, event->ancestry_count);
    for (size_t i = 0; i < event->ancestry_count; i++) {
        wire_put_number(writer, event->ancestry[i].pid);
        wire_put_bytes(writer, event->ancestry[i].arguments, event->ancestry[i].length);
    }
}
