/* Listens for the proxy's clients, and gives each a thread. */
#include "interpose/proxy/proxy.h"

#include "interpose/proxy/stream.h"
#include "interpose/system/address.h"
#include "interpose/system/thread.h"
#include "policy/base/scoped.h"

#include <poll.h>

#define ACCEPTS_AT_ONCE 64

struct client {
    const struct proxy *proxy;
    int connection;
    pid_t pid;
};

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

int proxy_listen(uint16_t *port, struct proxy_variables *variables)
{
    union inet_address address = {.v4.sin_family = AF_INET};
    socklen_t size = address_size(&address);
    address_set_loopback(&address);
    scoped_fd int listener = stream_socket(AF_INET);
    if (listener < 0)
        return listener;
    if (bind(listener, &address.any, size) < 0 || listen(listener, SOMAXCONN) < 0 ||
        getsockname(listener, &address.any, &size) < 0)
        return -errno;
    *port = ntohs(address.v4.sin_port);
    name_proxy(*port, variables);
    return scoped_take(&listener);
}

static void *serve_client(void *argument)
{
    scoped_free struct client *client = argument;
    proxy_serve(client->proxy, client->connection, client->pid);
    close(client->connection);
    return NULL;
}

static bool start_client(const struct proxy *proxy, int connection)
{
    pid_t pid = proxy->admit(proxy->context, connection);
    struct client *client = pid < 0 ? NULL : malloc(sizeof *client);
    if (!client)
        return false;
    *client = (struct client){proxy, connection, pid};
    if (thread_start(serve_client, client) == 0)
        return true;
    free(client);
    return false;
}

void proxy_accept(const struct proxy *proxy, int listener)
{
    for (int i = 0; i < ACCEPTS_AT_ONCE; i++) {
        int connection = stream_accept(listener);
        /* The listener stays ready, so without a pause its poller would spin. */
        if (connection == -EMFILE || connection == -ENFILE)
            poll(NULL, 0, 1);
        if (connection < 0)
            return;
        if (!start_client(proxy, connection))
            close(connection);
    }
}
