/* Serves open, openat, openat2 and creat. */
#include "interpose/supervisor/credentials.h"
#include "interpose/supervisor/files/change.h"
#include "interpose/supervisor/files/config_lock.h"
#include "interpose/supervisor/files/inherited_fds.h"
#include "interpose/supervisor/files/mask.h"
#include "interpose/supervisor/files/path_arg.h"
#include "interpose/supervisor/files/rewrite.h"
#include "interpose/supervisor/handlers.h"
#include "interpose/supervisor/procfs.h"
#include "interpose/supervisor/supervisor.h"
#include "interpose/system/proc.h"
#include "policy/base/scoped.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#define TMPFILE_BIT (O_TMPFILE & ~O_DIRECTORY)
#define KNOWN_FLAGS 037777703 /* open ignores any other bit, and openat2 would reject it */
#define CONTROLLING_TERMINAL makedev(5, 0)
#define TERMINAL_MULTIPLEXER makedev(5, 2)
#define PSEUDO_TERMINAL_MAJOR 136
#define MAX_TRIES 16

struct open_args {
    int dirfd;
    int flags;
    mode_t mode;
    uint64_t resolve;
    bool flags_in_registers; /* so they are the same if the call continues */
};

static bool is_device(const struct resolved_path *resolved, dev_t device)
{
    return resolved->object >= 0 && S_ISCHR(resolved->status.st_mode) &&
           resolved->status.st_rdev == device;
}

static bool modifies(const struct open_args *args, const struct resolved_path *resolved)
{
    return (args->flags & O_ACCMODE) != O_RDONLY || args->flags & O_TRUNC || resolved->object < 0;
}

/* What the kernel would say before it looked at permissions. */
static int kernel_error(const struct open_args *args, const struct resolved_path *resolved)
{
    int flags = args->flags;
    if (flags & O_CREAT && resolved->parent >= 0 && strchr(resolved->name, '/') &&
        (resolved->object < 0 || strspn(resolved->name, ".") != strcspn(resolved->name, "/")))
        return -EISDIR;
    if (resolved->object < 0)
        return 0;
    mode_t mode = resolved->status.st_mode;
    if (flags & O_CREAT && flags & O_EXCL)
        return -EEXIST;
    if (flags & O_DIRECTORY && !S_ISDIR(mode))
        return -ENOTDIR;
    if (S_ISLNK(mode))
        return -ELOOP;
    if (S_ISDIR(mode) && !(flags & TMPFILE_BIT) && (flags & O_CREAT || modifies(args, resolved)))
        return -EISDIR;
    if (!S_ISSOCK(mode))
        return 0;
    int reads = (flags & O_ACCMODE) == O_WRONLY ? 0 : R_OK;
    return path_arg_access(resolved->object, reads | (modifies(args, resolved) ? W_OK : 0))
               ?: -ENXIO;
}

static int authorize(const struct call *call, const struct open_args *args,
                     const struct path_arg *arg)
{
    const struct resolved_path *resolved = &arg->resolved;
    struct request request = {.op = modifies(args, resolved) ? OP_WRITE : OP_READ};
    struct decision decision = path_arg_decide(call, arg, &request);
    if (decision.verdict != VERDICT_ALLOW) {
        if (inherited_fds_may_open(call, resolved, args->flags))
            return 0;
        int error = resolved->object < 0
                        ? path_arg_access(resolved->parent, W_OK | X_OK)
                        : path_arg_access(resolved->object, request.op == OP_WRITE ? W_OK : R_OK);
        if (error)
            return error;
    }
    return call_enforce(call, &request, decision, arg->given);
}

/* Whether the kernel can be left to open `path`, which is NULL if it is not known. The kernel reads
 * the path again, so this is true only for flags that an open gate takes: the floor then keeps the
 * call within the policy whatever the path has become. */
static bool may_continue(const struct call *call, const struct open_args *args, const char *path)
{
    int access = args->flags & O_ACCMODE;
    if (!args->flags_in_registers || access == O_ACCMODE)
        return false;
    bool permitted = access == O_RDONLY
                         ? !(args->flags & (O_CREAT | O_TRUNC)) && supervisor_has(call, GATE_READ)
                         : change_may_continue(call, path);
    return permitted && (!path || access == O_WRONLY ||
                         floor_allows(&call->supervisor->floor, path, RIGHT_READ));
}

/* O_NOCTTY, or a terminal could become the supervisor's. */
static int own_flags(const struct open_args *args)
{
    return args->flags | O_CLOEXEC | O_NOCTTY;
}

