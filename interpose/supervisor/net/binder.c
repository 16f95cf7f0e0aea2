/*
 * Binds a Unix socket to a path, for which the kernel has no call that takes a directory.
 *
 * A short-lived thread with a working directory of its own does it. A bare name, bound from within
 * the directory that was judged, cannot be led astray. But programs hand the result of getsockname
 * to their clients, so the whole path is bound where that is as safe: where the sandbox cannot
 * change what it means meanwhile, or where Landlock can keep it in a tree that is allowed entirely.
 */
#include "interpose/supervisor/net/binder.h"

#include "interpose/supervisor/files/name_lock.h"
#include "interpose/supervisor/supervisor.h"
#include "policy/base/scoped.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <linux/openat2.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

#define STACK_SIZE 32768

struct job {
    int fd;
    int directory;
    int ruleset; /* or -1 */
    struct sockaddr_un address;
    socklen_t size;
    int result;
};

static int run_job(void *argument)
{
    struct job *job = argument;
    bool ready = fchdir(job->directory) == 0 &&
                 (job->ruleset < 0 || (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
                                       syscall(SYS_landlock_restrict_self, job->ruleset, 0) == 0));
    bool bound = ready && bind(job->fd, (struct sockaddr *)&job->address, job->size) == 0;
    job->result = bound ? 0 : -errno;
    return 0;
}

/* pthread_create always shares the working directory, and Docker refuses unshare. The new thread
 * borrows this one's errno and stack, which is why this one stays suspended. */
static int bind_from(int fd, int directory, int ruleset, const char *name)
{
    _Alignas(16) char stack[STACK_SIZE];
    struct job job = {fd, directory, ruleset, {.sun_family = AF_UNIX}, .result = -EIO};
    size_t length = strlen(name);
    if (length > sizeof job.address.sun_path)
        return -ENAMETOOLONG;
    memcpy(job.address.sun_path, name, length);
    job.size = offsetof(struct sockaddr_un, sun_path) + length;
    int flags = CLONE_VM | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_VFORK;
    return clone(run_job, stack + sizeof stack, flags, &job) < 0 ? -errno : job.result;
}

static int ruleset_for(int directory)
{
    const struct landlock_ruleset_attr handled = {.handled_access_fs =
                                                      LANDLOCK_ACCESS_FS_MAKE_SOCK};
    const struct landlock_path_beneath_attr rule = {LANDLOCK_ACCESS_FS_MAKE_SOCK, directory};
    scoped_fd int ruleset = syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);
    if (ruleset < 0 ||
        syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) < 0)
        return -1;
    return scoped_take(&ruleset);
}

/* Cuts a path down to its directory, with the final slash. */
static void copy_directory(const char *path, char directory[PATH_MAX])
{
    const char *slash = strrchr(path, '/');
    snprintf(directory, PATH_MAX, "%.*s", slash ? (int)(slash + 1 - path) : 0, path);
}

/* Whether the path, resolved here, leads to the directory that was judged. One that goes through
 * /proc/self would mean the supervisor. */
static bool leads_there(int cwd, const char *path, const struct resolved_path *resolved,
                        uint64_t resolve)
{
    char directory[PATH_MAX];
    struct stat here, there;
    const struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = resolve};
    copy_directory(path, directory);
    scoped_fd int fd = syscall(SYS_openat2, cwd, directory, &how, sizeof how);
    return fd >= 0 && fstat(fd, &here) == 0 && fstat(resolved->parent, &there) == 0 &&
           here.st_dev == there.st_dev && here.st_ino == there.st_ino;
}

static bool is_all_writable(const struct policy *policy, const struct resolved_path *resolved)
{
    char directory[PATH_MAX];
    copy_directory(resolved->path, directory);
    size_t length = strlen(directory);
    if (length > 1)
        directory[length - 1] = '\0';
    return policy_cover(policy, OP_WRITE, directory) == COVER_ALL;
}

static bool limits_socket_paths(const struct policy *policy)
{
    for (int i = 0; i < policy_rule_count(policy); i++) {
        struct rule rule = policy_rule(policy, i);
        const char *target = strcasestr(rule.text, "unix:");
        if (rule.op == OP_LISTEN && rule.verdict != VERDICT_ALLOW && target &&
            target[strlen("unix:")] != '@')
            return true;
    }
    return false;
}

/* Outside the floor only the supervisor changes names, and it is locked out. A directory that is
 * not all writable is outside the floor, and so are those above it. Other runs are locked out only
 * by way of the spare directory. */
static bool stays_put(const struct call *call, int cwd, const char *path,
                      const struct resolved_path *resolved)
{
    if (!call->supervisor->floor.abi && name_lock_spans_runs())
        return leads_there(cwd, path, resolved, RESOLVE_NO_MAGICLINKS);
    return !is_all_writable(call->sandbox->policy, resolved) && !strstr(path, "../") &&
           leads_there(cwd, path, resolved, RESOLVE_NO_SYMLINKS);
}

/* -EXDEV if it cannot be done safely. */
static int bind_whole(const struct call *call, int fd, int cwd, const char *path,
                      const struct resolved_path *resolved)
{
    const struct policy *policy = call->sandbox->policy;
    if (stays_put(call, cwd, path, resolved))
        return bind_from(fd, cwd, -1, path);
    if (!is_all_writable(policy, resolved) || limits_socket_paths(policy) ||
        !leads_there(cwd, path, resolved, RESOLVE_NO_MAGICLINKS))
        return -EXDEV;
    scoped_fd int ruleset = ruleset_for(resolved->parent);
    return ruleset < 0 ? -EXDEV : bind_from(fd, cwd, ruleset, path);
}

int binder_bind(const struct call *call, int fd, int cwd, const char *given,
                const struct resolved_path *resolved)
{
    if (!strchr(strncmp(given, "./", 2) == 0 ? given + 2 : given, '/'))
        return bind_from(fd, resolved->parent, -1, given);
    int result = cwd < 0 ? -EXDEV : bind_whole(call, fd, cwd, given, resolved);
    if (result == -EXDEV)
        result = bind_whole(call, fd, resolved->parent, resolved->path, resolved);
    if (result == -EXDEV || result == -ENAMETOOLONG)
        result = bind_from(fd, resolved->parent, -1, resolved->name);
    return result;
}
