/* Makes the TCP sockets of the gateway. */
#include "interpose/gateway/tcp.h"

#include "policy/base/scoped.h"

#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>

/* Not every platform can make a socket with these flags. Nothing is executed in between. */
static int configure(int fd)
{
    const int on = 1;
    if (fd < 0)
        return -errno;
    fcntl(fd, F_SETFD, FD_CLOEXEC);
    fcntl(fd, F_SETFL, O_NONBLOCK);
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    return fd;
}

int tcp_socket(int family)
{
    return configure(socket(family, SOCK_STREAM, 0));
}

int tcp_accept(int listener)
{
    return configure(accept(listener, NULL, NULL));
}

int tcp_await(int fd, short events, int milliseconds, int client)
{
    struct pollfd watched[] = {{.fd = fd, .events = events}, {.fd = client == fd ? -1 : client}};
    int ready;
    do
        ready = poll(watched, COUNT(watched), milliseconds);
    while (ready < 0 && errno == EINTR);
    if (ready <= 0)
        return ready < 0 ? -errno : -ETIMEDOUT;
    return watched[0].revents ? 0 : -ECONNABORTED;
}

int tcp_connect(const union inet_address *address, int milliseconds, int client)
{
    scoped_fd int fd = tcp_socket(address->any.sa_family);
    if (fd < 0)
        return fd;
    if (connect(fd, &address->any, address_size(address)) < 0 && errno != EINPROGRESS)
        return -errno;
    int error = -tcp_await(fd, POLLOUT, milliseconds, client);
    socklen_t size = sizeof error;
    if (!error && getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &size) < 0)
        return -errno;
    return error ? -error : scoped_take(&fd);
}
