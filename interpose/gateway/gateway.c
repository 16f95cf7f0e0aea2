/* Listens for the proxy's clients, hands each over, and answers the proxy's requests for it. */
#include "interpose/gateway/gateway.h"

#include "interpose/gateway/dial.h"
#include "interpose/gateway/tcp.h"
#include "interpose/system/address.h"
#include "interpose/system/thread.h"
#include "interpose/wire/frame.h"
#include "policy/base/scoped.h"

#include <poll.h>
#include <pthread.h>
#include <string.h>

#define ACCEPTS_AT_ONCE 64

static void name_proxy(uint16_t port, struct proxy_variables *variables)
{
    static const char *const names[] = {"http_proxy", "HTTP_PROXY", "https_proxy", "HTTPS_PROXY"};
    *variables = (struct proxy_variables){
        .list = {"no_proxy=localhost,127.0.0.1,::1", "NO_PROXY=localhost,127.0.0.1,::1",
                 "all_proxy", "ALL_PROXY", "ftp_proxy", "FTP_PROXY"},
    };
    for (size_t i = 0; i < COUNT(names); i++) {
        snprintf(variables->text[i], sizeof variables->text[i], "%s=http://127.0.0.1:%u", names[i],
                 port);
        variables->list[6 + i] = variables->text[i];
    }
}

int gateway_listen(uint16_t *port, struct proxy_variables *variables)
{
    union inet_address address = {.v4.sin_family = AF_INET};
    socklen_t size = address_size(&address);
    address_set_loopback(&address);
    scoped_fd int listener = tcp_socket(AF_INET);
    if (listener < 0)
        return listener;
    if (bind(listener, &address.any, size) < 0 || listen(listener, SOMAXCONN) < 0 ||
        getsockname(listener, &address.any, &size) < 0)
        return -errno;
    *port = ntohs(address.v4.sin_port);
    name_proxy(*port, variables);
    return scoped_take(&listener);
}

/* Gives the proxy one end of a channel. One that has died is started again. */
static int send_channel(const struct gateway *gateway, int channel)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static int proxy = -1;
    pthread_mutex_lock(&lock);
    int error = frame_send_number(proxy, FRAME_CONNECTION, 0, channel);
    if (error == -EBADF || error == -EPIPE) {
        scoped_close(&proxy);
        proxy = gateway->start_proxy();
        error = proxy < 0 ? proxy : frame_send_number(proxy, FRAME_CONNECTION, 0, channel);
    }
    pthread_mutex_unlock(&lock);
    return error;
}

static void answer_dial(struct dial *dial, struct wire_reader *request, int channel)
{
    struct proxy_target target;
    bool fits = snprintf(target.host, sizeof target.host, "%s", wire_string(request)) <
                (int)sizeof target.host;
    target.port = (uint16_t)wire_number(request);
    target.tunnel = wire_number(request);
    scoped_fd int fd = fits && !request->failed ? dial_open(dial, &target) : -EINVAL;
    bool chained = fd >= 0 && dial->chained;
    struct frame answer;
    frame_start(&answer, FRAME_ANSWER);
    wire_put_number(&answer.writer, fd < 0 ? fd : 0);
    wire_put_number(&answer.writer, fd < 0 ? 0 : dial_traits(dial));
    wire_put_number(&answer.writer, chained);
    wire_put_string(&answer.writer, chained ? dial->upstream.authorization : "");
    frame_send(&answer, channel, fd);
}

static bool authorize_request(const struct dial *dial, struct received_frame *request)
{
    if (!dial->connected)
        return false;
    if (request->kind == FRAME_DIAL_AGAIN)
        return dial_authorize_again(dial);
    const char *method = wire_string(&request->reader), *path = wire_string(&request->reader);
    return !request->reader.failed && dial_authorize_request(dial, method, path);
}

static int send_client(const struct dial *dial, int channel)
{
    struct frame frame;
    frame_start(&frame, FRAME_CONNECTION);
    wire_put_number(&frame.writer, address_endpoint(&dial->diversion.address).port);
    wire_put_string(&frame.writer, dial->diversion.host);
    return frame_send(&frame, channel, dial->connection);
}

static void *serve_client(void *argument)
{
    scoped_free struct dial *dial = argument;
    __attribute__((unused)) scoped_fd int connection = dial->connection;
    int ends[2] = {-1, -1};
    int error = frame_socket_pair(ends) ?: send_client(dial, ends[0])
                                        ?: send_channel(dial->gateway, ends[1]);
    scoped_fd int channel = ends[0];
    scoped_close(&ends[1]);
    if (error) {
        char text[160];
        snprintf(text, sizeof text, "the proxy cannot take a connection: %s", strerror(-error));
        dial->gateway->notice(dial->gateway->context, text);
    }
    scoped_frame struct received_frame request = RECEIVED_FRAME_INIT;
    while (!error && frame_receive(channel, &request) == 0) {
        if (request.kind == FRAME_DIAL)
            answer_dial(dial, &request.reader, channel);
        else
            frame_send_number(channel, FRAME_ANSWER,
                              authorize_request(dial, &request) ? 0 : -EACCES, -1);
    }
    return NULL;
}

static bool start_client(const struct gateway *gateway, int connection)
{
    struct diversion diversion = {0};
    pid_t pid = gateway->admit(gateway->context, connection, &diversion);
    struct dial *dial = pid < 0 ? NULL : malloc(sizeof *dial);
    if (!dial)
        return false;
    *dial = (struct dial){
        .gateway = gateway, .client = pid, .connection = connection, .diversion = diversion};
    if (thread_start(serve_client, dial) == 0)
        return true;
    free(dial);
    return false;
}

void gateway_accept(const struct gateway *gateway, int listener)
{
    for (int i = 0; i < ACCEPTS_AT_ONCE; i++) {
        int connection = tcp_accept(listener);
        /* The listener stays ready, so without a pause its poller would spin. */
        if (connection == -EMFILE || connection == -ENFILE)
            poll(NULL, 0, 1);
        if (connection < 0)
            return;
        if (!start_client(gateway, connection))
            close(connection);
    }
}
