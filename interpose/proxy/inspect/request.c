/* Handles one request to a host that has a secret or an [http] rule. */
#include "interpose/proxy/inspect/request.h"

#include "interpose/gateway/url.h"
#include "interpose/proxy/forward.h"
#include "interpose/proxy/inspect/inject.h"
#include "interpose/proxy/inspect/keeper.h"
#include "interpose/proxy/inspect/reframe.h"
#include "interpose/proxy/inspect/tls.h"
#include "interpose/system/resolver.h"
#include "policy/base/scoped.h"

#include <ctype.h>
#include <string.h>

#define METHOD_OVERRIDES "X-HTTP-Method-Override, X-HTTP-Method, X-Method-Override"
#define URL_OVERRIDES "X-Original-URL, X-Rewrite-URL"

void request_host(const struct route *route, char host[HOST_NAME_SIZE])
{
    if (!host_normalize(route->target.host, host))
        snprintf(host, HOST_NAME_SIZE, "%s", route->target.host);
}

static bool method_is(const struct http_message *request, const char *list)
{
    return http_is_listed(list, request->method, strlen(request->method));
}

/* Whether there is one field of that name, with that value. */
static bool field_is(const struct http_message *request, const char *name, const char *value)
{
    struct http_field field;
    return http_find_field(request, name, &field) == 1 &&
           http_is_listed(value, field.value, field.value_length);
}

/* CGI and its heirs give '-', '_' and '.' in a field's name the same meaning. */
static bool has_override_field(const struct http_message *request)
{
    for (struct http_field field = {0}; http_next_field(request, &field);) {
        char name[32];
        size_t length = 0;
        for (; length < field.name_length && length < sizeof name; length++)
            name[length] = isalnum((unsigned char)field.name[length]) ? field.name[length] : '-';
        if (http_is_listed(METHOD_OVERRIDES ", " URL_OVERRIDES, name, length))
            return true;
    }
    return false;
}

/* Whether the query has `_method`, in any spelling that PHP takes for it. */
static bool has_override_parameter(const struct http_message *request)
{
    char url[URL_LIMIT + 1];
    snprintf(url, sizeof url, "%.*s", (int)request->url_length, request->url);
    char *rest = strchr(url, '?');
    for (char *name; (name = strsep(&rest, "?&;"));) {
        name[url_decode(name, strlen(name), name)] = '\0';
        name += strspn(name, " +");
        if (*name && strchr("_.[", *name) &&
            http_is_listed("method", name + 1, strcspn(name + 1, "=[")))
            return true;
    }
    return false;
}

/* Why the server might read the request otherwise than the rules do, or repeat a secret; or NULL.
 */
static const char *find_fault(const struct http_message *request, unsigned traits)
{
    struct http_field field;
    if (method_is(request, "TRACE, TRACK") && traits & ROUTE_HAS_SECRETS)
        return "TRACE would repeat a secret";
    if (http_find_field(request, "Transfer-Encoding", &field) &&
        !(request->chunked && request->parser.http_minor > 0 &&
          field_is(request, "Transfer-Encoding", "chunked")))
        return "its Transfer-Encoding is not just 'chunked'";
    for (size_t i = 0; i < request->url_length; i++)
        if ((unsigned char)request->url[i] <= ' ' || request->url[i] == '#')
            return "its URL has a control character or a '#'";
    if (!(traits & ROUTE_HAS_RULES))
        return NULL;
    for (const char *letter = request->method; *letter; letter++)
        if (islower((unsigned char)*letter))
            return "its method is not in capitals";
    if (has_override_field(request))
        return "a header overrides its method or its URL";
    return has_override_parameter(request) ? "a parameter overrides its method" : NULL;
}

/* A WebSocket can carry anything, so it needs CONNECT to be allowed as well as its GET. */
static bool is_authorized(const struct exchange *exchange)
{
    const struct http_message *request = &exchange->request;
    char path[URL_LIMIT + 2];
    size_t length;
    const char *given = http_path(request, &length);
    snprintf(path, sizeof path, "%s%.*s", length > 0 && *given == '/' ? "" : "/", (int)length,
             given);
    path[strcspn(path, "?")] = '\0';
    return route_authorize_request(&exchange->route, request->method, path) &&
           (!request->upgrade || route_authorize_request(&exchange->route, "CONNECT", path));
}

