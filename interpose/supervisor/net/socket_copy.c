/* The supervisor's own copies of a caller's socket and address, which the caller cannot swap. */
#include "interpose/supervisor/net/socket_copy.h"

#include "interpose/supervisor/net/socket_cache.h"
#include "policy/base/scoped.h"

#include <fcntl.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <string.h>
#include <sys/resource.h>

int socket_copy_take(const struct call *call, int fd, struct socket_copy *sock)
{
    struct stat status;
    sock->fd = caller_take_fd(call, fd);
    if (sock->fd < 0 && sock->fd != -EPERM && sock->fd != -ENOSYS)
        return sock->fd;
    int error =
        sock->fd < 0 ? caller_stat_fd(call, fd, &status) : or_errno(fstat(sock->fd, &status));
    if (error < 0 || !S_ISSOCK(status.st_mode))
        return error < 0 ? error : -ENOTSOCK;
    sock->inode = status.st_ino;
    if (sock->fd < 0 && (sock->fd = socket_cache_copy(sock->inode)) < 0)
        return sock->fd;
    sock->family = socket_copy_option(sock, SOL_SOCKET, SO_DOMAIN);
    sock->type = socket_copy_option(sock, SOL_SOCKET, SO_TYPE);
    return sock->family < 0 ? -errno : 0;
}

void socket_copy_close(struct socket_copy *sock)
{
    scoped_close(&sock->fd);
}

int socket_copy_read_address(const struct call *call, uint64_t pointer, uint64_t size,
                             struct socket_address *address)
{
    memset(address, 0, sizeof *address);
    address->size = (socklen_t)size;
    if (address->size > sizeof(struct sockaddr_storage))
        return -EINVAL;
    return address->size ? caller_read(call, pointer, address->bytes, address->size) : 0;
}

int socket_copy_option(const struct socket_copy *sock, int level, int name)
{
    int value = 0;
    socklen_t size = sizeof value;
    return getsockopt(sock->fd, level, name, &value, &size) < 0 ? -1 : value;
}

uint64_t socket_copy_cookie(const struct socket_copy *sock)
{
    uint64_t cookie = 0;
    socklen_t size = sizeof cookie;
    getsockopt(sock->fd, SOL_SOCKET, SO_COOKIE, &cookie, &size);
    return cookie;
}

int socket_copy_tcp_state(int fd)
{
    uint8_t state = 0; /* the first member of struct tcp_info */
    socklen_t size = sizeof state;
    getsockopt(fd, IPPROTO_TCP, TCP_INFO, &state, &size);
    return state;
}

int socket_copy_connect(const struct call *call, const struct socket_copy *sock,
                        const struct sockaddr *address, socklen_t size, bool as_caller)
{
    bool blocks = sock->type != SOCK_DGRAM && !(fcntl(sock->fd, F_GETFL) & O_NONBLOCK);
    if (blocks)
        call_begin_blocking(call);
    int result = as_caller ? caller_impersonate(call, false) : 0;
    if (result == 0) {
        result = or_errno(connect(sock->fd, address, size));
        if (as_caller)
            caller_end_impersonation(call);
    }
    if (blocks)
        call_end_blocking(call);
    return result;
}

static int bind_once(const struct call *call, const struct socket_copy *sock,
                     const struct sockaddr *address, socklen_t size)
{
    int result = caller_impersonate(call, false);
    if (result < 0)
        return result;
    result = or_errno(bind(sock->fd, address, size));
    caller_end_impersonation(call);
    return result;
}

int socket_copy_bind(const struct call *call, const struct socket_copy *sock,
                     const struct sockaddr *address, socklen_t size)
{
    int result = bind_once(call, sock, address, size);
    if (result != -EADDRINUSE || !socket_cache_is_needed())
        return result;
    /* What held the address may have been the supervisor's copy of a closed socket. */
    socket_cache_sweep();
    return bind_once(call, sock, address, size);
}

int socket_copy_listen(const struct call *call, const struct socket_copy *sock, int backlog)
{
    int result = caller_impersonate(call, false);
    if (result < 0)
        return result;
    result = or_errno(listen(sock->fd, backlog));
    caller_end_impersonation(call);
    return result;
}

static void raise_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

void socket_copy_raise_limit(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, raise_limit);
}
