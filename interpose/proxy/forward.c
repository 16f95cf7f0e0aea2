/* Passes messages on with their heads made afresh, so that the other side reads what the proxy did.
 */
#include "interpose/proxy/forward.h"

#include "interpose/gateway/url.h"
#include "policy/base/scoped.h"
#include "policy/base/text.h"

#include <string.h>
#include <strings.h>

#define SEPARATORS ", \t"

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

static void add_authority(struct text *head, const struct proxy_target *target)
{
    bool brackets = strchr(target->host, ':');
    text_add(head, brackets ? "[" : "");
    text_add(head, target->host);
    text_add(head, brackets ? "]" : "");
    if (target->tunnel || target->port != 80) {
        text_add(head, ":");
        text_add_number(head, target->port);
    }
}

static void add_path(struct text *head, const struct http_message *request)
{
    const char *end = request->url + request->url_length;
    const char *path = request->url + strlen("http://");
    while (path < end && *path != '/' && *path != '?')
        path++;
    text_add(head, path < end && *path == '/' ? "" : "/");
    text_add_bytes(head, path, end - path);
}

static bool is_listed(const char *list, const char *name, size_t length)
{
    for (size_t size; *(list += strspn(list, SEPARATORS)); list += size) {
        size = strcspn(list, SEPARATORS);
        if (size == length && strncasecmp(list, name, length) == 0)
            return true;
    }
    return false;
}

/* RFC 9110, 7.6.1. A body is passed on as it came, so the fields that frame it always go with it.
 */
static bool is_forwarded(const struct http_message *message, const char *name, size_t length)
{
    if (is_listed("Content-Length, Transfer-Encoding", name, length))
        return true;
    if (is_listed("Upgrade", name, length))
        return message->upgrade;
    return !is_listed("Connection, Keep-Alive, Proxy-Connection, Proxy-Authorization, TE, Host",
                      name, length) &&
           !is_listed(message->options, name, length);
}

static void add_fields(struct text *head, const struct http_message *message)
{
    const char *end = message->fields + message->fields_length;
    for (const char *line = message->fields, *next; line < end; line = next) {
        next = (const char *)memchr(line, '\n', end - line) + 1;
        const char *colon = memchr(line, ':', next - line);
        if (colon && is_forwarded(message, line, colon - line))
            text_add_bytes(head, line, next - line);
    }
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

bool http_send_head(const struct http_message *request, const struct route *route, int fd)
{
    const struct proxy_target *target = &route->target;
    size_t room = request->url_length + request->fields_length + sizeof route->authorization + 1024;
    scoped_free char *buffer = malloc(room);
    if (!buffer)
        return false;
    struct text head = text_start(buffer, room);
    text_add(&head, request->method);
    text_add(&head, route->chained && !target->tunnel ? " http://" : " ");
    if (route->chained)
        add_authority(&head, target);
    if (!target->tunnel)
        add_path(&head, request);
    text_add(&head, request->parser.http_minor ? " HTTP/1.1\r\nHost: " : " HTTP/1.0\r\nHost: ");
    add_authority(&head, target);
    text_add(&head, "\r\n");
    text_add(&head, route->chained ? route->authorization : "");
    /* Should the user's proxy see an earlier end to a body, the rest must not be a request. */
    bool keep_alive = request->keep_alive && (!route->chained || request->complete);
    if (!target->tunnel) {
        add_connection(&head, request, keep_alive);
        add_fields(&head, request);
    }
    text_add(&head, "\r\n");
    return !head.overflowed && stream_write(fd, head.data, head.length);
}

static bool send_response_head(const struct http_message *response, int fd)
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
    return !head.overflowed && stream_write(fd, head.data, head.length);
}

ssize_t http_measure_response(struct flow *flow, const char *bytes, size_t size)
{
    struct http_message *response = flow->context;
    if (response->has_head)
        return http_measure(flow, bytes, size);
    while (size > 0 && !response->has_head) {
        ssize_t used = http_parse_head(response, bytes, size);
        if (used < 0 || (response->has_head && !send_response_head(response, flow->to->fd)))
            return -1;
        flow->from->start = flow->from->cleared += used;
        bytes += used;
        size -= used;
        http_skip_interim(response);
    }
    flow->complete = response->complete;
    return size > 0 && !response->complete ? http_measure(flow, bytes, size) : 0;
}
