/* The proxy's reading of requests, host names and the user's proxy settings. */
#include "interpose/proxy/forward.h"
#include "interpose/system/resolver.h"
#include "policy/base/scoped.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static struct stream stream = {.fd = -1};
static struct http_message request;

static int read_head(const char *text)
{
    stream_reset(&stream, -1);
    stream.end = snprintf(stream.data, sizeof stream.data, "%s", text);
    stream.ended = true;
    http_start(&request, HTTP_REQUEST);
    return http_read_head(&request, &stream, -1);
}

static void assert_forwarded(const char *text, const char *expected)
{
    static struct stream server;
    struct route route = {0};
    char sent[512] = "";
    int pair[2];
    assert_int_equal(read_head(text), 0);
    assert_true(http_target(&request, &route.target));
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
    server.fd = pair[0];
    assert_true(http_send_head(&request, &route, &server));
    assert_true(read(pair[1], sent, sizeof sent - 1) > 0);
    assert_string_equal(sent, expected);
    close(pair[0]);
    close(pair[1]);
}

static void the_head_sent_on_names_the_host_that_was_judged(void **state)
{
    (void)state;
    assert_forwarded("GET http://user@a.test?q HTTP/1.1\r\nhOst: b.test\r\nEmpty:\r\n"
                     "Proxy-Authorization: x\r\nAccept: */*\r\n\r\n",
                     "GET /?q HTTP/1.1\r\nHost: a.test\r\nEmpty: \r\nAccept: */*\r\n\r\n");
    assert_forwarded("POST http://[::1]:81/p HTTP/1.0\nContent-Length: 2\n\nhi",
                     "POST /p HTTP/1.0\r\nHost: [::1]:81\r\nContent-Length: 2\r\n\r\n");
    assert_int_equal(stream.end - stream.start, 2);
}

static void any_method_is_passed_on(void **state)
{
    (void)state;
    assert_forwarded("\r\nBASELINE-CONTROL http://a.test/ HTTP/1.1\r\nContent-Length: 2\r\n\r\nhi",
                     "BASELINE-CONTROL / HTTP/1.1\r\nHost: a.test\r\nContent-Length: 2\r\n\r\n");
    assert_false(request.complete);
}

static void hop_by_hop_fields_of_a_request_are_dropped(void **state)
{
    (void)state;
    assert_forwarded("PUT http://a.test/ HTTP/1.1\r\nX-Hop: 1\r\nConnection: x-hop,close\r\n"
                     "connection: Content-Length\r\nKeep-Alive: 5\r\nTE: trailers\r\n"
                     "Upgrade: h2c\r\nX-Hope: 2\r\nContent-Length: 2\r\n\r\n",
                     "PUT / HTTP/1.1\r\nHost: a.test\r\nConnection: close\r\nX-Hope: 2\r\n"
                     "Content-Length: 2\r\n\r\n");
    assert_forwarded("GET http://a.test/ HTTP/1.1\r\nUpgrade: websocket\r\n"
                     "Connection: keep-alive, upgrade\r\n\r\n",
                     "GET / HTTP/1.1\r\nHost: a.test\r\nConnection: Upgrade\r\n"
                     "Upgrade: websocket\r\n\r\n");
}

/* Relays a response from a server that then hangs up, in pieces of every size. */
static void assert_relayed(const char *text, const char *expected)
{
    static struct stream client = {.fd = -1};
    static struct http_message response;
    size_t length = strlen(text);
    for (size_t piece = 1; piece <= length; piece++) {
        char sent[512] = "";
        int pair[2];
        assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
        stream_reset(&client, pair[0]);
        http_start(&response, HTTP_RESPONSE);
        struct flow flow = {.from = &stream, .to = &client, .context = &response};
        for (size_t at = 0, size = 1; !flow.complete; at += size) {
            assert_true(size > 0);
            size = length - at < piece ? length - at : piece;
            stream_reset(&stream, -1);
            ssize_t body = http_measure_response(&flow, text + at, size);
            assert_true(body >= 0 && stream_write(&client, text + at + stream.start, body));
        }
        stream_reset(&client, -1);
        assert_true(recv(pair[1], sent, sizeof sent - 1, MSG_WAITALL) > 0);
        assert_string_equal(sent, expected);
        close(pair[1]);
    }
}

static void hop_by_hop_fields_of_a_response_are_dropped(void **state)
{
    (void)state;
    assert_relayed("HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nConnection: X-Hop\r\n"
                   "X-Hop: 1\r\nKeep-Alive: 5\r\nTransfer-Encoding: chunked\r\n\r\n"
                   "2\r\nhi\r\n0\r\n\r\nafter",
                   "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\n"
                   "Transfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n");
    assert_relayed("HTTP/1.1 200\nEmpty:\nA: b\n\nto the end",
                   "HTTP/1.1 200 \r\nConnection: close\r\nEmpty: \r\nA: b\r\n\r\nto the end");
    assert_relayed("HTTP/1.1 101 Go\r\nUpgrade: x\r\nConnection: upgrade\r\n\r\nafter",
                   "HTTP/1.1 101 Go\r\nConnection: Upgrade\r\nUpgrade: x\r\n\r\n");
}

