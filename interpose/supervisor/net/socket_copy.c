/* The supervisor's own copies of a caller's socket and address, which the caller cannot swap. */
#include "interpose/supervisor/net/socket_copy.h"

#include "interpose/supervisor/net/socket_cache.h"
#include "policy/base/scoped.h"

#include <fcntl.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <string.h>
#include <sys/resource.h>

int held_take(const struct call *call, int fd, struct held *held)
{
    struct stat status;
    held->fd = caller_take_fd(call, fd);
    if (held->fd < 0 && held->fd != -EPERM && held->fd != -ENOSYS)
        return held->fd;
    int error =
        held->fd < 0 ? caller_stat_fd(call, fd, &status) : or_errno(fstat(held->fd, &status));
    if (error < 0 || !S_ISSOCK(status.st_mode))
        return error < 0 ? error : -ENOTSOCK;
    held->inode = status.st_ino;
    if (held->fd < 0 && (held->fd = kept_copy(held->inode)) < 0)
        return held->fd;
    held->family = held_option(held, SOL_SOCKET, SO_DOMAIN);
    held->type = held_option(held, SOL_SOCKET, SO_TYPE);
    return held->family < 0 ? -errno : 0;
}

void held_close(struct held *held)
{
    scoped_close(&held->fd);
}

int held_read_address(const struct call *call, uint64_t pointer, uint64_t size,
                      struct held_address *address)
{
    memset(address, 0, sizeof *address);
    address->size = (socklen_t)size;
    if (address->size > sizeof(struct sockaddr_storage))
        return -EINVAL;
    return address->size ? caller_read(call, pointer, address->bytes, address->size) : 0;
}

int held_option(const struct held *held, int level, int name)
{
    int value = 0;
    socklen_t size = sizeof value;
    return getsockopt(held->fd, level, name, &value, &size) < 0 ? -1 : value;
}

uint64_t held_cookie(const struct held *held)
{
    uint64_t cookie = 0;
    socklen_t size = sizeof cookie;
    getsockopt(held->fd, SOL_SOCKET, SO_COOKIE, &cookie, &size);
    return cookie;
}

int held_tcp_state(int fd)
{
    uint8_t state = 0; /* the first member of struct tcp_info */
    socklen_t size = sizeof state;
    getsockopt(fd, IPPROTO_TCP, TCP_INFO, &state, &size);
    return state;
}

int held_connect(const struct call *call, const struct held *held, const struct sockaddr *address,
                 socklen_t size, bool as_caller)
{
    bool blocks = held->type != SOCK_DGRAM && !(fcntl(held->fd, F_GETFL) & O_NONBLOCK);
    if (blocks)
        call_begin_blocking(call);
    int result = as_caller ? caller_impersonate(call, false) : 0;
    if (result == 0) {
        result = or_errno(connect(held->fd, address, size));
        if (as_caller)
            caller_release(call);
    }
    if (blocks)
        call_end_blocking(call);
    return result;
}

static int bind_once(const struct call *call, const struct held *held,
                     const struct sockaddr *address, socklen_t size)
{
    int result = caller_impersonate(call, false);
    if (result < 0)
        return result;
    result = or_errno(bind(held->fd, address, size));
    caller_release(call);
    return result;
}

int held_bind(const struct call *call, const struct held *held, const struct sockaddr *address,
              socklen_t size)
{
    int result = bind_once(call, held, address, size);
    if (result != -EADDRINUSE || !kept_is_needed())
        return result;
    /* What held the address may have been the supervisor's copy of a closed socket. */
    kept_sweep();
    return bind_once(call, held, address, size);
}

int held_listen(const struct call *call, const struct held *held, int backlog)
{
    int result = caller_impersonate(call, false);
    if (result < 0)
        return result;
    result = or_errno(listen(held->fd, backlog));
    caller_release(call);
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

void held_raise_limit(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, raise_limit);
}
