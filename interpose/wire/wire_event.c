/* Turns bytes from a sandbox back into an event. */
#include "interpose/wire/wire.h"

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
    decision->binding = wire_number(reader);
    decision->local_name = wire_number(reader);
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
