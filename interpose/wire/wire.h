/*
 * Requests and their parts as bytes, between two processes of one build. Writing uses no heap and
 * is safe in a hook. Reading distrusts its input, and what it returns points into that input.
 */
#pragma once

#include "interpose/event.h"

struct wire_writer {
    void (*put)(void *context, const void *bytes, size_t size);
    void *context;
};

void wire_put_number(const struct wire_writer *writer, uint64_t number);
void wire_put_bytes(const struct wire_writer *writer, const void *bytes, size_t size);
void wire_put_string(const struct wire_writer *writer, const char *string);    /* may be NULL */
void wire_put_list(const struct wire_writer *writer, const char *const *list); /* may be NULL */
void wire_put_request(const struct wire_writer *writer, const struct request *request);
void wire_put_event(const struct wire_writer *writer, const struct event *event);

/* After malformed input `failed` is set, and stays set. */
struct wire_reader {
    const char *at;
    size_t left;
    bool failed;
};

uint64_t wire_number(struct wire_reader *reader);
const void *wire_bytes(struct wire_reader *reader, size_t *size);
const char *wire_optional_string(struct wire_reader *reader);
const char *wire_string(struct wire_reader *reader); /* never NULL */

/* The caller frees the array, which ends in NULL. It is NULL only if the reader has failed. */
const char **wire_list(struct wire_reader *reader);

/* Fails the reader unless policy_decide can take the request. The caller frees what is returned,
 * which stores the request's arguments. */
void *wire_request(struct wire_reader *reader, struct request *request);

/* Its two halves. A supervisor also reports calls on what has no path, such as a pipe. */
void *wire_request_fields(struct wire_reader *reader, struct request *request);
bool wire_request_is_complete(const struct request *request);

#define ANCESTRY_LIMIT 16

/* An event with the parts that it points to. Do not copy it. */
struct received_event {
    struct event event;
    struct request request;
    struct refusal refusal;
    struct ancestor ancestry[ANCESTRY_LIMIT];
    void *storage; /* free() it */
};

/* Fails the reader unless the event's rule is one of the policy's. */
void wire_event(struct wire_reader *reader, const struct policy *policy,
                struct received_event *received);
