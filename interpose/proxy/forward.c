/* Passes messages on with their heads made afresh, so that the other side reads what the proxy did.
 */
#include "interpose/proxy/forward.h"

#include "interpose/gateway/url.h"
#include "policy/base/scoped.h"
#include "policy/base/text.h"

#include <string.h>
#include <strings.h>

bool http_target(const struct http_message *request, struct proxy_target *target)
{
    char url[URL_LIMIT + 1];
    struct authority authority;
    memcpy(url, request->url, request->url_length);
    url[request->url_length] = '\0';
    *target = (struct proxy_target){.tunnel = strcmp(request->method, "CONNECT") == 0};
    if (request->parser.http_major != 1 || (!target->tunnel && strncasecmp(url, "http://", 7) != 0))
        return false;
    const char *path = url_read_authority(target->tunnel ? url : url + 7, &authority);
    if (!path || (target->tunnel && (*path || authority.userinfo || !authority.port)))
        return false;
    strcpy(target->host, authority.host);
    target->port = authority.port ? authority.port : 80;
    return true;
}

static void add_authority(struct text *head, const struct proxy_target *target, uint16_t usual_port)
{
    bool brackets = strchr(target->host, ':');
    text_add(head, brackets ? "[" : "");
    text_add(head, target->host);
    text_add(head, brackets ? "]" : "");
    if (target->port != usual_port) {
        text_add(head, ":");
        text_add_number(head, target->port);
    }
}

const char *http_path(const struct http_message *request, size_t *length)
{
    const char *end = request->url + request->url_length;
    const char *path = request->url + (request->url[0] == '/' ? 0 : strlen("http://"));
    while (path < end && *path != '/' && *path != '?')
        path++;
    *length = end - path;
    return path;
}

static void add_path(struct text *head, const struct http_message *request)
{
    size_t length;
    const char *path = http_path(request, &length);
    text_add(head, length > 0 && *path == '/' ? "" : "/");
    text_add_bytes(head, path, length);
}

/* RFC 9110, 7.6.1. A body is passed on as it came, so the fields that frame it always go with it.
 */
static bool is_forwarded(const struct http_message *message, const char *name, size_t length)
{
    if (http_is_listed("Content-Length, Transfer-Encoding", name, length))
        return true;
    if (http_is_listed("Upgrade", name, length))
        return message->upgrade;
    if (message->wants_identity && http_is_listed("Accept-Encoding", name, length))
        return false;
    return !http_is_listed(
               "Connection, Keep-Alive, Proxy-Connection, Proxy-Authorization, TE, Host", name,
               length) &&
           !http_is_listed(message->options, name, length);
}

static void add_fields(struct text *head, const struct http_message *message)
{
    for (struct http_field field = {0}; http_next_field(message, &field);)
        if (is_forwarded(message, field.name, field.name_length))
            text_add_bytes(head, field.name, field.end - field.name);
}

static void add_connection(struct text *head, const struct http_message *message, bool keep_alive)
{
    if (message->upgrade)
        text_add(head, keep_alive ? "Connection: Upgrade\r\n" : "Connection: Upgrade, close\r\n");
    else if (keep_alive && message->parser.http_minor == 0)
        text_add(head, "Connection: keep-alive\r\n");
    else if (!keep_alive && message->parser.http_minor > 0)
        text_add(head, "Connection: close\r\n");
}

bool http_send_connect(const struct route *route, struct stream *to)
{
    char buffer[sizeof route->authorization + 1024];
    struct text head = text_start(buffer, sizeof buffer);
    text_add(&head, "CONNECT ");
    add_authority(&head, &route->target, 0);
    text_add(&head, " HTTP/1.1\r\nHost: ");
    add_authority(&head, &route->target, 0);
    text_add(&head, "\r\n");
    text_add(&head, route->authorization);
    text_add(&head, "\r\n");
    return !head.overflowed && stream_write(to, head.data, head.length);
}

bool http_send_head(const struct http_message *request, const struct route *route,
                    struct stream *to)
{
    const struct proxy_target *target = &route->target;
    bool to_proxy = route->chained && !target->tunnel;
    uint16_t usual_port = to->transport ? 443 : 80;
    size_t room = request->url_length + request->fields_length + sizeof route->authorization + 1024;
    scoped_free char *buffer = malloc(room);
    if (!buffer)
        return false;
    struct text head = text_start(buffer, room);
    text_add(&head, request->method);
    text_add(&head, to_proxy ? " http://" : " ");
    if (to_proxy)
        add_authority(&head, target, usual_port);
    add_path(&head, request);
    text_add(&head, request->parser.http_minor ? " HTTP/1.1\r\nHost: " : " HTTP/1.0\r\nHost: ");
    add_authority(&head, target, usual_port);
    text_add(&head, "\r\n");
    text_add(&head, to_proxy ? route->authorization : "");
    /* Should the user's proxy see an earlier end to a body, the rest must not be a request. */
    add_connection(&head, request, request->keep_alive && (!to_proxy || request->complete));
    add_fields(&head, request);
    text_add(&head, request->wants_identity ? "Accept-Encoding: identity\r\n" : "");
    text_add(&head, "\r\n");
    return !head.overflowed && stream_write(to, head.data, head.length);
}

bool http_send_response_head(const struct http_message *response, struct stream *to)
{
    size_t room = response->url_length + response->fields_length + 1024;
    scoped_free char *buffer = malloc(room);
    if (!buffer)
        return false;
    struct text head = text_start(buffer, room);
    text_add(&head, response->parser.http_minor ? "HTTP/1.1 " : "HTTP/1.0 ");
    text_add_number(&head, response->parser.status_code);
    text_add(&head, " ");
    text_add_bytes(&head, response->url, response->url_length);
    text_add(&head, "\r\n");
    if (!http_is_interim(response))
        add_connection(&head, response, response->keep_alive);
    add_fields(&head, response);
    text_add(&head, "\r\n");
    return !head.overflowed && stream_write(to, head.data, head.length);
}

ssize_t http_measure_response(struct flow *flow, const char *bytes, size_t size)
{
    struct http_message *response = flow->context;
    if (response->has_head)
        return http_measure(flow, bytes, size);
    while (size > 0 && !response->has_head) {
        ssize_t used = http_parse_head(response, bytes, size);
        if (used < 0 || (response->has_head && !http_send_response_head(response, flow->to)))
            return -1;
        flow->from->start = flow->from->cleared += used;
        bytes += used;
        size -= used;
        http_skip_interim(response);
    }
    flow->complete = response->complete;
    return size > 0 && !response->complete ? http_measure(flow, bytes, size) : 0;
}
