/* Serves inotify, whose watch on a directory reveals the names in it, and so counts as reading. */
#include "interpose/supervisor/files/path_arg.h"
#include "interpose/supervisor/files/spare.h"
#include "interpose/supervisor/handlers.h"
#include "interpose/supervisor/session.h"
#include "interpose/system/proc.h"
#include "policy/base/scoped.h"

#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/inotify.h>
#include <utlist.h>

/*
 * Without pidfd_getfd the supervisor makes each instance and keeps a copy. All instances share one
 * inode, so each is told apart by a lock on a byte of its own, which /proc shows with the
 * descriptor.
 */
struct instance {
    struct instance *next;
    int fd;
    long tag;
    pid_t owner; /* with `number`, where the sandbox was last seen to have it; 0 once lost */
    int number;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct instance *instances;

static long tag_of(pid_t pid, int fd)
{
    char name[32], info[1024];
    snprintf(name, sizeof name, "fdinfo/%d", fd);
    proc_read(pid, name, info, sizeof info);
    long tag = 0;
    sscanf(proc_field(info, "lock"), "%*s %*s %*s %*s %*s %*s %ld", &tag);
    return tag;
}

static void find_copies(pid_t pid, void *sandbox)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/fd", pid);
    scoped_dir DIR *dir = session_membership(sandbox, pid) == IN_SANDBOX ? opendir(path) : NULL;
    for (const struct dirent *entry; dir && (entry = readdir(dir));) {
        char target[32] = "";
        if (readlinkat(dirfd(dir), entry->d_name, target, sizeof target - 1) < 0 ||
            strcmp(target, "anon_inode:inotify") != 0)
            continue;
        int number = (int)strtol(entry->d_name, NULL, 10);
        long tag = tag_of(pid, number);
        struct instance *instance;
        LL_SEARCH_SCALAR(instances, instance, tag, tag);
        if (instance) {
            instance->owner = pid;
            instance->number = number;
        }
    }
}

/* An instance whose descriptor was closed may live on in a duplicate, or in a child. */
static void forget_closed(const struct sandbox *sandbox)
{
    struct instance *instance, *next;
    bool lost = false;
    LL_FOREACH(instances, instance)
    {
        if (tag_of(instance->owner, instance->number) != instance->tag) {
            instance->owner = 0;
            lost = true;
        }
    }
    if (lost)
        proc_each(find_copies, (void *)sandbox);
    LL_FOREACH_SAFE(instances, instance, next)
    {
        if (!instance->owner) {
            LL_DELETE(instances, instance);
            close(instance->fd);
            free(instance);
        }
    }
}

static int make_instance(const struct call *call, int flags)
{
    static long last_tag;
    forget_closed(call->sandbox);
    scoped_fd int fd = inotify_init1(flags | IN_CLOEXEC);
    struct flock tag = {.l_type = F_RDLCK, .l_start = ++last_tag, .l_len = 1};
    if (fd < 0 || fcntl(fd, F_OFD_SETLK, &tag) < 0)
        return -errno;
    struct instance *instance = malloc(sizeof *instance);
    int number = instance ? call_add_fd(call, fd, flags & IN_CLOEXEC) : -ENOMEM;
    if (number < 0) {
        free(instance);
        return number;
    }
    *instance =
        (struct instance){NULL, scoped_take(&fd), last_tag, proc_thread_group(call->tid), number};
    LL_PREPEND(instances, instance);
    return number;
}

long watch_init(struct call *call)
{
    pthread_mutex_lock(&lock);
    int result = make_instance(call, (int)call->args[0]);
    pthread_mutex_unlock(&lock);
    return result;
}

static int take_instance(const struct call *call, int fd)
{
    int copy = caller_take_fd(call, fd);
    if (copy != -EPERM)
        return copy;
    long tag = tag_of(call->tid, fd);
    struct instance *instance;
    pthread_mutex_lock(&lock);
    LL_SEARCH_SCALAR(instances, instance, tag, tag);
    copy = instance ? (int)or_errno(fcntl(instance->fd, F_DUPFD_CLOEXEC, 0)) : -EINVAL;
    pthread_mutex_unlock(&lock);
    return copy;
}

long watch_add(struct call *call)
{
    uint32_t mask = (uint32_t)call->args[2];
    scoped_fd int instance = take_instance(call, (int)call->args[0]);
    if (instance < 0)
        return instance;
    scoped_path_arg struct path_arg target = PATH_ARG_INIT;
    int error = path_arg_resolve(call, AT_FDCWD, call->args[1],
                                 mask & IN_DONT_FOLLOW ? 0 : LOOKUP_FOLLOW, &target);
    if (error || (error = path_arg_access(target.resolved.object, R_OK)))
        return error;
    struct request request = {.op = OP_READ};
    struct decision decision = path_arg_decide(call, &target, &request);
    if (!decision.masked && (error = call_enforce(call, &request, decision, target.given)))
        return error;
    spares_stop_for_speed();
    return or_errno(inotify_add_watch(instance, fd_proc_path(target.resolved.object).text,
                                      mask & ~(uint32_t)IN_DONT_FOLLOW));
}
