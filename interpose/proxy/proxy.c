/* Takes connections from the gateway, and gives each a thread. */
#include "interpose/proxy/proxy.h"

#include "interpose/proxy/exchange.h"
#include "interpose/system/thread.h"
#include "interpose/wire/frame.h"
#include "policy/base/scoped.h"

#include <fcntl.h>
#include <sys/socket.h>

static const struct exchange_handlers *handlers;

static void *serve_client(void *argument)
{
    scoped_fd int gateway = (int)(intptr_t)argument;
    scoped_frame struct received_frame client = RECEIVED_FRAME_INIT;
    if (frame_receive(gateway, &client) < 0 || client.fd < 0)
        return NULL;
    struct proxy_target target = {.port = (uint16_t)wire_number(&client.reader), .tunnel = true};
    snprintf(target.host, sizeof target.host, "%s", wire_string(&client.reader));
    exchange_serve(gateway, scoped_take(&client.fd), target.host[0] ? &target : NULL, handlers);
    return NULL;
}

void proxy_serve(int gateway, const struct exchange_handlers *chosen)
{
    handlers = chosen;
    scoped_frame struct received_frame frame = RECEIVED_FRAME_INIT;
    while (frame_receive(gateway, &frame) == 0)
        if (frame.fd >= 0 && thread_start(serve_client, (void *)(intptr_t)frame.fd) == 0)
            scoped_take(&frame.fd);
}

static void *serve_gateway(void *argument)
{
    scoped_fd int gateway = (int)(intptr_t)argument;
    proxy_serve(gateway, &exchange_plain);
    return NULL;
}

int proxy_start_thread(void)
{
    int ends[2];
    int error = frame_socket_pair(ends);
    if (!error && (error = thread_start(serve_gateway, (void *)(intptr_t)ends[1]))) {
        close(ends[0]);
        close(ends[1]);
    }
    return error ? error : ends[0];
}
