/* Copies a message that a caller wants to send, with the descriptors that it passes. */
#include "interpose/supervisor/net/outgoing.h"

#include "interpose/supervisor/credentials.h"
#include "interpose/system/proc.h"
#include "interpose/system/process.h"
#include "policy/base/scoped.h"

#include <linux/capability.h>
#include <string.h>
#include <sys/param.h>

/* A stream may take little of what it is offered, so its data is copied a portion at a time. */
#define STREAM_PORTION ((size_t)256 * 1024)
#define DATAGRAM_LIMIT ((size_t)16 * 1024 * 1024)
#define CALL_LIMIT ((size_t)0x7ffff000) /* the kernel's */
#define CONTROL_LIMIT 20480

static int read_portion(const struct call *call, struct outgoing *outgoing)
{
    size_t wanted = MIN(outgoing->unread, outgoing->room);
    for (outgoing->size = 0; outgoing->size < wanted;) {
        struct iovec *part = &outgoing->parts[outgoing->next_part];
        size_t size = MIN(part->iov_len, wanted - outgoing->size);
        if (size &&
            caller_read(call, (uintptr_t)part->iov_base, outgoing->data + outgoing->size, size) < 0)
            return -EFAULT;
        outgoing->size += size;
        *part = (struct iovec){(void *)((uintptr_t)part->iov_base + size), part->iov_len - size};
        outgoing->next_part += part->iov_len == 0;
    }
    outgoing->unread -= wanted;
    return 0;
}

int outgoing_read_data(const struct call *call, const struct socket_copy *sock, size_t count,
                       struct outgoing *outgoing)
{
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        if (outgoing->parts[i].iov_len > SSIZE_MAX)
            return -EINVAL;
        total = MIN(total + outgoing->parts[i].iov_len, CALL_LIMIT);
    }
    if (total >= DATAGRAM_LIMIT && sock->type != SOCK_STREAM)
        return -EMSGSIZE;
    outgoing->unread = total;
    outgoing->room = sock->type == SOCK_STREAM ? MIN(total, STREAM_PORTION) : total;
    if (!(outgoing->data = malloc(outgoing->room + 1)))
        return -ENOBUFS;
    return read_portion(call, outgoing);
}

int outgoing_read_more(const struct call *call, struct outgoing *outgoing)
{
    outgoing->control_size = 0;
    return read_portion(call, outgoing);
}

static int take_rights(const struct call *call, struct cmsghdr *item, struct outgoing *outgoing)
{
    int *numbers = (void *)CMSG_DATA(item);
    for (size_t i = 0; i < (item->cmsg_len - CMSG_LEN(0)) / sizeof *numbers; i++) {
        if (outgoing->fd_count == OUTGOING_FD_LIMIT)
            return -EINVAL;
        if ((numbers[i] = caller_take_fd(call, numbers[i])) < 0)
            return numbers[i] == -EPERM || numbers[i] == -ENOSYS ? -ESTALE : numbers[i];
        outgoing->fds[outgoing->fd_count++] = numbers[i];
    }
    return 0;
}

static bool may_claim(const char *status, const char *key, unsigned id, int capability)
{
    unsigned real, effective, saved;
    return strtoull(proc_field(status, "CapEff"), NULL, 16) >> capability & 1 ||
           (sscanf(proc_field(status, key), "%u %u %u", &real, &effective, &saved) == 3 &&
            (id == real || id == effective || id == saved));
}

/* The kernel would check against a worker's real ids, which stay the supervisor's. */
static bool are_callers_ids(const struct call *call, const struct ucred *credentials)
{
    char status[16384];
    proc_read(call->tid, "status", status, sizeof status);
    return may_claim(status, "Uid", credentials->uid, CAP_SETUID) &&
           may_claim(status, "Gid", credentials->gid, CAP_SETGID);
}

/* The kernel lets a sender name no process but itself. */
static int restate_credentials(const struct call *call, struct cmsghdr *item)
{
    struct ucred *credentials = (void *)CMSG_DATA(item);
    struct process caller;
    if (item->cmsg_len != CMSG_LEN(sizeof *credentials))
        return -EINVAL;
    if (process_find(call->tid, &caller) < 0 || credentials->pid != caller.pid)
        return -EPERM;
    if (credentials_differ() && !are_callers_ids(call, credentials))
        return -EPERM;
    credentials->pid = getpid();
    return 0;
}

