/* Sends the collector one message and waits for its reply. Also part of the preloaded library. */
#include "interpose/backends/best_effort/collector_message.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

/* macOS cannot make a descriptor close-on-exec at its birth. */
#ifndef SOCK_CLOEXEC
#define SOCK_CLOEXEC 0
#define MSG_CMSG_CLOEXEC 0
#endif

static void send_all(struct collector_message *message, const char *bytes, size_t size)
{
    while (size > 0 && !message->error) {
        ssize_t sent = send(message->fd, bytes, size, MSG_NOSIGNAL);
        if (sent >= 0) {
            bytes += sent;
            size -= sent;
        } else if (errno != EINTR) {
            message->error = errno;
        }
    }
}

static void put(void *context, const void *bytes, size_t size)
{
    struct collector_message *message = context;
    if (size > sizeof message->buffer - message->length) {
        send_all(message, message->buffer, message->length);
        send_all(message, bytes, size);
        message->length = 0;
        return;
    }
    memcpy(message->buffer + message->length, bytes, size);
    message->length += size;
}

void collector_message_start(struct collector_message *message, const char *socket_path,
                             enum collector_kind kind,
                             int (*connector)(int, const struct sockaddr *, socklen_t))
{
    *message = (struct collector_message){.writer = {put, message}};
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    memcpy(address.sun_path, socket_path, strnlen(socket_path, sizeof address.sun_path - 1));
    message->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    do
        message->error =
            connector(message->fd, (struct sockaddr *)&address, sizeof address) ? errno : 0;
    while (message->error == EINTR);
    wire_put_number(&message->writer, kind);
    wire_put_number(&message->writer, getpid());
}

static int receive_reply(int connection, int *fd)
{
    int32_t reply;
    union {
        struct cmsghdr header;
        char room[CMSG_SPACE(sizeof(int))];
    } control = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){&reply, sizeof reply},
                             .msg_iovlen = 1,
                             .msg_control = fd ? &control : NULL,
                             .msg_controllen = fd ? sizeof control : 0};
    ssize_t length;
    do
        length = recvmsg(connection, &message, MSG_CMSG_CLOEXEC);
    while (length < 0 && errno == EINTR);
    if (fd && length > 0 && control.header.cmsg_type == SCM_RIGHTS)
        memcpy(fd, CMSG_DATA(&control.header), sizeof *fd);
    return length == sizeof reply ? reply : -ENOTCONN;
}

int collector_message_finish(struct collector_message *message, int *fd)
{
    if (fd)
        *fd = -1;
    send_all(message, message->buffer, message->length);
    bool sent = !message->error && shutdown(message->fd, SHUT_WR) == 0;
    int reply = sent ? receive_reply(message->fd, fd) : -ENOTCONN;
    if (message->fd >= 0)
        close(message->fd);
    return reply;
}
