/*
 * Serves rename and link. Neither may change the verdict of anything that it moves, nor bring a
 * floor directory, whose rule follows its inode, to where a denied name could appear beneath it.
 *
 * A rename acts on names, and by the time it does, the entry may be another file, a symlink or a
 * whole tree, put there through the gate or by another run. So it is made only where that would not
 * matter. Otherwise a file is moved by linking the inode that was checked, and anything else fails
 * with EXDEV, as between file systems: programs then copy, and each step of the copy is checked.
 */
#include "interpose/supervisor/files/change.h"
#include "interpose/supervisor/files/config_lock.h"
#include "interpose/supervisor/files/path_arg.h"
#include "interpose/supervisor/files/rewrite.h"
#include "interpose/supervisor/handlers.h"
#include "policy/base/scoped.h"
#include "policy/base/text.h"

#include <fcntl.h>
#include <string.h>

#define MAX_SEARCHED 20000
#define MAX_DEPTH 128

struct move {
    const struct call *call;
    const struct policy *policy;
    struct path_arg from, to;
    unsigned flags;
};

struct search {
    const struct policy *policy;
    char path[PATH_MAX];
    long left;
};

/* Whether everything at and beneath the path may be read, written and deleted. */
static bool is_unrestricted(const struct policy *policy, const char *path)
{
    return policy_cover(policy, OP_DELETE, path) == COVER_ALL;
}

/* A write is checked as the worst case, the creation of a symlink. */
static enum verdict verdict_on(const struct policy *policy, enum op op, const char *path)
{
    struct request request = {.op = op, .path = path, .makes_symlink = op == OP_WRITE};
    return policy_decide(policy, &request).verdict;
}

/* Looks beneath search->path, which ends at `length`, for a name that may not be deleted. Returns 0
 * if there is none, -EACCES with its path left in place, or -EXDEV if it cannot tell. */
static int find_undeletable(struct search *search, int parent, const char *name, size_t length,
                            int depth)
{
    scoped_fd int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return errno == ENOTDIR || errno == ELOOP || errno == ENOENT ? 0 : -EXDEV;
    scoped_dir DIR *dir = depth < MAX_DEPTH ? fdopendir(fd) : NULL;
    if (!dir)
        return -EXDEV;
    scoped_take(&fd);
    for (const struct dirent *entry; errno = 0, entry = readdir(dir);) {
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        size_t room = PATH_MAX - length;
        size_t added = (size_t)snprintf(search->path + length, room, "/%s", entry->d_name);
        if (added >= room || --search->left < 0)
            return -EXDEV;
        if (verdict_on(search->policy, OP_DELETE, search->path) == VERDICT_DENY)
            return -EACCES;
        bool descends = (entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN) &&
                        !is_unrestricted(search->policy, search->path);
        int error = descends ? find_undeletable(search, dirfd(dir), entry->d_name, length + added,
                                                depth + 1)
                             : 0;
        if (error)
            return error;
    }
    return errno ? -EXDEV : 0;
}

static int rename_named(const struct move *move)
{
    return (int)change_make(move->call,
                            &(struct change){CHANGE_RENAME, &move->from.resolved,
                                             &move->to.resolved, .flags = (int)move->flags});
}

static int link_object(const struct call *call, const struct resolved_path *from,
                       const struct resolved_path *to)
{
    return (int)change_make(call, &(struct change){CHANGE_LINK, from, .to = to});
}

static int unlink_if_same(const struct call *call, const struct resolved_path *entry,
                          const struct stat *expected)
{
    long result = change_make(call, &(struct change){CHANGE_UNLINK, entry, .expected = expected});
    return result == -ENOENT ? 0 : (int)result;
}

