/* Writes to a pipe that may be full or a terminal that may be in use. */
#include "tools/report/nonblocking_writer.h"

#include "policy/base/scoped.h"

#include <limits.h>
#include <poll.h>
#include <string.h>
#include <termios.h>

#define HELD_LIMIT (256 << 10)
#define PATIENCE_MS 250
#define LAST_PATIENCE_MS 2000

void outlet_hold(struct outlet *outlet, const char *text)
{
    size_t length = strlen(text);
    char *grown = realloc(outlet->held, outlet->held_length + length + 1);
    if (!grown)
        return;
    memcpy(grown + outlet->held_length, text, length + 1);
    outlet->held = grown;
    outlet->held_length += length;
}

/* Returns how much was written or can never be. A pipe with any room takes PIPE_BUF at once. */
static size_t write_patiently(struct outlet *outlet, const char *text, size_t length, int patience)
{
    int fd = outlet->fd;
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
            outlet->error = errno;
            return length;
        }
        done += result > 0 ? result : 0;
    }
    return done;
}

static void add_carriage_returns(struct outlet *outlet)
{
    char *text = malloc(2 * outlet->held_length + 1);
    if (!text)
        return;
    size_t length = 0;
    for (const char *next = outlet->held; *next; next++) {
        if (*next == '\n' && (length == 0 || text[length - 1] != '\r'))
            text[length++] = '\r';
        text[length++] = *next;
    }
    text[length] = '\0';
    free(outlet->held);
    outlet->held = text;
    outlet->held_length = length;
}

static void deliver(struct outlet *outlet, int patience)
{
    struct termios modes;
    if (outlet->held_length == 0)
        return;
    if (tcgetattr(outlet->fd, &modes) == 0) {
        /* A program that takes each key and echoes none is drawing the screen itself. */
        if (!outlet->insists && !(modes.c_lflag & (ICANON | ECHO)))
            return;
        if (!(modes.c_oflag & OPOST) || !(modes.c_oflag & ONLCR))
            add_carriage_returns(outlet);
    }
    size_t done = write_patiently(outlet, outlet->held, outlet->held_length, patience);
    outlet->held_length -= done;
    memmove(outlet->held, outlet->held + done, outlet->held_length + 1);
    outlet->stalled = outlet->held_length > 0;
}

void outlet_send(struct outlet *outlet, const char *text)
{
    if (outlet->fd < 0)
        return;
    if (outlet->held_length < HELD_LIMIT)
        outlet_hold(outlet, text);
    deliver(outlet, outlet->stalled ? 0 : PATIENCE_MS);
}

void outlet_flush(struct outlet *outlet)
{
    outlet->insists = true;
    if (outlet->fd >= 0)
        deliver(outlet, LAST_PATIENCE_MS);
    free(outlet->held);
    outlet->held = NULL;
    outlet->held_length = 0;
}
