/* Writes to a pipe that may be full or a terminal that may be in use. */
#include "tools/report/nonblocking_writer.h"

#include "policy/base/scoped.h"

#include <limits.h>
#include <poll.h>
#include <string.h>
#include <termios.h>

#define QUEUE_LIMIT (256 << 10)
#define PATIENCE_MS 250
#define LAST_PATIENCE_MS 2000

void nonblocking_writer_queue(struct nonblocking_writer *writer, const char *text)
{
    size_t length = strlen(text);
    char *grown = realloc(writer->queued, writer->queued_length + length + 1);
    if (!grown)
        return;
    memcpy(grown + writer->queued_length, text, length + 1);
    writer->queued = grown;
    writer->queued_length += length;
}

/* Returns how much was written or can never be. A pipe with any room takes PIPE_BUF at once. */
static size_t write_patiently(struct nonblocking_writer *writer, const char *text, size_t length,
                              int patience)
{
    int fd = writer->fd;
    size_t done = 0;
    while (done < length) {
        struct pollfd waiter = {.fd = fd, .events = POLLOUT};
        ssize_t result = poll(&waiter, 1, patience);
        if (result == 0)
            return done;
        if (result > 0)
            result = write(fd, text + done, length - done < PIPE_BUF ? length - done : PIPE_BUF);
        if (result < 0 && errno == EAGAIN)
            return done;
        if (result < 0 && errno != EINTR) {
            writer->error = errno;
            return length;
        }
        done += result > 0 ? result : 0;
    }
    return done;
}

static void add_carriage_returns(struct nonblocking_writer *writer)
{
    char *text = malloc(2 * writer->queued_length + 1);
    if (!text)
        return;
    size_t length = 0;
    for (const char *next = writer->queued; *next; next++) {
        if (*next == '\n' && (length == 0 || text[length - 1] != '\r'))
            text[length++] = '\r';
        text[length++] = *next;
    }
    text[length] = '\0';
    free(writer->queued);
    writer->queued = text;
    writer->queued_length = length;
}

static void deliver(struct nonblocking_writer *writer, int patience)
{
    struct termios modes;
    if (writer->queued_length == 0)
        return;
    if (tcgetattr(writer->fd, &modes) == 0) {
        /* A program that takes each key and echoes none is drawing the screen itself. */
        if (!writer->always_writes && !(modes.c_lflag & (ICANON | ECHO)))
            return;
        if (!(modes.c_oflag & OPOST) || !(modes.c_oflag & ONLCR))
            add_carriage_returns(writer);
    }
    size_t done = write_patiently(writer, writer->queued, writer->queued_length, patience);
    writer->queued_length -= done;
    memmove(writer->queued, writer->queued + done, writer->queued_length + 1);
    writer->stalled = writer->queued_length > 0;
}

void nonblocking_writer_send(struct nonblocking_writer *writer, const char *text)
{
    if (writer->fd < 0)
        return;
    if (writer->queued_length < QUEUE_LIMIT)
        nonblocking_writer_queue(writer, text);
    deliver(writer, writer->stalled ? 0 : PATIENCE_MS);
}

void nonblocking_writer_flush(struct nonblocking_writer *writer)
{
    writer->always_writes = true;
    if (writer->fd >= 0)
        deliver(writer, LAST_PATIENCE_MS);
    free(writer->queued);
    writer->queued = NULL;
    writer->queued_length = 0;
}
