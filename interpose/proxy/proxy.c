/* Takes connections from the gateway, and gives each a thread. */
#include "interpose/proxy/proxy.h"

#include "interpose/proxy/exchange.h"
#include "interpose/system/thread.h"
#include "interpose/wire/frame.h"
#include "policy/base/scoped.h"

#include <fcntl.h>
#include <sys/socket.h>

static void *serve_client(void *argument)
{
    scoped_fd int gateway = (int)(intptr_t)argument;
    scoped_frame struct received_frame client = RECEIVED_FRAME_INIT;
    if (frame_receive(gateway, &client) == 0 && client.fd >= 0)
        exchange_serve(gateway, client.fd);
    return NULL;
}

void proxy_serve(int gateway)
{
    scoped_frame struct received_frame frame = RECEIVED_FRAME_INIT;
    while (frame_receive(gateway, &frame) == 0)
        if (frame.fd >= 0 && thread_start(serve_client, (void *)(intptr_t)frame.fd) == 0)
            scoped_take(&frame.fd);
}

static void *serve_gateway(void *argument)
{
    scoped_fd int gateway = (int)(intptr_t)argument;
    proxy_serve(gateway);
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