static int move_directory(const struct move *move)
{
    const struct resolved_path *from = &move->from.resolved;
    const struct policy *policy = move->policy;
    struct search search = {.policy = policy, .left = MAX_SEARCHED};
    size_t length = strlen(from->path);
    memcpy(search.path, from->path, length + 1);
    int error = is_unrestricted(policy, from->path)
                    ? -EXDEV
                    : find_undeletable(&search, from->object, ".", length, 0);
    if (error == -EACCES) {
        struct request descendant = {.op = OP_DELETE, .path = search.path};
        return call_authorize(move->call, &descendant, move->from.given) ?: -EXDEV;
    }
    /* The user has just agreed to its deletion, and replacing it would ask again. */
    bool agreed = !error && verdict_on(policy, OP_DELETE, from->path) == VERDICT_ASK &&
                  policy_cover(policy, OP_WRITE, from->path) == COVER_ALL;
    return agreed && is_unrestricted(policy, move->to.resolved.path) ? rename_named(move) : -EXDEV;
}

static int move_file(const struct move *move)
{
    const struct resolved_path *from = &move->from.resolved, *to = &move->to.resolved;
    if (to->object < 0) {
        if (link_object(move->call, from, to) < 0)
            return -EXDEV;
        int error = unlink_if_same(move->call, from, &from->status);
        if (error)
            unlink_if_same(move->call, to, &from->status);
        return error;
    }
    if (S_ISDIR(to->status.st_mode))
        return path_arg_entry_error(from) ?: path_arg_entry_error(to) ?: -EISDIR;
    /* No directory can replace a file that cannot be deleted, so only a symlink could be swapped
     * in. */
    bool undeletable = verdict_on(move->policy, OP_DELETE, to->path) != VERDICT_ALLOW;
    bool allows_symlink = verdict_on(move->policy, OP_WRITE, to->path) == VERDICT_ALLOW;
    return undeletable && allows_symlink ? rename_named(move) : -EXDEV;
}

/* Whether any file, link or tree at the one name would be allowed at the other. */
static bool keeps_verdicts(const struct move *move)
{
    const char *from = move->from.resolved.path, *to = move->to.resolved.path;
    /* An audit enforces only the administrator's denials. */
    if (move->call->sandbox->audit && !policy_has(move->policy, TRAIT_ADMIN_LIMITS))
        return true;
    return (is_unrestricted(move->policy, from) && is_unrestricted(move->policy, to)) ||
           policy_same_beneath(move->policy, from, to);
}

static int authorize_both_names(const struct call *call, const struct path_arg *from,
                                const struct path_arg *to)
{
    struct request destination = {.op = OP_WRITE,
                                  .makes_symlink = S_ISLNK(from->resolved.status.st_mode)};
    return path_arg_authorize_entry(call, from, (struct request){.op = OP_DELETE})
               ?: path_arg_authorize_entry(call, to, destination);
}

/* What the kernel would say before it looked at permissions. */
static int kernel_error(const struct move *move)
{
    const struct resolved_path *from = &move->from.resolved, *to = &move->to.resolved;
    bool exchange = move->flags & RENAME_EXCHANGE, no_replace = move->flags & RENAME_NOREPLACE;
    if (fd_mount_id(from->parent) != fd_mount_id(to->parent))
        return -EXDEV;
    if (path_arg_is_dot_or_dotdot(&move->from) || path_arg_is_dot_or_dotdot(&move->to))
        return no_replace && !path_arg_is_dot_or_dotdot(&move->from) ? -EEXIST : -EBUSY;
    if (from->object < 0 || (exchange && to->object < 0))
        return -ENOENT;
    if (no_replace && to->object >= 0)
        return -EEXIST;
    bool to_is_directory = S_ISDIR((exchange ? to : from)->status.st_mode);
    if ((strchr(from->name, '/') && !S_ISDIR(from->status.st_mode)) ||
        (strchr(to->name, '/') && !to_is_directory))
        return -ENOTDIR;
    const char *rest = path_beneath(from->path, to->path);
    if (rest && *rest && to->object >= 0)
        return exchange ? -EINVAL : -ENOTEMPTY;
    return 0;
}