/* It goes first, so that an item of the caller's own overrides it. */
int outgoing_name_sender(struct outgoing *outgoing)
{
    const struct ucred sender = {getpid(), geteuid(), getegid()};
    const size_t space = CMSG_SPACE(sizeof sender);
    struct cmsghdr *item = calloc(1, space + outgoing->control_size);
    if (!item)
        return -ENOBUFS;
    *item = (struct cmsghdr){.cmsg_len = CMSG_LEN(sizeof sender),
                             .cmsg_level = SOL_SOCKET,
                             .cmsg_type = SCM_CREDENTIALS};
    memcpy(CMSG_DATA(item), &sender, sizeof sender);
    if (outgoing->control)
        memcpy((char *)item + space, outgoing->control, outgoing->control_size);
    free(outgoing->control);
    outgoing->control = (char *)item;
    outgoing->control_size += space;
    return 0;
}

static bool sets_route(const struct cmsghdr *item)
{
    return (item->cmsg_level == IPPROTO_IP && item->cmsg_type == IP_RETOPTS) ||
           (item->cmsg_level == IPPROTO_IPV6 &&
            (item->cmsg_type == IPV6_RTHDR || item->cmsg_type == IPV6_2292RTHDR));
}

static int adopt_item(const struct call *call, struct cmsghdr *item, struct outgoing *outgoing)
{
    static const struct refusal source_route = {
        "socket", "source route", "it would send the packet to a host that was not judged"};
    if (item->cmsg_level == SOL_SOCKET && item->cmsg_type == SCM_RIGHTS)
        return take_rights(call, item, outgoing);
    if (item->cmsg_level == SOL_SOCKET && item->cmsg_type == SCM_CREDENTIALS)
        return restate_credentials(call, item);
    return sets_route(item) ? call_refuse(call, EPERM, &source_route) : 0;
}

/* Walks as the kernel does, which libc's macros do not quite: an item that only the kernel saw
 * would pass the supervisor's own descriptors. */
static int read_control(const struct call *call, const struct msghdr *header,
                        struct outgoing *outgoing)
{
    size_t size = outgoing->control_size = header->msg_controllen;
    if (size == 0)
        return 0;
    if (size > CONTROL_LIMIT || !(outgoing->control = malloc(size)))
        return -ENOBUFS;
    int error = caller_read(call, (uintptr_t)header->msg_control, outgoing->control, size);
    for (size_t at = 0; error == 0 && at + sizeof(struct cmsghdr) <= size;) {
        struct cmsghdr *item = (void *)(outgoing->control + at);
        if (item->cmsg_len < sizeof *item || item->cmsg_len > size - at)
            return -EINVAL;
        error = adopt_item(call, item, outgoing);
        at += CMSG_ALIGN(item->cmsg_len);
    }
    return error;
}

int outgoing_read_message(const struct call *call, const struct socket_copy *sock,
                          const struct msghdr *header, struct outgoing *outgoing)
{
    size_t count = header->msg_iovlen, name_size = header->msg_name ? header->msg_namelen : 0;
    if (count > COUNT(outgoing->parts))
        return -EMSGSIZE;
    if (name_size > sizeof(struct sockaddr_storage) && name_size <= INT_MAX)
        name_size = sizeof(struct sockaddr_storage);
    int error =
        socket_copy_read_address(call, (uintptr_t)header->msg_name, name_size, &outgoing->address);
    if (error == 0 && count > 0)
        error = caller_read(call, (uintptr_t)header->msg_iov, outgoing->parts,
                            count * sizeof(struct iovec));
    if (error == 0)
        error = outgoing_read_data(call, sock, count, outgoing);
    return error < 0 ? error : read_control(call, header, outgoing);
}

void outgoing_release(struct outgoing *outgoing)
{
    free(outgoing->data);
    free(outgoing->control);
    for (size_t i = 0; i < outgoing->fd_count; i++)
        close(outgoing->fds[i]);
}
