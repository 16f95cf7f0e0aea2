/* Asks the reporter whether a denied deletion is part of removing a worktree. */
#include "interpose/supervisor/files/worktree.h"

#include "interpose/protocol.h"
#include "interpose/supervisor/credentials.h"
#include "interpose/supervisor/events.h"
#include "interpose/supervisor/files/change.h"
#include "policy/base/scoped.h"

#include <fcntl.h>
#include <string.h>

/* The `.git` goes first, so that no worktree is ever left without its hooks or its policy. */
bool worktree_may_delete(const struct call *call, const struct path_arg *arg)
{
    struct decision decision = path_arg_decide(call, arg, &(struct request){.op = OP_DELETE});
    if (decision.verdict != VERDICT_DENY || !decision_is_enforced(decision, call->sandbox->audit) ||
        decision.rule == RULE_NONE)
        return false;
    char question[PATH_MAX + 32], path[PATH_MAX] = "";
    snprintf(question, sizeof question, QUERY_WORKTREE "%d %s", call->tid, arg->resolved.path);
    scoped_fd int answer = events_query(question);
    if (answer < 0 || pread(answer, path, sizeof path - 1, 0) <= 0)
        return false;
    if (strcmp(path, arg->resolved.path) == 0)
        return true;
    scoped_resolved_path struct resolved_path marker = RESOLVED_PATH_INIT;
    int error = resolve_path(call, AT_FDCWD, path, LOOKUP_ENTRY, &marker);
    if (error || marker.object < 0)
        return !error || error == -ENOENT;
    return strcmp(marker.path, path) == 0 &&
           change_make(call, &(struct change){.kind = CHANGE_UNLINK, .file = &marker}) == 0;
}
