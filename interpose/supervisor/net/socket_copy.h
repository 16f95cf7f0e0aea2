/* The supervisor's own copies of a caller's socket and address, which the caller cannot swap. */
#pragma once

#include "interpose/supervisor/call.h"
#include "interpose/system/address.h"

#include <sys/un.h>

#define scoped_socket_copy __attribute__((cleanup(socket_copy_close)))
#define SOCKET_COPY_INIT \
    {                    \
        .fd = -1         \
    }

struct socket_copy {
    int fd;
    int family;
    int type;
    ino_t inode;
};

struct socket_address {
    socklen_t size;
    union {
        struct sockaddr any;
        union inet_address inet;
        struct sockaddr_un local;
        char bytes[sizeof(struct sockaddr_storage) + 1]; /* so a Unix path always ends in a NUL */
    };
};

/* -ESTALE, with the inode set, for a socket that can be neither taken nor found among the kept. */
int socket_copy_take(const struct call *call, int fd, struct socket_copy *sock);
void socket_copy_close(struct socket_copy *sock);

int socket_copy_read_address(const struct call *call, uint64_t pointer, uint64_t size,
                             struct socket_address *address);

/* An integer option, or -1. */
int socket_copy_option(const struct socket_copy *sock, int level, int name);

/* The number by which the kernel's tables know a socket. It is never used again. */
uint64_t socket_copy_cookie(const struct socket_copy *sock);

/* TCP_CLOSE, TCP_LISTEN and so on. */
int socket_copy_tcp_state(int fd);

/* Each performs the call and returns its result or -errno. */
int socket_copy_connect(const struct call *call, const struct socket_copy *sock,
                        const struct sockaddr *address, socklen_t size, bool as_caller);
int socket_copy_bind(const struct call *call, const struct socket_copy *sock,
                     const struct sockaddr *address, socklen_t size);
int socket_copy_listen(const struct call *call, const struct socket_copy *sock, int backlog);

/* Lets the supervisor hold a descriptor for each of the sandbox's connections. Call it only after
 * the program has started, which must not inherit the higher limit. */
void socket_copy_raise_limit(void);
