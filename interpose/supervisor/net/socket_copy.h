/* The supervisor's own copies of a caller's socket and address, which the caller cannot swap. */
#pragma once

#include "interpose/supervisor/call.h"
#include "interpose/system/address.h"

#include <sys/un.h>

#define scoped_held __attribute__((cleanup(held_close)))
#define HELD_INIT \
    {             \
        .fd = -1  \
    }

struct held {
    int fd;
    int family;
    int type;
    ino_t inode;
};

struct held_address {
    socklen_t size;
    union {
        struct sockaddr any;
        union inet_address inet;
        struct sockaddr_un local;
        char bytes[sizeof(struct sockaddr_storage) + 1]; /* so a Unix path always ends in a NUL */
    };
};

/* -ESTALE, with the inode set, for a socket that can be neither taken nor found among the kept. */
int held_take(const struct call *call, int fd, struct held *held);
void held_close(struct held *held);

int held_read_address(const struct call *call, uint64_t pointer, uint64_t size,
                      struct held_address *address);

/* An integer option, or -1. */
int held_option(const struct held *held, int level, int name);

/* The number by which the kernel's tables know a socket. It is never used again. */
uint64_t held_cookie(const struct held *held);

/* TCP_CLOSE, TCP_LISTEN and so on. */
int held_tcp_state(int fd);

/* Each performs the call and returns its result or -errno. */
int held_connect(const struct call *call, const struct held *held, const struct sockaddr *address,
                 socklen_t size, bool as_caller);
int held_bind(const struct call *call, const struct held *held, const struct sockaddr *address,
              socklen_t size);
int held_listen(const struct call *call, const struct held *held, int backlog);

/* Lets the supervisor hold a descriptor for each of the sandbox's connections. Call it only after
 * the program has started, which must not inherit the higher limit. */
void held_raise_limit(void);
