/* Resolves and authorizes the path of a file call. */
#include "interpose/supervisor/files/path_arg.h"

#include "interpose/supervisor/credentials.h"
#include "interpose/supervisor/events.h"
#include "policy/base/scoped.h"
#include "policy/base/text.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/syscall.h>

int path_arg_resolve(const struct call *call, int dirfd, uint64_t address, unsigned flags,
                     struct path_arg *arg)
{
    int error = caller_read_string(call, address, arg->given, sizeof arg->given);
    if (!error)
        error = caller_impersonate(call, false);
    return error ? error : resolve_path(call, dirfd, arg->given, flags, &arg->resolved);
}

void path_arg_close(struct path_arg *arg)
{
    resolved_path_close(&arg->resolved);
}

unsigned path_arg_flags(uint64_t at_flags)
{
    return (at_flags & AT_SYMLINK_NOFOLLOW ? 0 : LOOKUP_FOLLOW) |
           (at_flags & AT_EMPTY_PATH ? LOOKUP_EMPTY : 0);
}

struct decision path_arg_decide(const struct call *call, const struct path_arg *arg,
                                struct request *request)
{
    const struct resolved_path *resolved = &arg->resolved;
    const struct policy *policy = call->sandbox->policy;
    request->path = resolved->path;
    if (resolved->path[0] != '/')
        return (struct decision){VERDICT_ALLOW, request->op, .rule = RULE_NONE};
    struct decision decision = policy_decide(policy, request);
    if (!resolved->link[0])
        return decision;
    struct decision by_link = policy_decide_link(policy, request->op, resolved->link);
    if (by_link.verdict <= (decision.waived ? VERDICT_ALLOW : decision.verdict))
        return decision;
    request->path = resolved->link;
    return by_link;
}

bool path_arg_is_masked(const struct call *call, const struct path_arg *arg, enum op op)
{
    return policy_has(call->sandbox->policy, TRAIT_MASKS) &&
           path_arg_decide(call, arg, &(struct request){.op = op}).masked;
}

int path_arg_access(int fd, int mode)
{
    long result = or_errno(syscall(SYS_faccessat2, fd, "", mode, AT_EMPTY_PATH | AT_EACCESS));
    return result == -EACCES || result == -EROFS ? (int)result : 0;
}

int path_arg_entry_error(const struct resolved_path *resolved)
{
    int error = path_arg_access(resolved->parent, W_OK | X_OK);
    struct stat parent;
    if (error || resolved->object < 0 || fstat(resolved->parent, &parent) < 0)
        return error;
    bool sticky_forbids = parent.st_mode & S_ISVTX && parent.st_uid != geteuid() &&
                          resolved->status.st_uid != geteuid() && !credentials_include(CAP_FOWNER);
    return sticky_forbids ? -EPERM : 0;
}

int path_arg_authorize_entry(const struct call *call, const struct path_arg *arg,
                             struct request request)
{
    const struct resolved_path *resolved = &arg->resolved;
    struct decision decision = path_arg_decide(call, arg, &request);
    bool is_device = resolved->object >= 0 && S_ISCHR(resolved->status.st_mode) &&
                     path_beneath(resolved->path, "/dev");
    if (decision.verdict != VERDICT_ALLOW || is_device) {
        int error = path_arg_entry_error(resolved);
        if (error)
            return error;
    }
    if (is_device && decision.verdict == VERDICT_ALLOW)
        return call_refuse(
            call, EACCES,
            &(struct refusal){"delete", resolved->path, "a device may be used, but not removed"});
    return call_enforce(call, &request, decision, arg->given);
}

bool path_arg_is_dot_or_dotdot(const struct path_arg *arg)
{
    const char *name = arg->resolved.name;
    size_t length = strcspn(name, "/");
    return length <= 2 && strspn(name, ".") == length;
}

void path_arg_report_git_file(const struct path_arg *arg)
{
    const char *name = strrchr(arg->resolved.path, '/');
    if (!name || (strcmp(name, "/.git") != 0 && strcmp(name, "/git-rebase-todo") != 0))
        return;
    events_git_file(arg->resolved.path);
}
