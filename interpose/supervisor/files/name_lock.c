/*
 * Locks names against this supervisor's workers and those of the user's other runs. The latter is a
 * lock on the directory that holds every run's spares, which the policy denies to sandboxes.
 */
#include "interpose/supervisor/files/name_lock.h"

#include "policy/base/scoped.h"

#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/file.h>

#define MAX_TRIES 2000
#define RETRY_MICROSECONDS 200

static pthread_rwlock_t workers = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

/* The first of this process's workers takes the lock between runs, and the last gives it back. */
static pthread_mutex_t counting = PTHREAD_MUTEX_INITIALIZER;
static int holders, runs = -1;
static bool between_runs;

static int open_shared(const char *spare_dir)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s", (int)(strrchr(spare_dir, '/') - spare_dir), spare_dir);
    return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

/* Others hold it for one call. One that holds it longer has been stopped, and is not waited for. */
static bool lock_runs(int how)
{
    for (int tries = 0; runs >= 0 && tries < MAX_TRIES; tries++) {
        if (flock(runs, how | LOCK_NB) == 0)
            return true;
        if (errno != EWOULDBLOCK)
            break;
        usleep(RETRY_MICROSECONDS);
    }
    return false;
}

bool name_lock_spans_runs(void)
{
    return between_runs;
}

void name_lock_take(const struct call *call, bool exclusive)
{
    (exclusive ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(&workers);
    pthread_mutex_lock(&counting);
    if (runs < 0 && call->sandbox->spare_dir)
        runs = open_shared(call->sandbox->spare_dir);
    if (!holders++)
        between_runs = lock_runs(exclusive ? LOCK_EX : LOCK_SH);
    pthread_mutex_unlock(&counting);
}

void name_lock_release(void)
{
    pthread_mutex_lock(&counting);
    if (!--holders)
        flock(runs, LOCK_UN);
    pthread_mutex_unlock(&counting);
    pthread_rwlock_unlock(&workers);
}
