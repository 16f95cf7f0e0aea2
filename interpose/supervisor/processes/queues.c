/*
 * Keeps the sandbox to the POSIX message queues that it created. They are files on a mount of the
 * kernel's own, which Landlock leaves alone.
 */
#include "interpose/supervisor/handlers.h"
#include "policy/base/scoped.h"

#include <fcntl.h>
#include <mqueue.h>
#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>
#include <utlist.h>

#define MAX_TRIES 16

struct queue {
    struct queue *next;
    ino_t inode;
    char name[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct queue *created;

static struct queue *find(const char *name)
{
    struct queue *queue = created;
    while (queue && strcmp(queue->name, name) != 0)
        queue = queue->next;
    return queue;
}

static void forget(const char *name)
{
    struct queue *queue = find(name);
    if (queue)
        LL_DELETE(created, queue);
    free(queue);
}

static void remember(const char *name, int fd)
{
    struct stat status;
    forget(name);
    struct queue *queue = fstat(fd, &status) == 0 ? malloc(sizeof *queue + strlen(name) + 1) : NULL;
    if (!queue)
        return;
    queue->inode = status.st_ino;
    strcpy(queue->name, name);
    LL_PREPEND(created, queue);
}

/* Someone outside may have removed the queue and made another of its name. */
static bool is_own(const char *name, int fd)
{
    struct stat status;
    const struct queue *queue = find(name);
    return queue && fstat(fd, &status) == 0 && status.st_ino == queue->inode;
}

static int refuse(const struct call *call)
{
    return call_refuse(
        call, EACCES,
        &(struct refusal){"syscall", call->name,
                          "the message queue was not created in this run of the sandbox"});
}

static int open_queue(const char *name, int flags, mode_t mode, const struct mq_attr *attributes)
{
    return (int)or_errno(syscall(SYS_mq_open, name, flags | O_CLOEXEC, mode, attributes));
}

/* Only an exclusive creation proves that the queue is new. */
static int create_or_find(const char *name, int flags, mode_t mode,
                          const struct mq_attr *attributes)
{
    int fd = -ENOENT;
    if (!(flags & O_CREAT))
        return open_queue(name, flags, 0, NULL);
    for (int tries = 0; tries < MAX_TRIES && fd == -ENOENT; tries++) {
        fd = open_queue(name, flags | O_EXCL, mode, attributes);
        if (fd >= 0)
            remember(name, fd);
        else if (fd == -EEXIST && !(flags & O_EXCL))
            fd = open_queue(name, flags & ~O_CREAT, 0, NULL);
    }
    return fd;
}

long queues_open(struct call *call)
{
    char name[PATH_MAX];
    struct mq_attr attributes;
    int flags = (int)call->args[1];
    int error = caller_read_string(call, call->args[0], name, sizeof name);
    if (!error && call->args[3])
        error = caller_read(call, call->args[3], &attributes, sizeof attributes);
    if (error || (error = caller_impersonate(call, flags & O_CREAT)))
        return error;
    pthread_mutex_lock(&lock);
    scoped_fd int fd =
        create_or_find(name, flags, (mode_t)call->args[2], call->args[3] ? &attributes : NULL);
    bool own = fd >= 0 && is_own(name, fd);
    pthread_mutex_unlock(&lock);
    caller_end_impersonation(call);
    if (fd < 0)
        return fd;
    return own ? call_return_fd(call, fd, true) : refuse(call);
}

long queues_unlink(struct call *call)
{
    char name[PATH_MAX];
    int error = caller_read_string(call, call->args[0], name, sizeof name);
    if (error || (error = caller_impersonate(call, false)))
        return error;
    pthread_mutex_lock(&lock);
    scoped_fd int fd = open_queue(name, O_RDONLY, 0, NULL);
    if (fd == -EACCES)
        fd = open_queue(name, O_WRONLY, 0, NULL);
    bool own = fd >= 0 && is_own(name, fd);
    if (own && (error = (int)or_errno(syscall(SYS_mq_unlink, name))) == 0)
        forget(name);
    pthread_mutex_unlock(&lock);
    if (fd < 0)
        return fd;
    return own ? error : refuse(call);
}
