/* Writes and reads frames, on sockets and in files. */
#include "interpose/wire/frame.h"

#include "policy/base/scoped.h"

#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>

#ifndef MSG_CMSG_CLOEXEC /* macOS */
#define MSG_CMSG_CLOEXEC 0
#define SOCK_CLOEXEC 0
#endif

#define FRAME_LIMIT (64 << 20)

struct header {
    uint64_t size; /* of what follows */
    uint64_t kind;
};

union one_descriptor {
    struct cmsghdr header;
    char space[CMSG_SPACE(sizeof(int))];
};

int frame_socket_pair(int ends[2])
{
    return (int)or_errno(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends));
}

void frame_start(struct frame *frame, enum frame_kind kind)
{
    *frame = (struct frame){.writer = {buffer_put, &frame->bytes}};
    buffer_add(&frame->bytes, &(struct header){.kind = kind}, sizeof(struct header));
}

/* Completes the header. The caller frees the bytes, even after a failure. */
static int finish(struct frame *frame)
{
    if (frame->bytes.failed)
        return -ENOMEM;
    uint64_t size = frame->bytes.size - sizeof(struct header);
    memcpy(frame->bytes.data, &size, sizeof size);
    return size > FRAME_LIMIT ? -EFBIG : 0;
}

int frame_send(struct frame *frame, int socket, int attached_fd)
{
    int error = finish(frame);
    scoped_free char *data = frame->bytes.data;
    union one_descriptor control = {.header = {.cmsg_len = CMSG_LEN(sizeof attached_fd),
                                               .cmsg_level = SOL_SOCKET,
                                               .cmsg_type = SCM_RIGHTS}};
    memcpy(CMSG_DATA(&control.header), &attached_fd, sizeof attached_fd);
    for (size_t done = 0; !error && done < frame->bytes.size;) {
        bool attaches = attached_fd >= 0 && done == 0;
        struct msghdr message = {.msg_iov = &(struct iovec){data + done, frame->bytes.size - done},
                                 .msg_iovlen = 1,
                                 .msg_control = attaches ? &control : NULL,
                                 .msg_controllen = attaches ? sizeof control : 0};
        ssize_t sent = sendmsg(socket, &message, MSG_NOSIGNAL);
        if (sent >= 0)
            done += (size_t)sent;
        else if (errno != EINTR)
            error = -errno;
    }
    return error;
}

int frame_append(struct frame *frame, int file)
{
    int error = finish(frame);
    scoped_free char *data = frame->bytes.data;
    ssize_t written = error ? error : or_errno(write(file, data, frame->bytes.size));
    return written == (ssize_t)frame->bytes.size ? 0 : written < 0 ? (int)written : -ENOSPC;
}

int frame_send_number(int socket, enum frame_kind kind, int64_t number, int attached_fd)
{
    struct frame frame;
    frame_start(&frame, kind);
    wire_put_number(&frame.writer, (uint64_t)number);
    return frame_send(&frame, socket, attached_fd);
}

void frame_release(struct received_frame *frame)
{
    free(frame->data);
    scoped_close(&frame->fd);
    *frame = (struct received_frame)RECEIVED_FRAME_INIT;
}

static int allocate(struct received_frame *frame, const struct header *header)
{
    if (header->size > FRAME_LIMIT || header->kind >= FRAME_KINDS)
        return -EBADMSG;
    frame->kind = (enum frame_kind)header->kind;
    frame->data = malloc(header->size + 1);
    frame->reader = (struct wire_reader){.at = frame->data, .left = header->size};
    return frame->data ? 0 : -ENOMEM;
}

static int receive_exactly(int socket, char *bytes, size_t size)
{
    while (size > 0) {
        ssize_t length = read(socket, bytes, size);
        if (length == 0 || (length < 0 && errno != EINTR))
            return -EPIPE;
        bytes += length > 0 ? length : 0;
        size -= length > 0 ? (size_t)length : 0;
    }
    return 0;
}

int frame_receive(int socket, struct received_frame *frame)
{
    frame_release(frame);
    struct header header;
    union one_descriptor control = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){&header, sizeof header},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             /* The padding would let a second descriptor in. */
                             .msg_controllen = CMSG_LEN(sizeof(int))};
    ssize_t length = recvmsg(socket, &message, MSG_CMSG_CLOEXEC);
    if (length <= 0)
        return length < 0 && errno == EINTR ? -EINTR : -EPIPE;
    if (control.header.cmsg_type == SCM_RIGHTS && control.header.cmsg_len >= CMSG_LEN(sizeof(int)))
        memcpy(&frame->fd, CMSG_DATA(&control.header), sizeof frame->fd);
    return receive_exactly(socket, (char *)&header + length, sizeof header - (size_t)length)
               ?: allocate(frame, &header)
               ?: receive_exactly(socket, frame->data, header.size);
}

int frame_read(int file, off_t *offset, struct received_frame *frame)
{
    frame_release(frame);
    struct header header;
    if (pread(file, &header, sizeof header, *offset) != sizeof header)
        return -EAGAIN;
    int error = allocate(frame, &header);
    if (error)
        return error;
    if (pread(file, frame->data, header.size, *offset + sizeof header) != (ssize_t)header.size)
        return -EAGAIN;
    *offset += sizeof header + header.size;
    return 0;
}
