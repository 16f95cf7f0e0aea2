/* Waits for a file lock, but not for ever: its holder may have been stopped. */
#include "interpose/system/lock.h"

#include "policy/base/scoped.h"

#include <poll.h>
#include <sys/file.h>

#define TRIES_PER_SECOND 100

int lock_wait(int fd, int operation, int seconds)
{
    for (int tries = seconds * TRIES_PER_SECOND;; tries--) {
        int error = or_errno(flock(fd, operation | LOCK_NB));
        if (error != -EWOULDBLOCK || tries == 0)
            return error;
        poll(NULL, 0, 1000 / TRIES_PER_SECOND);
    }
}
