/* Repeats a chore on a thread that exists only while there is something to do. */
#include "interpose/supervisor/net/ticker.h"

#include "interpose/system/thread.h"

#include <poll.h>

static void *run(void *argument)
{
    struct ticker *ticker = argument;
    for (bool again = true; again;) {
        poll(NULL, 0, ticker->milliseconds);
        pthread_mutex_lock(&ticker->lock);
        again = ticker->running = ticker->tick();
        pthread_mutex_unlock(&ticker->lock);
    }
    return NULL;
}

int ticker_start(struct ticker *ticker)
{
    int error = ticker->running ? 0 : thread_start(run, ticker);
    ticker->running = !error;
    return error;
}
