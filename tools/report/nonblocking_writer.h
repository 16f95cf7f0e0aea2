/* Delivers messages without ever stopping the run or spoiling a program's screen. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Start it zeroed but for `fd` and `insists`. Not thread-safe. */
struct nonblocking_writer {
    int fd;             /* -1 discards */
    bool always_writes; /* write even while a full-screen program has the terminal */
    bool stalled;       /* the reader has stopped, so do not wait for it again */
    int error;          /* the errno of a write that lost text, or 0 */
    char *queued;
    size_t queued_length;
};

/* Writes the text in one piece, or queues it until that can be done. */
void nonblocking_writer_send(struct nonblocking_writer *writer, const char *text);

/* Adds to what is queued, however much that is. */
void nonblocking_writer_queue(struct nonblocking_writer *writer, const char *text);

/* Makes a last try at writing what is queued. */
void nonblocking_writer_flush(struct nonblocking_writer *writer);
