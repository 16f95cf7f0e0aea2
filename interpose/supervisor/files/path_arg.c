/* Resolves and judges the path of a file call. */
#include "interpose/supervisor/files/path_arg.h"

#include "interpose/supervisor/credentials.h"
#include "interpose/supervisor/events.h"
#include "policy/base/scoped.h"
#include "policy/base/text.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/syscall.h>

int target_resolve(const struct call *call, int dirfd, uint64_t address, unsigned flags,
                   struct target *target)
{
    int error = caller_read_string(call, address, target->given, sizeof target->given);
    if (!error)
        error = caller_impersonate(call, false);
    return error ? error : place_resolve(call, dirfd, target->given, flags, &target->place);
}

void target_close(struct target *target)
{
    place_close(&target->place);
}

unsigned target_flags(uint64_t at_flags)
{
    return (at_flags & AT_SYMLINK_NOFOLLOW ? 0 : PLACE_FOLLOW) |
           (at_flags & AT_EMPTY_PATH ? PLACE_EMPTY : 0);
}

struct decision target_decide(const struct call *call, const struct target *target,
                              struct request *request)
{
    const struct place *place = &target->place;
    const struct policy *policy = call->sandbox->policy;
    request->path = place->path;
    if (place->path[0] != '/')
        return (struct decision){VERDICT_ALLOW, request->op, RULE_NONE, false, false, false};
    struct decision decision = policy_decide(policy, request);
    if (!place->link[0])
        return decision;
    struct decision by_link = policy_decide_link(policy, request->op, place->link);
    if (by_link.verdict <= decision.verdict)
        return decision;
    request->path = place->link;
    return by_link;
}

int target_access(int fd, int mode)
{
    long result = or_errno(syscall(SYS_faccessat2, fd, "", mode, AT_EMPTY_PATH | AT_EACCESS));
    return result == -EACCES || result == -EROFS ? (int)result : 0;
}

int target_entry_error(const struct place *place)
{
    int error = target_access(place->parent, W_OK | X_OK);
    struct stat parent;
    if (error || place->object < 0 || fstat(place->parent, &parent) < 0)
        return error;
    bool guarded = parent.st_mode & S_ISVTX && parent.st_uid != geteuid() &&
                   place->status.st_uid != geteuid() && !credentials_include(CAP_FOWNER);
    return guarded ? -EPERM : 0;
}

int target_judge_entry(const struct call *call, const struct target *target, struct request request)
{
    const struct place *place = &target->place;
    struct decision decision = target_decide(call, target, &request);
    bool is_device =
        place->object >= 0 && S_ISCHR(place->status.st_mode) && path_beneath(place->path, "/dev");
    if (decision.verdict != VERDICT_ALLOW || is_device) {
        int error = target_entry_error(place);
        if (error)
            return error;
    }
    if (is_device && decision.verdict == VERDICT_ALLOW)
        return call_refuse(
            call, EACCES,
            &(struct refusal){"delete", place->path, "a device may be used, but not removed"});
    return call_apply(call, &request, decision, target->given);
}

bool target_is_dots(const struct target *target)
{
    const char *name = target->place.name;
    size_t length = strcspn(name, "/");
    return length <= 2 && strspn(name, ".") == length;
}

void target_note_git(const struct target *target)
{
    const char *name = strrchr(target->place.path, '/');
    if (!name || (strcmp(name, "/.git") != 0 && strcmp(name, "/git-rebase-todo") != 0))
        return;
    events_git_file(target->place.path);
}
