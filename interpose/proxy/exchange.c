/* Serves one client of the proxy, a request at a time, judging each. */
#include "interpose/proxy/exchange.h"

#include "interpose/proxy/forward.h"
#include "policy/base/scoped.h"

#include <poll.h>
#include <string.h>

#define LINGER_MILLISECONDS 500
#define LINGER_READS 64

struct exchange {
    struct route route;
    struct stream client;
    struct stream server;
    struct http_message request;
    struct http_message response;
};

/*
 * The reply promises a body and sends none. A client that looks at the status sees it, and one
 * that would save any body as the download (`curl -o`) fails instead.
 */
static void refuse(struct exchange *exchange, int status, const char *reason)
{
    char reply[256];
    struct pollfd client = {.fd = exchange->client.fd, .events = POLLIN};
    int length = snprintf(reply, sizeof reply,
                          "HTTP/1.1 %d Cordon: %.128s\r\nContent-Length: 1\r\n"
                          "Connection: close\r\n\r\n",
                          status, reason);
    stream_write(client.fd, reply, length);
    shutdown(client.fd, SHUT_WR);
    /* Closing with input unread would reset the connection, and the reply might be lost. */
    for (int i = 0; i < LINGER_READS && poll(&client, 1, LINGER_MILLISECONDS) > 0; i++)
        if (recv(client.fd, exchange->client.data, sizeof exchange->client.data, 0) <= 0)
            break;
}

static void refuse_route(struct exchange *exchange, int error)
{
    static const struct {
        int error;
        int status;
        const char *reason;
    } replies[] = {
        {EACCES, 403, "denied by the sandbox's policy"},
        {ECONNREFUSED, 502, "connection refused"},
        {ETIMEDOUT, 504, "connection timed out"},
        {EINVAL, 502, "bad host name or proxy setting"},
        {0, 502, "cannot find or reach the host"},
    };
    size_t i = 0;
    while (replies[i].error && replies[i].error != error)
        i++;
    refuse(exchange, replies[i].status, replies[i].reason);
}

static bool server_is_idle(const struct exchange *exchange)
{
    struct pollfd server = {.fd = exchange->server.fd, .events = POLLIN};
    return server.fd >= 0 && exchange->server.start == exchange->server.end &&
           poll(&server, 1, 0) == 0;
}

static int reach_server(struct exchange *exchange, const struct proxy_target *target)
{
    if (route_leads_to(&exchange->route, target) && server_is_idle(exchange))
        return route_authorize_again(&exchange->route) ? 0 : -EACCES;
    stream_reset(&exchange->server, route_open(&exchange->route, target));
    return exchange->server.fd < 0 ? exchange->server.fd : 0;
}

static void tunnel(struct exchange *exchange)
{
    struct flow up = {.from = &exchange->client, .to = &exchange->server};
    struct flow down = {.from = &exchange->server, .to = &exchange->client};
    stream_relay(&up, &down);
}

/* No byte of the client's goes to the user's proxy until that has agreed to the tunnel: it would
 * read them as a request that nobody judged. */
static void open_tunnel(struct exchange *exchange)
{
    static const char established[] = "HTTP/1.1 200 Connection established\r\n\r\n";
    struct http_message *response = &exchange->response;
    if (exchange->route.chained) {
        char reason[64];
        response->bodiless = true;
        if (!http_send_head(&exchange->request, &exchange->route, exchange->server.fd) ||
            http_read_head(response, &exchange->server, exchange->client.fd) < 0 ||
            response->parser.status_code / 100 != 2) {
            snprintf(reason, sizeof reason, "your own proxy answered %u",
                     (unsigned)response->parser.status_code);
            refuse(exchange, 502, reason);
            return;
        }
    }
    if (stream_write(exchange->client.fd, established, strlen(established)))
        tunnel(exchange);
}

/* Passes a request and its response on. True if the client may send another. */
static bool forward(struct exchange *exchange)
{
    struct http_message *request = &exchange->request, *response = &exchange->response;
    struct flow up = {&exchange->client, &exchange->server, http_measure, request,
                      .complete = request->complete};
    struct flow down = {&exchange->server, &exchange->client, http_measure_response,
                        .context = response};
    response->bodiless = strcmp(request->method, "HEAD") == 0;
    if (!http_send_head(request, &exchange->route, exchange->server.fd) ||
        !stream_relay(&up, &down) || !up.complete || up.broken)
        return false;
    if (response->parser.status_code == HTTP_STATUS_SWITCHING_PROTOCOLS) {
        /* A server could say this through a proxy that goes on reading requests. */
        if (request->upgrade && !exchange->route.chained)
            tunnel(exchange);
        return false;
    }
    return response->keep_alive && exchange->client.start == exchange->client.cleared;
}

static bool serve_request(struct exchange *exchange)
{
    struct proxy_target target;
    http_start(&exchange->request, HTTP_REQUEST);
    http_start(&exchange->response, HTTP_RESPONSE);
    int error = http_read_head(&exchange->request, &exchange->client, -1);
    if (error == -ENODATA)
        return false;
    if (error == -EMSGSIZE)
        refuse(exchange, 431, "a request's head may have 64 KiB, and its URL 16 KiB");
    else if (error || !http_target(&exchange->request, &target))
        refuse(exchange, 400, "this proxy takes CONNECT, or a request with a whole http:// URL");
    else if ((error = reach_server(exchange, &target)) < 0)
        refuse_route(exchange, -error);
    else if (target.tunnel)
        open_tunnel(exchange);
    else
        return forward(exchange);
    return false;
}

void exchange_serve(int gateway, int client)
{
    scoped_free struct exchange *exchange = calloc(1, sizeof *exchange);
    if (!exchange)
        return;
    exchange->route = (struct route){.gateway = gateway};
    exchange->client.fd = client;
    exchange->server.fd = -1;
    while (serve_request(exchange))
        continue;
    stream_reset(&exchange->server, -1);
}
