/* Keeps copies of the sandbox's sockets where the supervisor cannot take them when it needs to. */
#include "interpose/supervisor/net/socket_cache.h"

#include "interpose/backstop/machine.h"
#include "interpose/supervisor/net/ticker.h"
#include "interpose/supervisor/session.h"
#include "interpose/system/proc.h"
#include "policy/base/scoped.h"

#include <fcntl.h>

#define HASH_NONFATAL_OOM 1
#define HASH_FUNCTION HASH_FNV /* the default has fall-throughs that clang objects to */
#include <uthash.h>

#define SWEEP_MILLISECONDS 50
#define GIVEN_BETWEEN_SWEEPS 256

struct kept {
    ino_t inode;
    int fd;
    pid_t holder; /* with `number`, where the sandbox was last seen to have it */
    int number;
    bool seen;
    UT_hash_handle hh;
};

static bool tick(void);

static struct ticker sweeper = {tick, SWEEP_MILLISECONDS, .lock = PTHREAD_MUTEX_INITIALIZER};
static struct kept *sockets;
static const struct sandbox *owner;
static unsigned given;

bool socket_cache_is_needed(void)
{
    return !machine_takes_fds();
}

static struct kept *find(ino_t inode)
{
    struct kept *kept;
    HASH_FIND(hh, sockets, &inode, sizeof inode, kept);
    return kept;
}

static void forget(struct kept *kept)
{
    HASH_DEL(sockets, kept);
    close(kept->fd);
    free(kept);
}

/* Reads the link and does not follow it: the descriptor may be on a file system that hangs. */
static void look_at(pid_t pid, int number)
{
    char path[48], target[32] = "";
    snprintf(path, sizeof path, "/proc/%d/fd/%d", pid, number);
    if (readlink(path, target, sizeof target - 1) < 0 || strncmp(target, "socket:[", 8) != 0)
        return;
    struct kept *kept = find(strtoull(target + 8, NULL, 10));
    if (kept) {
        kept->holder = pid;
        kept->number = number;
        kept->seen = true;
    }
}

static void look_in(pid_t pid, void *sandbox)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/fd", pid);
    scoped_dir DIR *descriptors =
        session_membership(sandbox, pid) == IN_SANDBOX ? opendir(path) : NULL;
    for (struct dirent *entry; descriptors && (entry = readdir(descriptors));)
        if (entry->d_name[0] != '.')
            look_at(pid, atoi(entry->d_name));
}

static bool all_seen(void)
{
    for (struct kept *kept = sockets; kept; kept = kept->hh.next)
        if (!kept->seen)
            return false;
    return true;
}

static void sweep(void)
{
    struct kept *kept, *next;

    given = 0;
    for (kept = sockets; kept; kept = kept->hh.next) {
        kept->seen = false;
        look_at(kept->holder, kept->number);
    }
    /* Twice, since one pass can miss a socket that is just being handed to a child. */
    for (int pass = 0; pass < 2 && !all_seen(); pass++)
        proc_each(look_in, (void *)owner);
    HASH_ITER(hh, sockets, kept, next)
    {
        if (!kept->seen)
            forget(kept);
    }
}

static bool tick(void)
{
    sweep();
    return sockets != NULL;
}

void socket_cache_sweep(void)
{
    pthread_mutex_lock(&sweeper.lock);
    sweep();
    pthread_mutex_unlock(&sweeper.lock);
}

int socket_cache_give(const struct call *call, int fd, bool close_on_exec)
{
    struct stat status;
    scoped_fd int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    scoped_free struct kept *kept = calloc(1, sizeof *kept);
    if (!kept || copy < 0 || fstat(copy, &status) < 0)
        return -ENOBUFS;
    int number = call_add_fd(call, fd, close_on_exec);
    if (number < 0)
        return number;
    *kept = (struct kept){status.st_ino, copy, call->tid, .number = number};
    pthread_mutex_lock(&sweeper.lock);
    owner = call->sandbox;
    if (++given > GIVEN_BETWEEN_SWEEPS)
        sweep();
    HASH_ADD(hh, sockets, inode, sizeof kept->inode, kept);
    if (kept->hh.tbl) {
        kept = NULL;
        copy = -1;
    }
    ticker_start(&sweeper);
    pthread_mutex_unlock(&sweeper.lock);
    return number;
}

int socket_cache_copy(ino_t inode)
{
    pthread_mutex_lock(&sweeper.lock);
    struct kept *kept = find(inode);
    int fd = kept ? or_errno(fcntl(kept->fd, F_DUPFD_CLOEXEC, 0)) : -ESTALE;
    pthread_mutex_unlock(&sweeper.lock);
    return fd;
}

void socket_cache_drop(ino_t inode)
{
    pthread_mutex_lock(&sweeper.lock);
    struct kept *kept = find(inode);
    if (kept)
        forget(kept);
    pthread_mutex_unlock(&sweeper.lock);
}
