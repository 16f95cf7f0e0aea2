/* Watches connections to the sandbox's own servers while they are being made. */
#include "interpose/supervisor/net/handshake.h"

#include "interpose/supervisor/net/servers.h"
#include "interpose/supervisor/net/ticker.h"
#include "policy/base/scoped.h"

#include <fcntl.h>
#include <netinet/tcp.h>
#include <string.h>
#include <utlist.h>

#define WATCH_MILLISECONDS 10

struct handshake {
    int fd;
    struct endpoint endpoint;
    bool in_call;
    struct handshake *prev, *next;
};

static bool tick(void);

static struct ticker watcher = {tick, WATCH_MILLISECONDS, .lock = PTHREAD_MUTEX_INITIALIZER};
static struct handshake *watched;

/* Cuts the connection if it must, and forgets one that needs no more watching. A server may well
 * stop listening once it has accepted. */
static void review(struct handshake *handshake, enum server server)
{
    bool waiting = socket_copy_tcp_state(handshake->fd) == TCP_SYN_SENT;
    if (server == SERVER_FOREIGN || (server == SERVER_NONE && waiting))
        shutdown(handshake->fd, SHUT_RDWR);
    if (handshake->in_call || waiting)
        return;
    DL_DELETE(watched, handshake);
    close(handshake->fd);
    free(handshake);
}

static bool tick(void)
{
    struct endpoint asked = {0};
    enum server server = SERVER_NONE;
    for (struct handshake *handshake = watched, *next; handshake; handshake = next) {
        next = handshake->next;
        if (asked.port != handshake->endpoint.port ||
            memcmp(asked.address, handshake->endpoint.address, sizeof asked.address) != 0) {
            asked = handshake->endpoint;
            server = servers_at_port(&asked);
        }
        review(handshake, server);
    }
    return watched != NULL;
}

struct handshake *handshake_begin(const struct socket_copy *sock, const struct endpoint *endpoint)
{
    socket_copy_raise_limit();
    scoped_fd int copy = fcntl(sock->fd, F_DUPFD_CLOEXEC, 0);
    struct handshake *handshake = copy < 0 ? NULL : malloc(sizeof *handshake);
    pthread_mutex_lock(&watcher.lock);
    if (handshake && ticker_start(&watcher) == 0) {
        *handshake = (struct handshake){scoped_take(&copy), *endpoint, .in_call = true};
        DL_APPEND(watched, handshake);
    } else {
        free(handshake);
        handshake = NULL;
    }
    pthread_mutex_unlock(&watcher.lock);
    return handshake;
}

bool handshake_end(struct handshake *handshake)
{
    enum server server = servers_at_port(&handshake->endpoint);
    pthread_mutex_lock(&watcher.lock);
    handshake->in_call = false;
    review(handshake, server);
    pthread_mutex_unlock(&watcher.lock);
    return server != SERVER_FOREIGN;
}
