/* Turns a hooked call on files into requests, where no supervisor will. */
#include "interpose/preload/best_effort/collector.h"
#include "interpose/preload/best_effort/resolve.h"
#include "interpose/preload/preload.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define NOTHING_TO_JUDGE 1

/* Returns 0, -EACCES or NOTHING_TO_JUDGE. */
static int find(struct resolved_path *resolved, const struct act *act, struct name name, enum op op,
                bool follows)
{
    resolved->origin = act->origin;
    resolved->op = op;
    resolved->follows = follows;
    if (act->form == FORM_DESCRIPTOR)
        name.path = NULL;
    else if (!name.path || (faccessat(name.dirfd, name.path, F_OK, 0) != 0 && errno == EFAULT))
        return NOTHING_TO_JUDGE;
    int error = resolved_path_find(resolved, name);
    return error && error != -EACCES ? NOTHING_TO_JUDGE : error;
}

static int settle(const struct act *act, const char *given, struct request request)
{
    return best_effort_settle(&(struct collector_request){act->origin, given, request, false});
}

static int settle_at(const struct resolved_path *resolved, const struct act *act, enum op op)
{
    return settle(act, act->name.path, (struct request){.op = op, .path = resolved->path});
}

/* Which terminals the sandbox made is more than a hook can know. */
static bool is_terminal(const char *path)
{
    return strncmp(path, "/dev/pts/", 9) == 0 || strncmp(path, "/dev/ttys", 9) == 0;
}

/* Opening again what the process has open already gives it nothing new. */
static bool is_held(const struct resolved_path *resolved, int flags)
{
    int held = resolved->descriptor < 0 ? -1 : fcntl(resolved->descriptor, F_GETFL);
    return held >= 0 && ((held & O_ACCMODE) == O_RDWR || (held & O_ACCMODE) == (flags & O_ACCMODE));
}

static int judge_open(const struct act *act)
{
    int flags = act->flags;
#ifdef O_PATH
    if (flags & O_PATH)
        return 0;
#endif
    bool exclusive = (flags & O_CREAT) && (flags & O_EXCL);
    bool changes = (flags & O_ACCMODE) != O_RDONLY || (flags & O_TRUNC);
    struct resolved_path resolved;
    int found = find(&resolved, act, act->name, changes ? OP_WRITE : OP_READ,
                     !exclusive && !(flags & O_NOFOLLOW));
    if (found || (resolved.exists ? exclusive : !(flags & O_CREAT)))
        return found;
    if (is_held(&resolved, flags) || is_terminal(resolved.path))
        return 0;
    return settle_at(&resolved, act, changes || !resolved.exists ? OP_WRITE : OP_READ);
}

static int judge_unlink(const struct act *act)
{
    struct resolved_path resolved;
    int found = find(&resolved, act, act->name, OP_DELETE, false);
    return found || !resolved.exists ? found : settle_at(&resolved, act, OP_DELETE);
}

static int judge_change(const struct act *act)
{
    struct resolved_path resolved;
    int found = find(&resolved, act, act->name, OP_WRITE, !(act->flags & AT_SYMLINK_NOFOLLOW));
    return found || !resolved.exists || is_terminal(resolved.path)
               ? found
               : settle_at(&resolved, act, OP_WRITE);
}

static int judge_creation(const struct act *act)
{
    struct resolved_path resolved;
    int found = find(&resolved, act, act->name, OP_WRITE, false);
    if (found || resolved.exists)
        return found;
    return settle(act, act->name.path,
                  (struct request){.op = OP_WRITE,
                                   .path = resolved.path,
                                   .makes_directory = act->action == ACTION_MKDIR,
                                   .makes_symlink = act->action == ACTION_SYMLINK});
}

static bool is_directory(struct resolved_path *resolved)
{
    size_t length = strlen(resolved->path);
    if (length + 2 > sizeof resolved->path)
        return true;
    memcpy(resolved->path + length, "/", 2);
    bool directory = access(resolved->path, F_OK) == 0;
    resolved->path[length] = '\0';
    return directory;
}

