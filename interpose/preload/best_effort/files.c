/* Turns a hooked call on files into requests, where no supervisor will. */
#include "interpose/preload/best_effort/collector.h"
#include "interpose/preload/best_effort/resolve.h"
#include "interpose/preload/preload.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define NOTHING_TO_CHECK 1

/* Returns 0, -EACCES or NOTHING_TO_CHECK. */
static int find(struct resolved_path *resolved, const struct hooked_call *hooked,
                struct path_at name, enum op op, bool follows)
{
    resolved->site = hooked->site;
    resolved->op = op;
    resolved->follows = follows;
    if (hooked->form == FORM_DESCRIPTOR)
        name.path = NULL;
    else if (!name.path || (faccessat(name.dirfd, name.path, F_OK, 0) != 0 && errno == EFAULT))
        return NOTHING_TO_CHECK;
    int error = resolved_path_find(resolved, name);
    return error && error != -EACCES ? NOTHING_TO_CHECK : error;
}

static int authorize(const struct hooked_call *hooked, const char *given, struct request request)
{
    return best_effort_authorize(&(struct collector_request){hooked->site, given, request, false});
}

static int authorize_path(const struct resolved_path *resolved, const struct hooked_call *hooked,
                          enum op op)
{
    return authorize(hooked, hooked->name.path, (struct request){.op = op, .path = resolved->path});
}

/* Which terminals the sandbox made is more than a hook can know. */
static bool is_terminal(const char *path)
{
    return strncmp(path, "/dev/pts/", 9) == 0 || strncmp(path, "/dev/ttys", 9) == 0;
}

/* Opening again what the process has open already gives it nothing new. */
static bool is_already_open(const struct resolved_path *resolved, int flags)
{
    int mode = resolved->descriptor < 0 ? -1 : fcntl(resolved->descriptor, F_GETFL);
    return mode >= 0 && ((mode & O_ACCMODE) == O_RDWR || (mode & O_ACCMODE) == (flags & O_ACCMODE));
}

static int check_open(const struct hooked_call *hooked)
{
    int flags = hooked->flags;
#ifdef O_PATH
    if (flags & O_PATH)
        return 0;
#endif
    bool exclusive = (flags & O_CREAT) && (flags & O_EXCL);
    bool changes = (flags & O_ACCMODE) != O_RDONLY || (flags & O_TRUNC);
    struct resolved_path resolved;
    int found = find(&resolved, hooked, hooked->name, changes ? OP_WRITE : OP_READ,
                     !exclusive && !(flags & O_NOFOLLOW));
    if (found || (resolved.exists ? exclusive : !(flags & O_CREAT)))
        return found;
    if (is_already_open(&resolved, flags) || is_terminal(resolved.path))
        return 0;
    return authorize_path(&resolved, hooked, changes || !resolved.exists ? OP_WRITE : OP_READ);
}

static int check_unlink(const struct hooked_call *hooked)
{
    struct resolved_path resolved;
    int found = find(&resolved, hooked, hooked->name, OP_DELETE, false);
    return found || !resolved.exists ? found : authorize_path(&resolved, hooked, OP_DELETE);
}

static int check_change(const struct hooked_call *hooked)
{
    struct resolved_path resolved;
    int found =
        find(&resolved, hooked, hooked->name, OP_WRITE, !(hooked->flags & AT_SYMLINK_NOFOLLOW));
    return found || !resolved.exists || is_terminal(resolved.path)
               ? found
               : authorize_path(&resolved, hooked, OP_WRITE);
}

