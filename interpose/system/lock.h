/* Waits for a file lock, but not for ever: its holder may have been stopped. */
#pragma once

/* flock(2) that gives up with -EWOULDBLOCK after about this many seconds. */
int lock_wait(int fd, int operation, int seconds);
