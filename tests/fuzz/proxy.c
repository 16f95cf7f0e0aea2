/*
 * Feeds the proxy's parsers: the input is a client's requests, a server's response, and the values
 * of http_proxy and no_proxy. It opens no connection and looks no name up.
 */
#include "interpose/proxy/forward.h"
#include "interpose/system/resolver.h"
#include "policy/base/scoped.h"

#include <string.h>

#define INPUT_LIMIT 4096 /* so that all of it fits in a socket's buffer */

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct stream stream = {.fd = -1};
static struct http_message request, again;

static void fill_stream(const void *data, size_t size)
{
    stream_reset(&stream, -1);
    memcpy(stream.data, data, size);
    stream.end = size;
    stream.ended = true;
}

/* What is sent on must be one whole head, for the host that was judged. */
static void check_forwarded(const struct proxy_target *target)
{
    static struct stream sent = {.fd = -1}, server;
    struct route route = {.target = *target, .chained = true};
    struct proxy_target reread;
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, pair) < 0)
        abort();
    server.fd = pair[0];
    if (target->tunnel ? !http_send_connect(&route, &server)
                       : !http_send_head(&request, &route, &server))
        abort();
    close(pair[0]);
    stream_reset(&sent, pair[1]);
    http_start(&again, HTTP_REQUEST);
    if (http_read_head(&again, &sent, -1) < 0)
        return;
    if (sent.start != sent.end || !http_target(&again, &reread) ||
        strcmp(reread.host, target->host) != 0 || reread.port != target->port)
        abort();
    /* Nor may the server see another end to the body than the proxy does. */
    if (!target->tunnel && (again.complete != request.complete ||
                            again.parser.content_length != request.parser.content_length ||
                            (again.parser.flags ^ request.parser.flags) & F_CHUNKED))
        abort();
}

static bool skip_body(struct http_message *message)
{
    struct flow flow = {.context = message, .complete = message->complete};
    size_t left = stream.end - stream.start;
    ssize_t used = flow.complete ? 0 : http_measure(&flow, stream.data + stream.start, left);
    if (used > (ssize_t)left)
        abort();
    stream.start += used > 0 ? used : 0;
    return used >= 0 && flow.complete;
}

static void read_requests(void)
{
    struct proxy_target target;
    char name[HOST_NAME_SIZE];
    do {
        http_start(&request, HTTP_REQUEST);
        if (http_read_head(&request, &stream, -1) < 0 || !http_target(&request, &target))
            return;
        host_normalize(target.host, name);
        check_forwarded(&target);
    } while (skip_body(&request));
}

static void read_response(size_t size)
{
    static struct stream client = {.fd = -1};
    struct flow flow = {.from = &stream, .to = &client, .context = &again};
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, pair) < 0)
        abort();
    stream_reset(&client, pair[0]);
    http_start(&again, HTTP_RESPONSE);
    ssize_t body = http_measure_response(&flow, stream.data, size);
    if (body >= 0 && stream.cleared + body > size)
        abort();
    close(pair[1]);
}

static void read_settings(const uint8_t *data, size_t size)
{
    char proxy[INPUT_LIMIT + 16], exempt[INPUT_LIMIT + 16];
    struct upstream upstream;
    struct problem problem;
    snprintf(proxy, sizeof proxy, "http_proxy=%.*s", (int)size, data);
    snprintf(exempt, sizeof exempt, "no_proxy=%.*s", (int)size, data);
    char *const environment[] = {proxy, exempt, NULL};
    upstream_find(environment, false, "example.test", 80, &upstream, &problem);
    upstream_find(environment, false, "192.0.2.1", 80, &upstream, &problem);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0 || size > INPUT_LIMIT)
        return 0;
    fill_stream(data, size);
    read_requests();
    fill_stream(data, size);
    read_response(size);
    read_settings(data, size);
    return 0;
}