static int serve_rename(struct move *move)
{
    const struct call *call = move->call;
    int error =
        path_arg_resolve(call, (int)call->args[0], call->args[1], LOOKUP_ENTRY, &move->from);
    if (error || (error = path_arg_resolve(call, (int)call->args[2], call->args[3], LOOKUP_ENTRY,
                                           &move->to)))
        return error;
    error = kernel_error(move);
    if (error == -ENOENT && move->from.resolved.object < 0)
        return config_lock_commit(call, &move->from, &move->to);
    if (!error && !move->flags && rewrite_is_same_file(call, &move->from, &move->to))
        return unlink_if_same(call, &move->from.resolved, &move->from.resolved.status);
    /* A new masked file must have no other name, nor a descriptor that reads it: mv then copies. */
    if (!error && move->to.resolved.object < 0 && path_arg_is_masked(call, &move->to, OP_WRITE) &&
        path_arg_decide(call, &move->from, &(struct request){.op = OP_DELETE}).verdict ==
            VERDICT_ALLOW)
        return -EXDEV;
    bool exchange = move->flags & RENAME_EXCHANGE;
    if (error || (error = authorize_both_names(call, &move->from, &move->to)) ||
        (exchange && (error = authorize_both_names(call, &move->to, &move->from))))
        return error;
    path_arg_report_git_file(&move->to);
    if (keeps_verdicts(move))
        return rename_named(move);
    if (exchange)
        return -EXDEV;
    return S_ISDIR(move->from.resolved.status.st_mode) ? move_directory(move) : move_file(move);
}

long move_rename(struct call *call)
{
    unsigned flags = (unsigned)call->args[4];
    if (flags != 0 && flags != RENAME_NOREPLACE && flags != RENAME_EXCHANGE)
        return -EINVAL; /* which is also how a file system says that it has no whiteouts */
    struct move move = {call, policy_enforced(call->sandbox->policy), PATH_ARG_INIT, PATH_ARG_INIT,
                        flags};
    int error = serve_rename(&move);
    path_arg_close(&move.from);
    path_arg_close(&move.to);
    return error;
}

/* A second name gives whatever the policy allows there, so the first must be writable too. */
static int authorize_link_source(const struct call *call, const struct path_arg *from)
{
    struct request request = {.op = OP_WRITE};
    struct decision decision = path_arg_decide(call, from, &request);
    /* A copy of a read-only file is as good, and those who link them, such as git, then copy. */
    if (decision.verdict != VERDICT_ALLOW && decision.section == OP_WRITE &&
        !(from->resolved.status.st_mode & 0222))
        return -EXDEV;
    /* A second name would outlast the grant or the answer that lifted a denial. */
    bool denied =
        decision.verdict == VERDICT_DENY && decision_is_enforced(decision, call->sandbox->audit);
    return call_enforce(call, &request, decision, from->given) ?: denied ? -EXDEV : 0;
}

long move_link(struct call *call)
{
    int flags = (int)call->args[4];
    if (flags & ~(AT_SYMLINK_FOLLOW | AT_EMPTY_PATH))
        return -EINVAL;
    unsigned how = path_arg_flags(flags & AT_SYMLINK_FOLLOW ? flags : flags | AT_SYMLINK_NOFOLLOW);
    scoped_path_arg struct path_arg from = PATH_ARG_INIT, to = PATH_ARG_INIT;
    int error = path_arg_resolve(call, (int)call->args[0], call->args[1], how, &from);
    if (error ||
        (error = path_arg_resolve(call, (int)call->args[2], call->args[3], LOOKUP_ENTRY, &to)))
        return error;
    if (to.resolved.object >= 0 || strchr(to.resolved.name, '/'))
        return to.resolved.object >= 0 ? -EEXIST : -ENOENT;
    if (fd_mount_id(from.resolved.object) != fd_mount_id(to.resolved.parent))
        return -EXDEV;
    if (S_ISDIR(from.resolved.status.st_mode)) /* it always fails: the kernel picks the errno */
        return link_object(call, &from.resolved, &to.resolved);

    struct request destination = {.op = OP_WRITE,
                                  .makes_symlink = S_ISLNK(from.resolved.status.st_mode)};
    if ((error = path_arg_authorize_entry(call, &to, destination)) ||
        (error = authorize_link_source(call, &from)))
        return error;
    path_arg_report_git_file(&to);
    return link_object(call, &from.resolved, &to.resolved);
}