static int reopen(const struct call *call, const struct open_args *args,
                  const struct resolved_path *resolved)
{
    int flags = own_flags(args) & ~(O_CREAT | O_NOFOLLOW);
    int error = flags & TMPFILE_BIT ? caller_impersonate(call, true) : 0;
    if (error)
        return error;
    mode_t mode = resolved->status.st_mode;
    bool blocks = !(flags & O_NONBLOCK) && (S_ISFIFO(mode) || S_ISCHR(mode));
    if (blocks)
        call_begin_blocking(call);
    bool suspended = procfs_suspend_for(call, resolved->path);
    int fd = fd_reopen(resolved->object, flags, args->mode);
    credentials_resume(call, suspended);
    if (blocks)
        call_end_blocking(call);
    return fd;
}

/* /dev/tty is the opener's terminal, and the caller's may not be the supervisor's. */
static int find_terminal(const struct call *call, struct resolved_path *resolved)
{
    struct proc_stat caller, own;
    if (proc_stat(call->tid, &caller) < 0 || proc_stat(getpid(), &own) < 0 || !caller.terminal)
        return -ENXIO;
    if (caller.terminal == own.terminal)
        return 0;
    if (major(caller.terminal) != PSEUDO_TERMINAL_MAJOR)
        return -ENXIO;
    char path[32];
    snprintf(path, sizeof path, "/dev/pts/%u", minor(caller.terminal));
    resolved_path_close(resolved);
    int error = resolve_descriptor(call, (int)or_errno(open(path, O_PATH | O_CLOEXEC)), resolved);
    return error || inherited_fds_is_terminal(resolved) ? error : -ENXIO;
}

static int perform(const struct call *call, const struct open_args *args,
                   struct resolved_path *resolved)
{
    if (modifies(args, resolved) && (resolved->object < 0 || S_ISREG(resolved->status.st_mode))) {
        bool by_name = args->flags & O_CREAT && resolved->parent >= 0;
        int flags = own_flags(args) & ~(by_name ? 0 : O_CREAT | O_NOFOLLOW);
        return (int)change_make(call,
                                &(struct change){by_name ? CHANGE_CREATE : CHANGE_OPEN, resolved,
                                                 .flags = flags, .mode = args->mode});
    }
    int error = is_device(resolved, CONTROLLING_TERMINAL) ? find_terminal(call, resolved) : 0;
    int fd = error ? error : reopen(call, args, resolved);
    if (fd >= 0 && is_device(resolved, TERMINAL_MULTIPLEXER))
        inherited_fds_add_terminal(fd);
    return fd;
}

/* The kernel finds a free descriptor before it creates anything, so a second try must succeed. */
static void remove_created(const struct call *call, const struct resolved_path *resolved, int fd)
{
    struct stat made;
    if (fstat(fd, &made) == 0)
        change_make(call, &(struct change){CHANGE_UNLINK, resolved, .expected = &made});
}

/* Gives `fd` to the caller and closes it. It refers to `resolved`, unless that is NULL. A program
 * cannot run while anyone has it open for writing, so for what may be one the supervisor's copy is
 * closed before the caller goes on. */
static long return_fd(const struct call *call, const struct open_args *args, int fd,
                      const struct resolved_path *resolved)
{
    mode_t mode = !resolved ? 0 : resolved->object < 0 ? args->mode : resolved->status.st_mode;
    bool may_run = (args->flags & O_ACCMODE) != O_RDONLY && mode & 0111;
    bool close_on_exec = args->flags & O_CLOEXEC;
    caller_end_impersonation(call);
    long result =
        may_run ? call_add_fd(call, fd, close_on_exec) : call_return_fd(call, fd, close_on_exec);
    if (result == -EMFILE && resolved && resolved->object < 0 && args->flags & O_EXCL)
        remove_created(call, resolved, fd);
    close(fd);
    return result;
}

/* The hooks must load even where the policy, or the caller's ids, would keep it from them. */
static bool opens_preload(const struct call *call, const struct open_args *args, const char *path)
{
    const char *preload = call->sandbox->preload;
    return preload && !(args->flags & (O_ACCMODE | O_CREAT | O_TRUNC)) &&
           (strcmp(path, PRELOAD_ALIAS) == 0 ||
            (credentials_differ() && strcmp(path, preload) == 0));
}

static long serve_preload(const struct call *call, const struct open_args *args)
{
    int fd = open(call->sandbox->preload, O_RDONLY | O_CLOEXEC);
    return fd < 0 ? -errno : return_fd(call, args, fd, NULL);
}

/*
 * openat2 with O_PATH. The call cannot continue, because its flags are in memory that the program
 * can rewrite after the check (TOCTOU), and SECCOMP_IOCTL_NOTIF_ADDFD refuses O_PATH descriptors.
 * A read-only descriptor serves the same uses, so the caller gets one wherever it could have opened
 * one itself. Elsewhere ENOSYS sends it to openat, whose O_PATH the filter can see and lets pass.
 */
