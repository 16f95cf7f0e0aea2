/* Passes the signals that a launcher is sent on to the child that stands for the program. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* As fork, with forwarding begun in the parent, and -errno on failure. One child at a time.
 * Unless `sender` is 0 only its signals are passed on, lest one for the whole group be multiplied.
 */
pid_t forward_fork(pid_t sender);

/* Two connected sockets that are closed on exec, to share with that child. Returns 0 or -errno. */
int forward_make_pair(int ends[2]);

/* Reads all of a message from one of them, whatever signals come. False if the other is closed. */
bool forward_receive(int fd, void *message, size_t size);

/* As the sender: no signal is passed on, and the caller takes each with forward_take. */
#define FORWARD_NOTHING (-1)

/* A signal that has come since it was last taken, or 0. */
int forward_take(void);

/* Call it once the child has been reaped, as its id may be reused. */
void forward_stop(void);
