/* Follows one HTTP request or response through a stream. */
#include "interpose/proxy/http.h"

#include "policy/base/scoped.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#define SEPARATORS ", \t"

static int append(struct http_message *message, char *buffer, size_t room, size_t *length,
                  const char *bytes, size_t size)
{
    if (size > room - *length) {
        message->too_long = true;
        return -1;
    }
    if (size > 0)
        memcpy(buffer + *length, bytes, size);
    *length += size;
    return 0;
}

static int add_to_fields(struct http_message *message, const char *bytes, size_t size)
{
    return append(message, message->fields, HEAD_LIMIT, &message->fields_length, bytes, size);
}

static int on_url(parser_state *parser, const char *bytes, size_t size)
{
    struct http_message *message = parser->data;
    return append(message, message->url, URL_LIMIT, &message->url_length, bytes, size);
}

static int end_field(struct http_message *message)
{
    static const char name[] = "Connection:";
    const char *field = message->fields + message->field_start;
    size_t length = message->fields_length - message->field_start;
    if (!message->in_value)
        return 0;
    if (length > strlen(name) && strncasecmp(field, name, strlen(name)) == 0 &&
        append(message, message->options, OPTIONS_LIMIT, &message->options_length,
               field + strlen(name), length - strlen(name)) < 0)
        return -1;
    int result = add_to_fields(message, "\r\n", 2);
    message->field_start = message->fields_length;
    message->in_value = false;
    return result;
}

/* Fields after the head are trailers, which are passed on with the body. */
static int on_field(parser_state *parser, const char *bytes, size_t size)
{
    struct http_message *message = parser->data;
    if (message->has_head)
        return 0;
    /* Servers disagree on "Content-Length :", and so on where the next request starts. */
    return memchr(bytes, ' ', size) || end_field(message) < 0 ? -1
                                                              : add_to_fields(message, bytes, size);
}

static int on_value(parser_state *parser, const char *bytes, size_t size)
{
    struct http_message *message = parser->data;
    if (message->has_head)
        return 0;
    if (!message->in_value && add_to_fields(message, ": ", 2) < 0)
        return -1;
    message->in_value = true;
    return add_to_fields(message, bytes, size);
}

static int on_head(parser_state *parser)
{
    struct http_message *message = parser->data;
    unsigned status = parser->type == HTTP_RESPONSE ? parser->status_code : 0;
    if (end_field(message) < 0 || message->field_start != message->fields_length)
        return -1;
    bool bodiless = message->bodiless || status / 100 == 1 || status == 204 || status == 304;
    if (bodiless)
        parser->flags |= F_SKIPBODY;
    message->has_head = true;
    message->chunked = !bodiless && parser->flags & F_CHUNKED;
    message->keep_alive = parser_keeps_alive(parser);
    message->upgrade = parser->upgrade || status == HTTP_STATUS_SWITCHING_PROTOCOLS;
    return bodiless; /* 1 says that there is no body */
}

static int on_body(parser_state *parser, const char *bytes, size_t size)
{
    struct http_message *message = parser->data;
    if (message->body)
        buffer_add(message->body, bytes, size);
    return 0;
}

static int on_end(parser_state *parser)
{
    struct http_message *message = parser->data;
    message->complete = true;
    return parser_pause(parser);
}

static ssize_t parse(struct http_message *message, const char *bytes, size_t size)
{
    static const parser_settings settings = {
        .on_url = on_url,
        .on_status = on_url,
        .on_header_field = on_field,
        .on_header_value = on_value,
        .on_headers_complete = on_head,
        .on_body = on_body,
        .on_message_complete = on_end,
    };
    ssize_t used = parser_execute(&message->parser, &settings, bytes, size);
    return used >= 0 ? used : message->too_long ? -EMSGSIZE : -EINVAL;
}

void http_start(struct http_message *message, int type)
{
    memset(message, 0, offsetof(struct http_message, url));
    parser_init(&message->parser, type);
    message->parser.data = message;
}

bool http_is_interim(const struct http_message *response)
{
    return response->parser.status_code / 100 == 1 &&
           response->parser.status_code != HTTP_STATUS_SWITCHING_PROTOCOLS;
}

void http_skip_interim(struct http_message *response)
{
    bool bodiless = response->bodiless;
    if (response->has_head && http_is_interim(response)) {
        http_start(response, HTTP_RESPONSE);
        response->bodiless = bodiless;
    }
}

