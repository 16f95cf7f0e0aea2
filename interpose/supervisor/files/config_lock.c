/* Emulates git's config.lock with a memfd, and compares it with the real configuration. */
#include "interpose/supervisor/files/config_lock.h"

#include "interpose/system/proc.h"
#include "policy/base/scoped.h"

#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

#define LOCK_NAME "config.lock"
#define LOCK_SUFFIX ".lock"

/* Nothing says when git abandons one, so the oldest is evicted. */
static struct {
    char *path;
    pid_t writer;
    int fd;
} lock_files[16];
static size_t next_slot;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static bool allows_beside(const struct call *call, const struct resolved_path *resolved, enum op op,
                          const char *name)
{
    char path[PATH_MAX];
    int length = (int)(strlen(resolved->path) - strlen(LOCK_NAME));
    snprintf(path, sizeof path, "%.*s%s", length, resolved->path, name);
    struct request request = {.op = op, .path = path};
    return policy_decide(call->sandbox->policy, &request).verdict == VERDICT_ALLOW;
}

/* Only in a git directory that is writable but for its protected files. */
static bool is_emulated(const struct call *call, const struct resolved_path *resolved)
{
    if (resolved->object >= 0 || strcmp(resolved->name, LOCK_NAME) != 0)
        return false;
    const struct policy *policy = call->sandbox->policy;
    struct decision decision =
        policy_decide(policy, &(struct request){.op = OP_WRITE, .path = resolved->path});
    return decision.verdict == VERDICT_DENY && decision.rule != RULE_NONE &&
           policy_rule(policy, decision.rule).layer == LAYER_BUILTIN &&
           allows_beside(call, resolved, OP_WRITE, "index.lock") &&
           allows_beside(call, resolved, OP_READ, "config");
}

/* With the lock held. */
static int find(const struct call *call, const char *path)
{
    for (size_t i = 0; i < COUNT(lock_files); i++)
        if (lock_files[i].path && strcmp(lock_files[i].path, path) == 0 &&
            lock_files[i].writer == proc_thread_group(call->tid))
            return (int)i;
    return -1;
}

int config_lock_begin(const struct call *call, const struct path_arg *arg)
{
    if (call->sandbox->audit || !is_emulated(call, &arg->resolved))
        return -1;
    int fd = memfd_create(LOCK_NAME, MFD_CLOEXEC);
    pthread_mutex_lock(&lock);
    int found = find(call, arg->resolved.path);
    size_t slot = found >= 0 ? (size_t)found : next_slot++ % COUNT(lock_files);
    if (lock_files[slot].path)
        scoped_close(&lock_files[slot].fd);
    free(lock_files[slot].path);
    lock_files[slot].path = strdup(arg->resolved.path);
    lock_files[slot].writer = proc_thread_group(call->tid);
    lock_files[slot].fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    pthread_mutex_unlock(&lock);
    return fd;
}

static int open_lock_file(const struct call *call, const char *path)
{
    pthread_mutex_lock(&lock);
    int slot = find(call, path);
    int fd = slot < 0 ? -1 : fcntl(lock_files[slot].fd, F_DUPFD_CLOEXEC, 0);
    pthread_mutex_unlock(&lock);
    return fd;
}

bool config_lock_exists(const struct call *call, int dirfd, const char *given)
{
    scoped_resolved_path struct resolved_path resolved = RESOLVED_PATH_INIT;
    scoped_fd int memfd = resolve_path(call, dirfd, given, LOOKUP_ENTRY, &resolved) == 0
                              ? open_lock_file(call, resolved.path)
                              : -1;
    return memfd >= 0;
}

static bool same_text(int memfd, int file)
{
    char left[4096], right[4096];
    for (off_t offset = 0;; offset += (off_t)sizeof left) {
        ssize_t size = pread(memfd, left, sizeof left, offset);
        if (size < 0 || pread(file, right, sizeof right, offset) != size ||
            memcmp(left, right, (size_t)size) != 0)
            return false;
        if (size < (ssize_t)sizeof left)
            return true;
    }
}

int config_lock_commit(const struct call *call, const struct path_arg *from,
                       const struct path_arg *to)
{
    const struct resolved_path *resolved = &to->resolved;
    size_t length = strlen(resolved->path);
    scoped_fd int memfd = open_lock_file(call, from->resolved.path);
    if (memfd < 0 || strncmp(from->resolved.path, resolved->path, length) != 0 ||
        strcmp(from->resolved.path + length, LOCK_SUFFIX) != 0)
        return -ENOENT;
    scoped_fd int file = resolved->object >= 0 && S_ISREG(resolved->status.st_mode)
                             ? open(fd_proc_path(resolved->object).text, O_RDONLY | O_CLOEXEC)
                             : -1;
    if (file >= 0 && same_text(memfd, file))
        return 0;
    int error =
        call_authorize(call, &(struct request){.op = OP_WRITE, .path = resolved->path}, to->given);
    if (!error)
        error = call_authorize(call, &(struct request){.op = OP_WRITE, .path = from->resolved.path},
                               from->given);
    return error ? error : -EACCES;
}