static bool judge(struct exchange *exchange, const char *host)
{
    struct http_message *request = &exchange->request;
    /* After an upgrade to HTTP/2 or TLS, requests would go by unseen. The offer is optional. */
    request->upgrade &= field_is(request, "Upgrade", "websocket");
    /* A server that expects no body here would take it for the next request. */
    request->keep_alive &= request->complete || method_is(request, "POST, PUT, PATCH");
    const char *fault = find_fault(request, exchange->route.traits);
    if (fault) {
        keeper_notice("refused a request to %s, which has a secret or an [http] rule: %s", host,
                      fault);
        exchange_refuse(exchange, 400, fault);
        return false;
    }
    if (exchange->route.traits & ROUTE_HAS_RULES && !is_authorized(exchange)) {
        exchange_refuse_route(exchange, EACCES);
        return false;
    }
    return true;
}

/* The server hears nothing, not even a handshake, until a request has been allowed. */
static bool secure(struct exchange *exchange, const char *host)
{
    if (!exchange->client.transport || exchange->server.transport)
        return true;
    const char *cause = tls_connect(&exchange->server, host, exchange->client.fd);
    if (!cause)
        return true;
    keeper_notice(
        "sent nothing to %s, since TLS with it failed: %s. If it has a private authority, set "
        "SSL_CERT_FILE, for Cordon itself, to a file that commands cannot write",
        host, cause);
    exchange_refuse(exchange, 502, cause);
    return false;
}

static enum sighting how_credentials_travel(const struct exchange *exchange)
{
    if (exchange->route.traits & ROUTE_INSIDE)
        return SIGHTING_INSIDE;
    bool safe = exchange->server.transport || exchange->route.traits & ROUTE_LOOPBACK;
    return safe ? SIGHTING_CREDENTIAL : SIGHTING_PLAIN;
}

static bool relay(struct exchange *exchange, const struct echoes *echoes)
{
    static const struct echoes none;
    struct http_message *request = &exchange->request, *response = &exchange->response;
    http_start(response, HTTP_RESPONSE);
    response->bodiless = strcmp(request->method, "HEAD") == 0;
    __attribute__((cleanup(reframer_release))) struct reframer sent = {.message = request,
                                                                       .echoes = &none},
                                                               received = {.message = response,
                                                                           .echoes = echoes};
    struct flow up = reframer_flow(&sent, &exchange->client, &exchange->server);
    struct flow down = reframer_flow(&received, &exchange->server, &exchange->client);
    if (!http_send_head(request, &exchange->route, &exchange->server) || !stream_relay(&up, &down))
        return false;
    bool whole = up.complete && !up.broken && sent.output.size == 0;
    if (response->parser.status_code == HTTP_STATUS_SWITCHING_PROTOCOLS) {
        if (whole && request->upgrade &&
            (!exchange->route.chained || exchange->route.target.tunnel))
            exchange_tunnel(exchange);
        return false;
    }
    if (whole && request->keep_alive && response->keep_alive)
        return true;
    stream_shutdown(&exchange->client);
    return false;
}

bool request_serve(struct exchange *exchange)
{
    char host[HOST_NAME_SIZE];
    request_host(&exchange->route, host);
    if (!judge(exchange, host) || !secure(exchange, host))
        return false;
    __attribute__((cleanup(echoes_release))) struct echoes echoes = {0};
    int error = inject_request(&exchange->request, &exchange->route.target,
                               how_credentials_travel(exchange), &echoes);
    if (error == -EMSGSIZE)
        exchange_refuse(exchange, 431, "a request's head may have 64 KiB");
    else if (error)
        exchange_refuse(exchange, 502, "the secret's value cannot be had");
    return !error && relay(exchange, &echoes);
}

void request_report_stand_ins(struct exchange *exchange)
{
    __attribute__((cleanup(echoes_release))) struct echoes echoes = {0};
    inject_request(&exchange->request, &exchange->route.target, SIGHTING_PLAIN, &echoes);
}
