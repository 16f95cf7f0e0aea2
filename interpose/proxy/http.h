/* Follows one HTTP request or response through a stream. */
#pragma once

#include "interpose/proxy/parser.h"
#include "interpose/proxy/route.h"
#include "interpose/proxy/stream.h"

#define HEAD_LIMIT 65536
#define URL_LIMIT 16384
#define METHOD_LIMIT 64
#define OPTIONS_LIMIT 512

struct http_message {
    parser_state parser;
    bool bodiless; /* a response to HEAD or CONNECT, whatever its header says */
    bool has_head;
    bool complete;
    bool keep_alive;
    bool upgrade;
    bool chunked;
    bool too_long;
    bool in_value;
    bool has_method;
    bool wants_identity; /* send it with an Accept-Encoding that asks for no compression */
    bool after_return;   /* the head so far ends in a CR */
    struct buffer *body; /* if set, gets the body without its framing */
    char method[METHOD_LIMIT + 1];
    char options[OPTIONS_LIMIT + 1]; /* the values of its Connection fields */
    size_t options_length;
    size_t head_length;
    size_t field_start;
    size_t fields_length;
    size_t url_length;
    char url[URL_LIMIT];     /* or a response's reason phrase */
    char fields[HEAD_LIMIT]; /* lines of the form "NAME: VALUE\r\n" */
};

/* The type is HTTP_REQUEST or HTTP_RESPONSE. */
void http_start(struct http_message *message, int type);

/* A 1xx response that another follows. */
bool http_is_interim(const struct http_message *response);

/* Once the head of an interim response is whole, starts afresh for the next. */
void http_skip_interim(struct http_message *response);

/* Takes some bytes of a head, and none after it. Returns how many, -EMSGSIZE or -EINVAL. */
ssize_t http_parse_head(struct http_message *message, const char *bytes, size_t size);

/* Consumes a message's head, and nothing after it. Returns 0, -ENODATA if the stream ends before
 * the message starts, -EMSGSIZE or -EINVAL. */
int http_read_head(struct http_message *message, struct stream *stream, int client);

/* One of a message's header fields. Neither string is terminated. */
struct http_field {
    const char *name, *value;
    size_t name_length, value_length;
    const char *end; /* of its line */
};

/* Goes to the first field if `field` is zeroed, and otherwise to the next. False after the last. */
bool http_next_field(const struct http_message *message, struct http_field *field);

/* Whether a word is in a list that commas or spaces part, in any letter case. */
bool http_is_listed(const char *list, const char *word, size_t length);

/* Finds the first field whose name is in such a list, and returns how many there are. */
size_t http_find_field(const struct http_message *message, const char *names,
                       struct http_field *first);

/* A flow's `measure`, for the message that is its context. */
ssize_t http_measure(struct flow *flow, const char *bytes, size_t size);