static int check_creation(const struct hooked_call *hooked)
{
    struct resolved_path resolved;
    int found = find(&resolved, hooked, hooked->name, OP_WRITE, false);
    if (found || resolved.exists)
        return found;
    return authorize(hooked, hooked->name.path,
                     (struct request){.op = OP_WRITE,
                                      .path = resolved.path,
                                      .makes_directory = hooked->action == ACTION_MKDIR,
                                      .makes_symlink = hooked->action == ACTION_SYMLINK});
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
static int check_move(const struct hooked_call *hooked)
{
    bool link = hooked->action == ACTION_LINK;
    enum op leaving = link ? OP_WRITE : OP_DELETE;
    struct resolved_path from, to;
    int found =
        find(&from, hooked, hooked->name, leaving, link && (hooked->flags & AT_SYMLINK_FOLLOW));
    if (found || !from.exists)
        return found;
    found = find(&to, hooked, hooked->to, OP_WRITE, false);
    if (found || (link && to.exists))
        return found;
    char byte;
    bool symlink = readlink(from.path, &byte, 1) > 0;
    int refusal = authorize_path(&from, hooked, leaving)
                      ?: authorize(hooked, hooked->to.path,
                                   (struct request){
                                       .op = OP_WRITE, .path = to.path, .makes_symlink = symlink});
    if (refusal || best_effort_audits() || symlink || !is_directory(&from))
        return refusal;
    /* As between file systems: mv then copies, and each file is checked. */
    return policy_same_beneath(best_effort_policy(), from.path, to.path) ? 0 : -EXDEV;
}

static int check_program(const struct hooked_call *hooked, const char *path)
{
    static const char *const nothing[] = {NULL};
    struct path_at name = {hooked->name.dirfd, path};
    struct resolved_path invoked, real;
    int found =
        find(&real, hooked, name, OP_READ, true) ?: find(&invoked, hooked, name, OP_READ, false);
    if (found || !real.exists || access(real.path, X_OK) != 0 || is_directory(&real))
        return found ?: NOTHING_TO_CHECK;
    const char *const *argv = (const char *const *)hooked->exec.argv;
    return authorize(
        hooked, path,
        (struct request){
            .op = OP_EXEC, .path = real.path, .invoked = invoked.path, .argv = argv ?: nothing});
}

static int check_exec(const struct hooked_call *hooked)
{
    const char *name = hooked->name.path;
    if (!hooked->exec.searches || !name || strchr(name, '/'))
        return check_program(hooked, name);
    const char *at = preload_variable(preload_own_environment(), "PATH") ?: "/bin:/usr/bin";
    for (;; at++) {
        char path[PATH_MAX];
        size_t length = strcspn(at, ":");
        int result = NOTHING_TO_CHECK;
        if (length + strlen(name) + 2 <= sizeof path) {
            memcpy(path, at, length);
            stpcpy(stpcpy(path + length, length ? "/" : ""), name);
            result = check_program(hooked, path);
        }
        at += length;
        if (result != NOTHING_TO_CHECK || !*at)
            return result;
    }
}

static int check_kill(const struct hooked_call *hooked)
{
    pid_t pid = hooked->kill.pid;
    if (hooked->kill.signal == 0 || pid == 0 || pid == getpid() || pid == -getpgrp())
        return 0;
    struct collector_message message;
    best_effort_send(&message, COLLECTOR_SIGNAL);
    wire_put_number(&message.writer, pid);
    wire_put_string(&message.writer, hooked->site.call);
    wire_put_number(&message.writer, (uintptr_t)hooked->site.caller);
    return collector_message_finish(&message, NULL) == -EPERM ? -EPERM : 0;
}

static int (*const checks[])(const struct hooked_call *hooked) = {
    [ACTION_OPEN] = check_open,           [ACTION_KILL] = check_kill,
    [ACTION_UNLINK] = check_unlink,       [ACTION_RENAME] = check_move,
    [ACTION_LINK] = check_move,           [ACTION_SYMLINK] = check_creation,
    [ACTION_MKDIR] = check_creation,      [ACTION_MKFIFO] = check_creation,
    [ACTION_CHMOD] = check_change,        [ACTION_CHOWN] = check_change,
    [ACTION_TIMES] = check_change,        [ACTION_TRUNCATE] = check_change,
    [ACTION_SET_XATTR] = check_change,    [ACTION_EXEC] = check_exec,
    [ACTION_REMOVE_XATTR] = check_change,
};

int best_effort_check(const struct hooked_call *hooked)
{
    bool checked = hooked->action < sizeof checks / sizeof *checks && checks[hooked->action];
    int result = checked ? checks[hooked->action](hooked) : 0;
    return result < 0 ? result : 0;
}
