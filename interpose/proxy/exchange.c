/* Serves one client of the proxy, a request at a time, judging each. */
#include "interpose/proxy/exchange.h"

#include "interpose/proxy/forward.h"
#include "policy/base/scoped.h"

#include <poll.h>
#include <string.h>

#define LINGER_MILLISECONDS 500
#define LINGER_READS 64

/*
 * The reply promises a body and sends none. A client that looks at the status sees it, and one
 * that would save any body as the download (`curl -o`) fails instead.
 */
void exchange_refuse(struct exchange *exchange, int status, const char *reason)
{
    char reply[256];
    struct pollfd client = {.fd = exchange->client.fd, .events = POLLIN};
    int length = snprintf(reply, sizeof reply,
                          "HTTP/1.1 %d Cordon: %.128s\r\nContent-Length: 1\r\n"
                          "Connection: close\r\n\r\n",
                          status, reason);
    stream_write(&exchange->client, reply, length);
    stream_shutdown(&exchange->client);
    /* Closing with input unread would reset the connection, and the reply might be lost. */
    for (int i = 0; i < LINGER_READS && poll(&client, 1, LINGER_MILLISECONDS) > 0; i++)
        if (recv(client.fd, exchange->client.data, sizeof exchange->client.data, 0) <= 0)
            break;
}

void exchange_refuse_route(struct exchange *exchange, int error)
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
    char reason[64];
    snprintf(reason, sizeof reason, "your own proxy answered %u",
             (unsigned)exchange->response.parser.status_code);
    exchange_refuse(exchange, replies[i].status, error == EPROTO ? reason : replies[i].reason);
}

void exchange_tunnel(struct exchange *exchange)
{
    struct flow up = {.from = &exchange->client, .to = &exchange->server};
    struct flow down = {.from = &exchange->server, .to = &exchange->client};
    stream_relay(&up, &down);
}

/* No byte of the client's goes to the user's proxy until that has agreed to the tunnel: it would
 * read them as a request that nobody judged. */
static int tunnel_through_proxy(struct exchange *exchange)
{
    struct http_message *response = &exchange->response;
    http_start(response, HTTP_RESPONSE);
    response->bodiless = true;
    bool agreed = http_send_connect(&exchange->route, &exchange->server) &&
                  http_read_head(response, &exchange->server, exchange->client.fd) == 0 &&
                  response->parser.status_code / 100 == 2;
    return agreed ? 0 : -EPROTO;
}

int exchange_connect(struct exchange *exchange, const struct proxy_target *target)
{
    int fd = route_open(&exchange->route, target);
    stream_reset(&exchange->server, fd < 0 ? -1 : fd);
    return fd < 0                                      ? fd
           : exchange->route.chained && target->tunnel ? tunnel_through_proxy(exchange)
                                                       : 0;
}

static int reach_server(struct exchange *exchange, const struct proxy_target *target)
{
    if (route_leads_to(&exchange->route, target) && stream_is_idle(&exchange->server))
        return route_authorize_again(&exchange->route) ? 0 : -EACCES;
    return exchange_connect(exchange, target);
}

bool exchange_forward(struct exchange *exchange)
{
    struct http_message *request = &exchange->request, *response = &exchange->response;
    struct flow up = {&exchange->client, &exchange->server, http_measure, request,
                      .complete = request->complete};
    struct flow down = {&exchange->server, &exchange->client, http_measure_response,
                        .context = response};
    http_start(response, HTTP_RESPONSE);
    response->bodiless = strcmp(request->method, "HEAD") == 0;
    if (!http_send_head(request, &exchange->route, &exchange->server) ||
        !stream_relay(&up, &down) || !up.complete || up.broken)
        return false;
    if (response->parser.status_code == HTTP_STATUS_SWITCHING_PROTOCOLS) {
        /* A server could say this through a proxy that goes on reading requests. */
        if (request->upgrade && !exchange->route.chained)
            exchange_tunnel(exchange);
        return false;
    }
    return response->keep_alive && exchange->client.start == exchange->client.cleared;
}

bool exchange_read_request(struct exchange *exchange, const char *if_malformed)
{
    http_start(&exchange->request, HTTP_REQUEST);
    int error = http_read_head(&exchange->request, &exchange->client, -1);
    if (error == -EMSGSIZE)
        exchange_refuse(exchange, 431, "a request's head may have 64 KiB, and its URL 16 KiB");
    else if (error && error != -ENODATA)
        exchange_refuse(exchange, 400, if_malformed);
    return !error;
}

static bool serve_request(struct exchange *exchange, const struct exchange_handlers *handlers)
{
    static const char usage[] = "this proxy takes CONNECT, or a request with a whole http:// URL";
    static const char established[] = "HTTP/1.1 200 Connection established\r\n\r\n";
    struct proxy_target target;
    int error;
    if (!exchange_read_request(exchange, usage))
        return false;
    if (!http_target(&exchange->request, &target))
        exchange_refuse(exchange, 400, usage);
    else if ((error = reach_server(exchange, &target)) < 0)
        exchange_refuse_route(exchange, -error);
    else if (!target.tunnel)
        return handlers->forward(exchange);
    else if (stream_write(&exchange->client, established, strlen(established)))
        handlers->tunnel(exchange);
    return false;
}

void exchange_serve(int gateway, int client, const struct proxy_target *diverted,
                    const struct exchange_handlers *handlers)
{
    scoped_free struct exchange *exchange = calloc(1, sizeof *exchange);
    if (!exchange) {
        close(client);
        return;
    }
    exchange->route = (struct route){.gateway = gateway};
    exchange->client.fd = client;
    exchange->server.fd = -1;
    exchange->diverted = diverted;
    if (diverted && exchange_connect(exchange, diverted) == 0)
        handlers->tunnel(exchange);
    while (!diverted && serve_request(exchange, handlers))
        continue;
    stream_reset(&exchange->server, -1);
    stream_reset(&exchange->client, -1);
}

const struct exchange_handlers exchange_plain = {exchange_forward, exchange_tunnel};