/* A rename or a link: neither may change the verdict of what it carries. */
static int judge_move(const struct act *act)
{
    bool link = act->action == ACTION_LINK;
    enum op leaving = link ? OP_WRITE : OP_DELETE;
    struct resolved_path from, to;
    int found = find(&from, act, act->name, leaving, link && (act->flags & AT_SYMLINK_FOLLOW));
    if (found || !from.exists)
        return found;
    found = find(&to, act, act->to, OP_WRITE, false);
    if (found || (link && to.exists))
        return found;
    char byte;
    bool symlink = readlink(from.path, &byte, 1) > 0;
    int refusal =
        settle_at(&from, act, leaving)
            ?: settle(act, act->to.path,
                      (struct request){.op = OP_WRITE, .path = to.path, .makes_symlink = symlink});
    if (refusal || best_effort_audits() || symlink || !is_directory(&from))
        return refusal;
    /* As between file systems: mv then copies, and each file is judged. */
    return policy_same_beneath(best_effort_policy(), from.path, to.path) ? 0 : -EXDEV;
}

static int judge_program(const struct act *act, const char *path)
{
    static const char *const nothing[] = {NULL};
    struct name name = {act->name.dirfd, path};
    struct resolved_path invoked, real;
    int found = find(&real, act, name, OP_READ, true) ?: find(&invoked, act, name, OP_READ, false);
    if (found || !real.exists || access(real.path, X_OK) != 0 || is_directory(&real))
        return found ?: NOTHING_TO_JUDGE;
    const char *const *argv = (const char *const *)act->exec.argv;
    return settle(
        act, path,
        (struct request){
            .op = OP_EXEC, .path = real.path, .invoked = invoked.path, .argv = argv ?: nothing});
}

static int judge_exec(const struct act *act)
{
    const char *name = act->name.path;
    if (!act->exec.searches || !name || strchr(name, '/'))
        return judge_program(act, name);
    const char *at = preload_variable(preload_own_environment(), "PATH") ?: "/bin:/usr/bin";
    for (;; at++) {
        char path[PATH_MAX];
        size_t length = strcspn(at, ":");
        int result = NOTHING_TO_JUDGE;
        if (length + strlen(name) + 2 <= sizeof path) {
            memcpy(path, at, length);
            stpcpy(stpcpy(path + length, length ? "/" : ""), name);
            result = judge_program(act, path);
        }
        at += length;
        if (result != NOTHING_TO_JUDGE || !*at)
            return result;
    }
}

static int judge_kill(const struct act *act)
{
    pid_t whom = act->kill.pid;
    if (act->kill.signal == 0 || whom == 0 || whom == getpid() || whom == -getpgrp())
        return 0;
    struct talk talk;
    best_effort_talk(&talk, TALK_SIGNAL);
    wire_put_number(&talk.writer, whom);
    wire_put_string(&talk.writer, act->origin.call);
    wire_put_number(&talk.writer, (uintptr_t)act->origin.caller);
    return talk_finish(&talk, NULL) == -EPERM ? -EPERM : 0;
}

static int (*const judges[])(const struct act *act) = {
    [ACTION_OPEN] = judge_open,           [ACTION_KILL] = judge_kill,
    [ACTION_UNLINK] = judge_unlink,       [ACTION_RENAME] = judge_move,
    [ACTION_LINK] = judge_move,           [ACTION_SYMLINK] = judge_creation,
    [ACTION_MKDIR] = judge_creation,      [ACTION_MKFIFO] = judge_creation,
    [ACTION_CHMOD] = judge_change,        [ACTION_CHOWN] = judge_change,
    [ACTION_TIMES] = judge_change,        [ACTION_TRUNCATE] = judge_change,
    [ACTION_SET_XATTR] = judge_change,    [ACTION_EXEC] = judge_exec,
    [ACTION_REMOVE_XATTR] = judge_change,
};

int best_effort_judge(const struct act *act)
{
    bool judged = act->action < sizeof judges / sizeof *judges && judges[act->action];
    int result = judged ? judges[act->action](act) : 0;
    return result < 0 ? result : 0;
}
