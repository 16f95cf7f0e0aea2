/* Finds out what a tunnel carries, and reads the requests in it. */
#include "interpose/proxy/inspect/tunnel.h"

#include "interpose/gateway/tcp.h"
#include "interpose/gateway/url.h"
#include "interpose/proxy/inspect/hello.h"
#include "interpose/proxy/inspect/keeper.h"
#include "interpose/proxy/inspect/request.h"
#include "interpose/proxy/inspect/tls.h"
#include "policy/base/scoped.h"

#include <poll.h>
#include <stdatomic.h>
#include <string.h>
#include <strings.h>

/* How soon a client that checks the certificate after the handshake has hung up. */
#define VERDICT_MILLISECONDS 100

static bool starts_with(const struct stream *stream, const char *text)
{
    size_t length = strlen(text);
    return stream->end - stream->start >= length &&
           memcmp(stream->data + stream->start, text, length) == 0;
}

static bool is_same_host(const char *host, const char *other)
{
    union inet_address first, second;
    char name[HOST_NAME_SIZE];
    if (address_from_text(host, &first) && address_from_text(other, &second))
        return memcmp(address_endpoint(&first).address, address_endpoint(&second).address, 16) == 0;
    return host_normalize(other, name) && strcmp(host, name) == 0;
}

/* Hosts may share the address that a diverted client connected to, so the name that it gives counts
 * for more than the supervisor's guess. That name is authorized and resolved afresh. */
static int follow_name(struct exchange *exchange, const char *name)
{
    char host[HOST_NAME_SIZE];
    request_host(&exchange->route, host);
    if (is_same_host(host, name))
        return 0;
    struct proxy_target target = exchange->route.target;
    snprintf(target.host, sizeof target.host, "%s", name);
    return exchange_connect(exchange, &target);
}

/* False unless there is exactly one Host field, and it is well formed. */
static bool read_host_field(const struct http_message *request, struct authority *authority)
{
    struct http_field field;
    char text[HOST_NAME_SIZE + 16];
    if (http_find_field(request, "Host", &field) != 1 || field.value_length >= sizeof text)
        return false;
    snprintf(text, sizeof text, "%.*s", (int)field.value_length, field.value);
    const char *rest = url_read_authority(text, authority);
    return rest && !*rest && !authority->userinfo;
}

static int reach_server(struct exchange *exchange, const char *named)
{
    int error = exchange->diverted && !exchange->client.transport && named
                    ? follow_name(exchange, named)
                    : 0;
    struct proxy_target target = exchange->route.target;
    return error || stream_is_idle(&exchange->server) ? error : exchange_connect(exchange, &target);
}

static bool serve_request(struct exchange *exchange)
{
    static const char usage[] = "this host takes only HTTP/1.1 requests for a path";
    const struct http_message *request = &exchange->request;
    char host[HOST_NAME_SIZE];
    struct authority named;
    if (!exchange_read_request(exchange, usage))
        return false;
    bool has_host = read_host_field(request, &named);
    if (request->parser.http_major != 1 || request->url[0] != '/' ||
        strcmp(request->method, "CONNECT") == 0) {
        exchange_refuse(exchange, 400, usage);
        return false;
    }
    int error = reach_server(exchange, has_host ? named.host : NULL);
    if (error) {
        exchange_refuse_route(exchange, -error);
        return false;
    }
    request_host(&exchange->route, host);
    if (has_host && !is_same_host(host, named.host)) {
        keeper_notice("refused a request to %s, which has a secret or an [http] rule: its Host "
                      "header names another site; connect to that site by its own name",
                      host);
        exchange_refuse(exchange, 421, "the Host header names another site");
        return false;
    }
    return request_serve(exchange);
}

/* Some clients check the certificate only after the handshake, and then just hang up. So do those
 * that open spare connections, which is why only a run's first connections are suspected. */
static const char *accept_client(struct stream *client, const char *host)
{
    static _Atomic bool trusted_before;
    const char *cause = tls_accept(client, host);
    if (cause || trusted_before)
        return cause;
    if (tcp_await(client->fd, POLLIN, VERDICT_MILLISECONDS, -1) == 0 && !stream_await(client, -1))
        return trusted_before ? NULL : "it hung up before its first request";
    trusted_before = true;
    return NULL;
}

static bool open_tls(struct exchange *exchange)
{
    char host[HOST_NAME_SIZE];
    request_host(&exchange->route, host);
    keeper_count_handshake(1);
    const char *cause = accept_client(&exchange->client, host);
    if (cause == tls_other_protocol)
        keeper_notice(
            "a client of %s does not speak HTTP/1.1, which a host with a secret or an [http] rule "
            "needs; turn HTTP/2 off in the client, or narrow the rule to another port",
            host);
    else if (cause)
        keeper_notice("a client of %s rejected Cordon's certificate (%s). Cordon opens TLS to a "
                      "host with a secret or an [http] rule: make the client trust the file that "
                      "$SSL_CERT_FILE names inside the sandbox",
                      host, cause);
    keeper_count_handshake(-1);
    return !cause;
}

/* Waits for either side, and returns whether it is the client that speaks first. */
static bool client_speaks_first(struct exchange *exchange)
{
    struct pollfd sides[] = {{exchange->client.fd, POLLIN, 0}, {exchange->server.fd, POLLIN, 0}};
    if (exchange->client.start < exchange->client.end)
        return true;
    if (exchange->server.start < exchange->server.end)
        return false;
    while (poll(sides, COUNT(sides), -1) < 0 && errno == EINTR)
        continue;
    return sides[0].revents;
}

/* Under [http] rules only SSH passes, and on the server's word: other bytes could be requests in a
 * form that the proxy cannot read, such as HTTP/2 without TLS. */
static void serve_other_protocol(struct exchange *exchange)
{
    if (!(exchange->route.traits & ROUTE_HAS_RULES)) {
        exchange_tunnel(exchange);
        return;
    }
    if (!stream_await(&exchange->server, exchange->client.fd))
        return;
    if (starts_with(&exchange->server, "SSH-"))
        exchange_tunnel(exchange);
    else
        keeper_notice("closed a connection to %s:%u, which has an [http] rule and speaks neither "
                      "HTTP/1.1 nor SSH; give the rule the port that it is meant for",
                      exchange->route.target.host, exchange->route.target.port);
}

static bool looks_like_http(const struct exchange *exchange)
{
    const struct stream *client = &exchange->client;
    if (exchange->route.traits & ROUTE_HAS_RULES)
        return !starts_with(client, "SSH-");
    return memmem(client->data + client->start, client->end - client->start, " HTTP/1.",
                  strlen(" HTTP/1."));
}

void tunnel_serve(struct exchange *exchange)
{
    struct stream *client = &exchange->client;
    char name[HOST_NAME_SIZE];
    if (!route_is_inspected(&exchange->route) || !client_speaks_first(exchange)) {
        serve_other_protocol(exchange);
        return;
    }
    if (!stream_await(client, -1))
        return;
    const char *first = client->data + client->start;
    size_t size = client->end - client->start;
    bool tls = hello_is_tls(first, size);
    if (tls && exchange->diverted && hello_server_name(first, size, name) &&
        follow_name(exchange, name) < 0)
        return;
    if (!route_is_inspected(&exchange->route) || (!tls && !looks_like_http(exchange)))
        serve_other_protocol(exchange);
    else if (!tls || open_tls(exchange))
        while (serve_request(exchange))
            continue;
}
