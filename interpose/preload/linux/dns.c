/*
 * Answers the DNS queries of c-ares inside the program, from the same lookup that getaddrinfo uses.
 * No query leaves the sandbox, and the supervisor gets only a name to judge.
 *
 * Replies wait in a pipe that is open at both ends, so that poll works on it. Socket calls on a
 * pipe fail with ENOTSOCK, and the hooks do nothing until they see that error.
 */
#include "interpose/preload/linux/dns.h"

#include "interpose/lookup.h"
#include "interpose/preload/hook.h"
#include "interpose/preload/linux/gate.h"
#include "interpose/preload/network.h"
#include "policy/base/text.h"

#include <arpa/nameser.h>
#include <stdatomic.h>
#include <string.h>

#define CHANNEL_LIMIT 256
#define RESERVED UINT32_MAX
#define RECORD_ROOM (NS_INT16SZ + NS_RRFIXEDSZ + NS_IN6ADDRSZ)

/* A pipe that stands for a socket connected to `server`. */
static struct channel {
    _Atomic uint32_t inode; /* 0 if the entry is not in use */
    _Atomic int fd;
    union inet_address server;
} channels[CHANNEL_LIMIT];

/* As it lies in the pipe. It is smaller than PIPE_BUF, so it is written whole or not at all. */
struct reply {
    uint16_t size;
    uint8_t bytes[NS_HFIXEDSZ + HOST_NAME_SIZE + NS_QFIXEDSZ + HOST_ADDRESS_LIMIT * RECORD_ROOM];
};

struct question {
    char name[HOST_NAME_SIZE];
    unsigned type;
    size_t end; /* its offset in the query */
};

static uint32_t pipe_inode(int fd)
{
    struct stat status = {0};
    bool is_pipe = SYSTEM_CALL(SYS_fstat, fd, (long)&status) == 0 && S_ISFIFO(status.st_mode);
    return is_pipe ? (uint32_t)status.st_ino : 0;
}

static const struct channel *find_channel(int fd)
{
    for (const struct channel *at = channels; at < channels + CHANNEL_LIMIT; at++)
        if (at->inode && at->fd == fd && at->inode == pipe_inode(fd))
            return at;
    return NULL;
}

static socklen_t size_of(const union inet_address *address)
{
    return address->any.sa_family == AF_INET ? sizeof address->v4 : sizeof address->v6;
}

/* Takes an entry whose pipe has been closed. It stays reserved until its inode is set, since before
 * the pipe has its descriptor another thread would take it for closed. */
static struct channel *reserve_channel(void)
{
    for (struct channel *at = channels; at < channels + CHANNEL_LIMIT; at++) {
        uint32_t old = at->inode;
        if (old != RESERVED && !(old && old == pipe_inode(at->fd)) &&
            atomic_compare_exchange_strong(&at->inode, &old, RESERVED))
            return at;
    }
    return NULL;
}

static int open_pipe(void)
{
    int ends[2] = {-1, -1};
    char path[32];
    struct text text = text_start(path, sizeof path);
    if (SYSTEM_CALL(SYS_pipe2, (long)ends, O_CLOEXEC) < 0)
        return -1;
    text_add(&text, "/proc/self/fd/");
    text_add_number(&text, ends[0]);
    int fd = hook_open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    SYSTEM_CALL(SYS_close, ends[0]);
    SYSTEM_CALL(SYS_close, ends[1]);
    return fd;
}

/* The supervisor locks a filter on each socket that may not send. Unlike Node's dgram module,
 * c-ares does not bind before it connects. */
static bool is_sealed_and_unbound(int fd)
{
    int locked = 0;
    union inet_address own = {0};
    socklen_t size = sizeof locked, own_size = sizeof own;
    SYSTEM_CALL(SYS_getsockopt, fd, SOL_SOCKET, SO_LOCK_FILTER, (long)&locked, (long)&size);
    return locked && SYSTEM_CALL(SYS_getsockname, fd, (long)&own, (long)&own_size) == 0 &&
           own.v4.sin_port == 0;
}

bool dns_take_over(int fd, const struct sockaddr *address, socklen_t size)
{
    union inet_address server = {0};
    if (!address || size < sizeof server.v4 || size > sizeof server || platform_has_own_filter() ||
        !is_sealed_and_unbound(fd))
        return false;
    memcpy(&server, address, size);
    if ((server.any.sa_family != AF_INET && server.any.sa_family != AF_INET6) ||
        server.v4.sin_port != htons(NS_DEFAULTPORT) || !binding_is_loaded("ares_library_init"))
        return false;
    int saved = errno, stand_in = open_pipe();
    errno = saved;
    if (stand_in < 0)
        return false;
    struct channel *channel = reserve_channel();
    bool taken = channel && SYSTEM_CALL(SYS_dup3, stand_in, fd, O_CLOEXEC) == fd;
    if (channel) {
        channel->fd = fd;
        channel->server = server;
        channel->inode = taken ? pipe_inode(fd) : 0;
    }
    SYSTEM_CALL(SYS_close, stand_in);
    return taken;
}

