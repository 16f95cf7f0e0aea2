/* Repeats a chore on a thread that exists only while there is something to do. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

struct ticker {
    bool (*tick)(void); /* called under `lock`; false when nothing is left */
    int milliseconds;
    pthread_mutex_t lock;
    bool running;
};

/* Call it under the lock, and not while impersonating. Returns 0 or -errno. */
int ticker_start(struct ticker *ticker);