/* A method may be any token, but the parsers know a fixed list. They are shown one that is framed
 * alike, as all but CONNECT are. */
static ssize_t end_method(struct http_message *request)
{
    static const char *const special[] = {"CONNECT", "HEAD"};
    /* A server that ignores letter case would frame these otherwise than the proxy does. */
    for (size_t i = 0; i < COUNT(special); i++)
        if (strcasecmp(request->method, special[i]) == 0 &&
            strcmp(request->method, special[i]) != 0)
            return -EINVAL;
    const char *shown = strcmp(request->method, "CONNECT") == 0 ? "CONNECT " : "PUT ";
    request->has_method = true;
    return parse(request, shown, strlen(shown)) < 0 ? -EINVAL : 1;
}

static ssize_t parse_method(struct http_message *request, char byte)
{
    size_t length = strlen(request->method);
    if (length == 0 && (byte == '\r' || byte == '\n'))
        return 1;
    if (length > 0 && byte == ' ')
        return end_method(request);
    if (byte <= ' ' || !isascii(byte) || !(isalnum(byte) || strchr("!#$%&'*+-.^_`|~", byte)))
        return -EINVAL;
    if (length == METHOD_LIMIT)
        return -EMSGSIZE;
    request->method[length] = byte;
    return 1;
}

/* The parser is shown CRLF however the line ends: llhttp refuses a bare LF, and http-parser takes
 * any byte after a CR for the LF. */
static ssize_t parse_line(struct http_message *message, const char *bytes, size_t size)
{
    size_t length = 0;
    while (length < size && bytes[length] != '\r' && bytes[length] != '\n')
        length++;
    if (message->after_return && bytes[0] != '\n')
        return -EINVAL;
    message->after_return = bytes[0] == '\r';
    if (length > 0)
        return parse(message, bytes, length);
    ssize_t result = message->after_return ? 0 : parse(message, "\r\n", 2);
    return result < 0 ? result : 1;
}

ssize_t http_parse_head(struct http_message *message, const char *bytes, size_t size)
{
    ssize_t used = message->parser.type == HTTP_REQUEST && !message->has_method
                       ? parse_method(message, bytes[0])
                       : parse_line(message, bytes, size);
    message->head_length += used > 0 ? used : 0;
    return message->head_length > HEAD_LIMIT ? -EMSGSIZE : used;
}

int http_read_head(struct http_message *message, struct stream *stream, int client)
{
    while (!message->has_head) {
        if (!stream_await(stream, client))
            return message->head_length ? -EINVAL : -ENODATA;
        ssize_t used =
            http_parse_head(message, stream->data + stream->start, stream->end - stream->start);
        if (used < 0)
            return (int)used;
        stream->cleared = stream->start += used;
        http_skip_interim(message);
    }
    return 0;
}

bool http_next_field(const struct http_message *message, struct http_field *field)
{
    const char *end = message->fields + message->fields_length;
    for (const char *line = field->end ? field->end : message->fields, *next; line < end;
         line = next) {
        next = (const char *)memchr(line, '\n', end - line) + 1;
        const char *colon = memchr(line, ':', next - line);
        if (!colon)
            continue;
        const char *value = colon + strlen(": "), *value_end = next - strlen("\r\n");
        while (value_end > value && (value_end[-1] == ' ' || value_end[-1] == '\t'))
            value_end--;
        *field = (struct http_field){line, value, colon - line, value_end - value, next};
        return true;
    }
    return false;
}

bool http_is_listed(const char *list, const char *word, size_t length)
{
    for (size_t size; *(list += strspn(list, SEPARATORS)); list += size) {
        size = strcspn(list, SEPARATORS);
        if (size == length && strncasecmp(list, word, length) == 0)
            return true;
    }
    return false;
}

size_t http_find_field(const struct http_message *message, const char *names,
                       struct http_field *first)
{
    size_t count = 0;
    for (struct http_field field = {0}; http_next_field(message, &field);)
        if (http_is_listed(names, field.name, field.name_length) && count++ == 0)
            *first = field;
    return count;
}

ssize_t http_measure(struct flow *flow, const char *bytes, size_t size)
{
    struct http_message *message = flow->context;
    ssize_t used = parse(message, bytes, size);
    flow->complete = message->complete;
    return used < 0 ? -1 : used;
}