static long open_path_substitute(const struct call *call, const struct open_args *args,
                                 const struct path_arg *arg)
{
    const struct resolved_path *resolved = &arg->resolved;
    mode_t mode = resolved->status.st_mode;
    if (args->flags & O_DIRECTORY && !S_ISDIR(mode))
        return -ENOTDIR;
    if (!S_ISDIR(mode) && !S_ISREG(mode)) /* opening a device or a FIFO has side effects */
        return -ENOSYS;
    struct decision decision = path_arg_decide(call, arg, &(struct request){.op = OP_READ});
    if (decision_is_enforced(decision, call->sandbox->audit))
        return -ENOSYS;
    /* O_NONBLOCK, so as not to wait for a lease. */
    int fd = reopen(call, &(struct open_args){.flags = O_RDONLY | O_NONBLOCK}, resolved);
    return fd < 0 ? -ENOSYS : return_fd(call, args, fd, NULL);
}

static long open_resolved(const struct call *call, const struct open_args *args,
                          struct path_arg *arg)
{
    struct resolved_path *resolved = &arg->resolved;
    int error = kernel_error(args, resolved);
    if (!error && path_arg_is_masked(call, arg, modifies(args, resolved) ? OP_WRITE : OP_READ)) {
        int fd = mask_open(call, arg, args->flags, args->mode);
        return fd < 0 ? fd : return_fd(call, args, fd, resolved);
    }
    int shadow = error                  ? -1
                 : args->flags & O_EXCL ? config_lock_begin(call, arg)
                                        : rewrite_open(call, arg, args->flags);
    if (shadow >= 0)
        return return_fd(call, args, shadow, NULL);
    if (!error)
        error = authorize(call, args, arg);
    if (error)
        return error;
    if (resolved->object < 0)
        path_arg_report_git_file(arg);
    /* A file behind a descriptor may have lost its name to a directory of the floor. */
    if (!resolved->through_fd && may_continue(call, args, resolved->path))
        return CALL_CONTINUE;
    int fd = perform(call, args, resolved);
    return fd < 0 ? fd : return_fd(call, args, fd, resolved);
}

/* What the supervisor cannot see or name, the floor may still allow. */
static long unresolved(const struct call *call, const struct open_args *args, long error)
{
    bool unseen = error == -EPERM || error == -ENAMETOOLONG;
    return unseen && may_continue(call, args, NULL) ? CALL_CONTINUE : error;
}

static long serve(const struct call *call, const struct open_args *args, uint64_t address)
{
    scoped_path_arg struct path_arg arg = PATH_ARG_INIT;
    long result = caller_read_string(call, address, arg.given, sizeof arg.given);
    if (!result && opens_preload(call, args, arg.given))
        return serve_preload(call, args);
    if (result || (result = caller_impersonate(call, false)))
        return unresolved(call, args, result);

    int flags = args->flags;
    bool follows = !(flags & O_NOFOLLOW) && !(flags & O_CREAT && flags & O_EXCL);
    unsigned how = (follows ? LOOKUP_FOLLOW : 0) | (flags & O_CREAT ? LOOKUP_ENTRY : 0);
    for (int tries = 0; tries < MAX_TRIES; tries++) {
        resolved_path_close(&arg.resolved);
        result =
            resolve_path_within(call, args->dirfd, arg.given, how, args->resolve, &arg.resolved);
        if (result)
            return unresolved(call, args, result);
        if (flags & O_PATH)
            return open_path_substitute(call, args, &arg);
        result = open_resolved(call, args, &arg);
        if (result != -ELOOP || !follows) /* else the name has just become a link */
            return result;
        caller_end_impersonation(call);
        if ((result = caller_impersonate(call, false)))
            return result;
    }
    return -ELOOP;
}

long open_at(struct call *call)
{
    struct open_args args = {
        .dirfd = (int)call->args[0],
        .flags = (int)call->args[2] & KNOWN_FLAGS,
        .mode = (mode_t)call->args[3] & 07777,
        .flags_in_registers = true,
    };
    /* The kernel checks the flags before it looks at the path. */
    if (args.flags & (O_CREAT | TMPFILE_BIT) && args.flags & O_TMPFILE &&
        openat(-1, "", args.flags, 0) < 0 && errno == EINVAL)
        return -EINVAL;
    return serve(call, &args, call->args[1]);
}

long open_how(struct call *call)
{
    union {
        struct open_how how;
        char bytes[4096];
    } copy;
    size_t size = call->args[3];
    if (size < sizeof copy.how || size > sizeof copy)
        return size < sizeof copy.how ? -EINVAL : -E2BIG;
    int error = caller_read(call, call->args[2], &copy, size);
    if (error)
        return error;
    if (copy.how.flags & ~(uint64_t)KNOWN_FLAGS)
        return -EINVAL; /* as from a kernel that predates the flag */
    if (syscall(SYS_openat2, -1, "", &copy, size) < 0 && errno != ENOENT)
        return -errno;
    struct open_args args = {(int)call->args[0], (int)copy.how.flags, (mode_t)copy.how.mode,
                             copy.how.resolve, false};
    return serve(call, &args, call->args[1]);
}
