/* Sends the collector one message and waits for its reply. Also part of the preloaded library. */
#include "interpose/backends/best_effort/talk.h"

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

static void send_all(struct talk *talk, const char *bytes, size_t size)
{
    while (size > 0 && !talk->error) {
        ssize_t sent = send(talk->fd, bytes, size, MSG_NOSIGNAL);
        if (sent >= 0) {
            bytes += sent;
            size -= sent;
        } else if (errno != EINTR) {
            talk->error = errno;
        }
    }
}

static void put(void *context, const void *bytes, size_t size)
{
    struct talk *talk = context;
    if (size > sizeof talk->buffer - talk->length) {
        send_all(talk, talk->buffer, talk->length);
        send_all(talk, bytes, size);
        talk->length = 0;
        return;
    }
    memcpy(talk->buffer + talk->length, bytes, size);
    talk->length += size;
}

void talk_start(struct talk *talk, const char *socket_path, enum talk_kind kind,
                int (*connector)(int, const struct sockaddr *, socklen_t))
{
    *talk = (struct talk){.writer = {put, talk}};
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    memcpy(address.sun_path, socket_path, strnlen(socket_path, sizeof address.sun_path - 1));
    talk->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    do
        talk->error = connector(talk->fd, (struct sockaddr *)&address, sizeof address) ? errno : 0;
    while (talk->error == EINTR);
    wire_put_number(&talk->writer, kind);
    wire_put_number(&talk->writer, getpid());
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

int talk_finish(struct talk *talk, int *fd)
{
    if (fd)
        *fd = -1;
    send_all(talk, talk->buffer, talk->length);
    bool sent = !talk->error && shutdown(talk->fd, SHUT_WR) == 0;
    int reply = sent ? receive_reply(talk->fd, fd) : -ENOTCONN;
    if (talk->fd >= 0)
        close(talk->fd);
    return reply;
}
