/* Serves the calls that add or remove one name: mkdir, mknod, symlink, unlink and rmdir. */
#include "interpose/supervisor/files/change.h"
#include "interpose/supervisor/files/path_arg.h"
#include "interpose/supervisor/files/rewrite.h"
#include "interpose/supervisor/files/spare.h"
#include "interpose/supervisor/files/worktree.h"
#include "interpose/supervisor/handlers.h"
#include "policy/base/scoped.h"

#include <fcntl.h>
#include <string.h>

/* Resolves and authorizes a name that is to be made. */
static int prepare_new(const struct call *call, int dirfd, uint64_t address, struct request request,
                       struct path_arg *arg)
{
    int error = path_arg_resolve(call, dirfd, address, LOOKUP_ENTRY, arg);
    if (error || arg->resolved.object >= 0)
        return error ? error : -EEXIST;
    if (!request.makes_directory && strchr(arg->resolved.name, '/'))
        return -ENOENT;
    request.op = OP_WRITE;
    if (request.makes_directory && path_arg_is_masked(call, arg, OP_WRITE))
        return 0;
    error = path_arg_authorize_entry(call, arg, request);
    if (!error)
        path_arg_report_git_file(arg);
    return error;
}

/* A path too long for the supervisor to name may still lie in the floor. */
static long fail_or_continue(const struct call *call, int error)
{
    return error == -ENAMETOOLONG && change_may_continue(call, NULL) ? CALL_CONTINUE : error;
}

long entry_mkdir(struct call *call)
{
    scoped_path_arg struct path_arg arg = PATH_ARG_INIT;
    struct request request = {.makes_directory = true};
    int error = prepare_new(call, (int)call->args[0], call->args[1], request, &arg);
    if (error)
        return fail_or_continue(call, error);
    if (change_may_continue(call, arg.resolved.path))
        return CALL_CONTINUE;
    struct change change = {CHANGE_MKDIR_SPARE, &arg.resolved, .mode = (mode_t)call->args[2]};
    if (spares_can_serve(call, arg.resolved.path) && change_make(call, &change) == 0)
        return 0;
    change.kind = CHANGE_MKDIR;
    return change_make(call, &change);
}

long entry_mknod(struct call *call)
{
    mode_t mode = (mode_t)call->args[2] & 0xffff;
    if (S_ISCHR(mode) || S_ISBLK(mode))
        return call_refuse(
            call, EPERM,
            &(struct refusal){"syscall", "mknod", "a new device would be a way round the policy"});
    if (mode & S_IFMT && !S_ISREG(mode) && !S_ISFIFO(mode) && !S_ISSOCK(mode))
        return S_ISDIR(mode) ? -EPERM : -EINVAL;
    scoped_path_arg struct path_arg arg = PATH_ARG_INIT;
    int error = prepare_new(call, (int)call->args[0], call->args[1], (struct request){0}, &arg);
    return error ?: change_make(call, &(struct change){CHANGE_MKNOD, &arg.resolved, .mode = mode});
}

long entry_symlink(struct call *call)
{
    char text[PATH_MAX];
    int error = caller_read_string(call, call->args[0], text, sizeof text);
    if (error || !text[0])
        return error ? error : -ENOENT;
    scoped_path_arg struct path_arg arg = PATH_ARG_INIT;
    struct request request = {.makes_symlink = true};
    if ((error = prepare_new(call, (int)call->args[1], call->args[2], request, &arg)))
        return fail_or_continue(call, error);
    return change_make(call, &(struct change){CHANGE_SYMLINK, &arg.resolved, .text = text});
}

static bool has_entries(const struct resolved_path *resolved)
{
    scoped_dir DIR *dir = opendir(fd_proc_path(resolved->object).text);
    int count = 0;
    while (dir && count < 3 && readdir(dir))
        count++;
    return count > 2;
}

static int check_removal(const struct call *call, const struct path_arg *arg, bool of_directory)
{
    const struct resolved_path *resolved = &arg->resolved;
    if (resolved->object < 0)
        return -ENOENT;
    bool is_directory = S_ISDIR(resolved->status.st_mode);
    struct request request = {.op = OP_DELETE};
    if (is_directory != of_directory || (!is_directory && strchr(resolved->name, '/'))) {
        if (path_arg_decide(call, arg, &request).verdict == VERDICT_ALLOW)
            return 0; /* it will fail: let the kernel choose the errno */
        int error =
            of_directory || !strchr(resolved->name, '/') ? path_arg_entry_error(resolved) : 0;
        return error ? error : is_directory ? -EISDIR : -ENOTDIR;
    }
    if (is_directory && path_arg_is_masked(call, arg, OP_DELETE))
        return 0; /* only an empty one goes */
    /* Programs such as git remove a file's parents until one is not empty. */
    if (is_directory && path_arg_decide(call, arg, &request).verdict != VERDICT_ALLOW &&
        has_entries(resolved))
        return path_arg_entry_error(resolved) ?: -ENOTEMPTY;
    return worktree_may_delete(call, arg) ? 0 : path_arg_authorize_entry(call, arg, request);
}

long entry_unlink(struct call *call)
{
    int flags = (int)call->args[2];
    if (flags & ~AT_REMOVEDIR)
        return -EINVAL;
    scoped_path_arg struct path_arg arg = PATH_ARG_INIT;
    int error = path_arg_resolve(call, (int)call->args[0], call->args[1], LOOKUP_ENTRY, &arg);
    if (!error && !flags && !strchr(arg.resolved.name, '/') && rewrite_unlink(call, &arg))
        return 0;
    if (!error && !path_arg_is_dot_or_dotdot(&arg))
        error = check_removal(call, &arg, flags);
    if (error)
        return fail_or_continue(call, error);
    /* Close it first, or NFS would rename the open file to .nfsXXXX and not remove it. */
    close(scoped_take(&arg.resolved.object));
    return change_make(call, &(struct change){CHANGE_UNLINK, &arg.resolved, .flags = flags});
}