static void doubtful_requests_are_refused(void **state)
{
    static const char *const texts[] = {
        "GET / HTTP/1.1\r\nHost: a.test\r\n\r\n",
        "GET ftp://a.test/ HTTP/1.1\r\n\r\n",
        "G(T http://a.test/ HTTP/1.1\r\n\r\n",
        "connect http://a.test/ HTTP/1.1\r\n\r\n",
        "GET http://a.test#@b.test/ HTTP/1.1\r\n\r\n",
        "GET http://a.test:0/ HTTP/1.1\r\n\r\n",
        "GET http://[::1/ HTTP/1.1\r\n\r\n",
        "CONNECT a.test HTTP/1.1\r\n\r\n",
        "CONNECT a.test:65536 HTTP/1.1\r\n\r\n",
        "POST http://a.test/ HTTP/1.1\r\nContent-Length : 2\r\n\r\n",
        "POST http://a.test/ HTTP/1.1\r\nContent-Length: 2\r\nContent-Length: 3\r\n\r\n",
        "POST http://a.test/ HTTP/1.1\r\nContent-Length: 2\r\nTransfer-Encoding: chunked\r\n\r\n",
        "POST http://a.test/ HTTP/1.1\r\nContent-Length: 2\r\n\rXhi\n",
        "GET http://a.test/ HTTP/1.1\r\nCut: short",
    };
    struct proxy_target target;
    (void)state;
    for (size_t i = 0; i < COUNT(texts); i++)
        if (read_head(texts[i]) == 0 && http_target(&request, &target))
            fail_msg("accepted: %s", texts[i]);
    char text[URL_LIMIT + 64];
    snprintf(text, sizeof text, "GET http://a.test/%0*d HTTP/1.1\r\n\r\n", URL_LIMIT, 0);
    assert_int_equal(read_head(text), -EMSGSIZE);
}

static void only_plain_names_are_host_names(void **state)
{
    static const char *const others[] = {"", ".", "a..b", ".a", "a\\.b", "a b", "caf\xc3\xa9"};
    char name[HOST_NAME_SIZE];
    (void)state;
    assert_true(host_normalize("_A-1.Test.", name));
    assert_string_equal(name, "_a-1.test");
    for (size_t i = 0; i < COUNT(others); i++)
        assert_false(host_normalize(others[i], name));
}

static void no_proxy_exempts_domains_ports_and_ranges(void **state)
{
    static const struct {
        const char *list, *host;
        int chained;
    } rows[] = {
        {"a.test", "a.test", 0},        {"x, .A.test", "b.a.test", 0},
        {"a.test", "ba.test", 1},       {"a.test:80", "a.test", 0},
        {"a.test:81", "a.test", 1},     {"*", "a.test", 0},
        {"10.0.0.0/8", "10.1.2.3", 0},  {"10.0.0.0/8", "11.1.2.3", 1},
        {"[fd00::1]:80", "fd00::1", 0}, {"2.3", "10.1.2.3", 1},
    };
    char proxy[] = "HTTP_PROXY=me:p%40ss@proxy.test:3128", exempt[64];
    struct upstream upstream = {0};
    struct problem problem;
    (void)state;
    for (size_t i = 0; i < COUNT(rows); i++) {
        snprintf(exempt, sizeof exempt, "NO_PROXY=%s", rows[i].list);
        char *const environment[] = {proxy, exempt, NULL};
        if (upstream_find(environment, false, rows[i].host, 80, &upstream, &problem) !=
            rows[i].chained)
            fail_msg("%s with %s", rows[i].host, exempt);
    }
    assert_string_equal(upstream.host, "proxy.test");
    assert_int_equal(upstream.port, 3128);
    assert_string_equal(upstream.authorization, "Proxy-Authorization: Basic bWU6cEBzcw==\r\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_head_sent_on_names_the_host_that_was_judged),
        cmocka_unit_test(any_method_is_passed_on),
        cmocka_unit_test(hop_by_hop_fields_of_a_request_are_dropped),
        cmocka_unit_test(hop_by_hop_fields_of_a_response_are_dropped),
        cmocka_unit_test(doubtful_requests_are_refused),
        cmocka_unit_test(only_plain_names_are_host_names),
        cmocka_unit_test(no_proxy_exempts_domains_ports_and_ranges),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