static bool read_question(const uint8_t *query, size_t size, struct question *question)
{
    struct text name = text_start(question->name, sizeof question->name);
    size_t at = NS_HFIXEDSZ;
    for (; at < size && query[at]; at += 1 + query[at]) {
        if (query[at] > NS_MAXLABEL || at + 1 + query[at] > size)
            return false;
        text_add_bytes(&name, (const char *)query + at + 1, query[at]);
        text_add(&name, ".");
    }
    question->end = at + 1 + NS_QFIXEDSZ;
    if (question->end > size || name.overflowed)
        return false;
    question->type = query[at + 1] << 8 | query[at + 2];
    return true;
}

static void append(struct reply *reply, const void *bytes, size_t size)
{
    memcpy(reply->bytes + reply->size, bytes, size);
    reply->size += size;
}

/* Returns the reply's RCODE. */
static int add_addresses(struct call_site site, const struct question *question,
                         struct reply *reply)
{
    bool v4 = question->type == ns_t_a;
    uint8_t length = v4 ? NS_INADDRSZ : NS_IN6ADDRSZ;
    /* A pointer to the question's name, the type, the class, a TTL of 0 and the length. */
    const uint8_t head[] = {NS_CMPRSFLGS, NS_HFIXEDSZ, 0, question->type, 0, ns_c_in, 0, 0, 0, 0, 0,
                            length};
    struct lookup lookup = {.question.family = v4 ? AF_INET : AF_INET6};
    int error = supervised_lookup(site, question->name, &lookup);
    if (error == EAI_NONAME)
        return ns_r_nxdomain;
    if (error)
        return error == EAI_NODATA || error == EAI_ADDRFAMILY ? ns_r_noerror : ns_r_servfail;
    for (uint32_t i = 0; i < lookup.answer.count; i++) {
        const union inet_address *address = &lookup.answer.addresses[i];
        append(reply, head, sizeof head);
        append(reply, v4 ? (const void *)&address->v4.sin_addr : &address->v6.sin6_addr, length);
    }
    reply->bytes[7] = lookup.answer.count; /* ANCOUNT */
    return ns_r_noerror;
}

/* Other records need a real query. Trying one has the supervisor deny it and say why. */
static int refuse(const union inet_address *server, const void *query, size_t size)
{
    long fd = SYSTEM_CALL(SYS_socket, server->any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd >= 0) {
        sendto((int)fd, query, size, MSG_NOSIGNAL, &server->any, size_of(server));
        SYSTEM_CALL(SYS_close, fd);
    }
    return ns_r_refused;
}

ssize_t dns_send(struct call_site site, int fd, const void *data, size_t size)
{
    const struct channel *channel = find_channel(fd);
    const uint8_t *query = data;
    struct question question;
    if (!channel || !read_question(query, size, &question))
        return hook_result(channel ? -EINVAL : -ENOTSOCK);
    /* The query's id; a response, with recursion desired and available; one question. */
    struct reply reply = {NS_HFIXEDSZ, {query[0], query[1], 0x81, 0x80, 0, 1}};
    append(&reply, query + NS_HFIXEDSZ, question.end - NS_HFIXEDSZ);
    int code = question.type == ns_t_a || question.type == ns_t_aaaa
                   ? add_addresses(site, &question, &reply)
                   : refuse(&channel->server, query, size);
    reply.bytes[3] |= code;
    long written = SYSTEM_CALL(SYS_write, fd, (long)&reply, sizeof reply.size + reply.size);
    return written < 0 ? hook_result(written) : (ssize_t)size;
}

static void give_address(const union inet_address *address, struct sockaddr *to, socklen_t *size)
{
    if (!to || !size)
        return;
    memcpy(to, address, *size < size_of(address) ? *size : size_of(address));
    *size = size_of(address);
}

ssize_t hook_recvfrom(int fd, void *data, size_t size, int flags, struct sockaddr *source,
                      socklen_t *source_size)
{
    ssize_t result = NEXT(recvfrom)(fd, data, size, flags, source, source_size);
    const struct channel *channel = result < 0 && errno == ENOTSOCK ? find_channel(fd) : NULL;
    if (!channel)
        return result;
    struct reply reply = {0};
    result = SYSTEM_CALL(SYS_read, fd, (long)&reply.size, sizeof reply.size);
    if (result > 0 && reply.size > sizeof reply.bytes)
        result = -EIO;
    if (result > 0)
        result = SYSTEM_CALL(SYS_read, fd, (long)reply.bytes, reply.size);
    if (result < 0)
        return hook_result(result);
    size = size < (size_t)result ? size : (size_t)result;
    memcpy(data, reply.bytes, size);
    give_address(&channel->server, source, source_size);
    return (ssize_t)size;
}

int hook_getsockname(int fd, struct sockaddr *address, socklen_t *size)
{
    int result = NEXT(getsockname)(fd, address, size);
    const struct channel *channel = result < 0 && errno == ENOTSOCK ? find_channel(fd) : NULL;
    if (!channel)
        return result;
    give_address(&(union inet_address){.any.sa_family = channel->server.any.sa_family}, address,
                 size);
    return 0;
}
