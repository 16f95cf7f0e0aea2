/* Emulates the lock files of git's configuration, and commits those that are harmless. */
#include "interpose/supervisor/files/config_lock.h"

#include "interpose/protocol.h"
#include "interpose/supervisor/events.h"
#include "interpose/supervisor/files/change.h"
#include "interpose/supervisor/files/shadow.h"
#include "interpose/system/proc.h"
#include "policy/base/scoped.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/mman.h>

#define LOCK_SUFFIX ".lock"
#define CONFIG_LIMIT (1 << 20)

static struct decision decide_beside(const struct call *call, const struct resolved_path *lock,
                                     enum op op, const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s/%s", (int)(strrchr(lock->path, '/') - lock->path), lock->path,
             name);
    return policy_decide(call->sandbox->policy, &(struct request){.op = op, .path = path});
}

static bool is_built_in_denial(const struct call *call, struct decision decision)
{
    return decision.verdict == VERDICT_DENY && decision.rule != RULE_NONE &&
           decision.section == OP_WRITE && !decision.waived &&
           policy_rule(call->sandbox->policy, decision.rule).layer == LAYER_BUILTIN;
}

int config_lock_begin(const struct call *call, const struct path_arg *arg)
{
    const struct resolved_path *lock = &arg->resolved;
    const char *name = strcmp(lock->name, "config.lock") == 0            ? "config"
                       : strcmp(lock->name, "config.worktree.lock") == 0 ? "config.worktree"
                                                                         : NULL;
    /* Only in a git directory that is writable but for its protected files. */
    if (!name || call->sandbox->audit || lock->object >= 0 || lock->path[0] != '/' ||
        !is_built_in_denial(call, decide_beside(call, lock, OP_WRITE, lock->name)) ||
        decide_beside(call, lock, OP_WRITE, "index.lock").verdict != VERDICT_ALLOW ||
        decide_beside(call, lock, OP_READ, name).verdict != VERDICT_ALLOW)
        return -1;
    scoped_fd int fd = memfd_create(lock->name, MFD_CLOEXEC);
    struct shadow shadow = {.writer = proc_thread_group(call->tid), .fd = fd, .is_lock = true};
    strcpy(shadow.path, lock->path);
    fstatat(lock->parent, name, &shadow.original, AT_SYMLINK_NOFOLLOW);
    return fd >= 0 && shadow_add(&shadow) ? scoped_take(&fd) : -1;
}

bool config_lock_exists(const struct call *call, int dirfd, const char *given)
{
    scoped_resolved_path struct resolved_path resolved = RESOLVED_PATH_INIT;
    struct shadow shadow = {.fd = -1};
    if (resolve_path(call, dirfd, given, LOOKUP_ENTRY, &resolved) == 0)
        shadow_find(resolved.path, proc_thread_group(call->tid), &shadow);
    scoped_close(&shadow.fd);
    return shadow.is_lock;
}

bool config_lock_is_mode_probe(const struct call *call, const struct path_arg *arg, mode_t mode)
{
    const struct resolved_path *config = &arg->resolved;
    if (!S_ISREG(config->status.st_mode) || ((config->status.st_mode ^ mode) & 07777) != S_IXUSR ||
        fnmatch("*/.git/config", config->path, 0) != 0)
        return false;
    return !call->sandbox->audit &&
           is_built_in_denial(call, decide_beside(call, config, OP_WRITE, "config")) &&
           decide_beside(call, config, OP_WRITE, "index.lock").verdict == VERDICT_ALLOW;
}

/* The caller frees the text, which is NULL if it is too long or is not text. */
static char *read_text(int object)
{
    scoped_fd int fd = fd_reopen(object, O_RDONLY | O_NONBLOCK | O_CLOEXEC, 0);
    char *text = calloc(1, CONFIG_LIMIT + 1);
    ssize_t size = text ? read(fd, text, CONFIG_LIMIT) : -1;
    if (size >= 0 && size < CONFIG_LIMIT && strlen(text) == (size_t)size)
        return text;
    free(text);
    return NULL;
}

/* Returns 0 if the change is harmless, and otherwise reports it. */
static int judge(const struct call *call, const struct resolved_path *config, const char *new)
{
    scoped_free char *old = config->object < 0                ? strdup("")
                            : S_ISREG(config->status.st_mode) ? read_text(config->object)
                                                              : NULL;
    scoped_free char *question = NULL;
    char reason[1024] = "the file is not a configuration that can be checked";
    if (old && new &&asprintf(&question, QUERY_GIT_CONFIG "%d %zu %zu %s%s%s", call->tid,
                              strlen(config->path), strlen(old), config->path, old, new) < 0)
        question = NULL;
    scoped_fd int answer = question ? events_query(question) : -1;
    ssize_t length = answer < 0 ? -1 : pread(answer, reason, sizeof reason - 1, 0);
    if (length > 0)
        reason[length] = '\0';
    return length == 0
               ? 0
               : call_refuse(call, EACCES, &(struct refusal){"write", config->path, reason});
}

/* Takes the real lock, as git would have. The text was made from `original`, so if another git has
 * replaced that meanwhile, its change would be lost. */
static int install(const struct call *call, const struct resolved_path *lock,
                   const struct resolved_path *config, const struct stat *original,
                   const char *text)
{
    mode_t mode = config->object < 0 ? 0666 : config->status.st_mode & 0666;
    scoped_fd int fd = (int)change_make(
        call, &(struct change){CHANGE_CREATE, lock,
                               .flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, .mode = mode});
    if (fd < 0)
        return fd;
    struct stat now = {0};
    fstatat(config->parent, config->name, &now, AT_SYMLINK_NOFOLLOW);
    int error = now.st_ino != original->st_ino                           ? -EBUSY
                : write(fd, text, strlen(text)) != (ssize_t)strlen(text) ? -ENOSPC
                : config->object >= 0 && fchmod(fd, mode) < 0            ? -errno
                                                                         : 0;
    if (!error)
        error = (int)change_make(call, &(struct change){CHANGE_RENAME, lock, .to = config});
    if (error)
        change_make(call, &(struct change){CHANGE_UNLINK, .file = lock});
    return error;
}

int config_lock_commit(const struct call *call, const struct path_arg *from,
                       const struct path_arg *to)
{
    const struct resolved_path *lock = &from->resolved, *config = &to->resolved;
    size_t length = strlen(config->path);
    struct shadow shadow;
    if (strncmp(lock->path, config->path, length) != 0 ||
        strcmp(lock->path + length, LOCK_SUFFIX) != 0 ||
        !shadow_find(lock->path, proc_thread_group(call->tid), &shadow))
        return -ENOENT;
    scoped_fd int memfd = shadow.fd;
    if (!shadow.is_lock)
        return -ENOENT;
    shadow_remove(shadow.path, shadow.writer);
    if (shadow_same_content(memfd, config->object))
        return 0;
    /* A rule of the user's own or the administrator's is not the built-in one, and has no
     * exception. */
    struct request request = {.op = OP_WRITE, .path = config->path};
    struct decision decision = policy_decide(call->sandbox->policy, &request);
    scoped_free char *text = read_text(memfd);
    int error = is_built_in_denial(call, decision) ? judge(call, config, text)
                                                   : call_authorize(call, &request, to->given);
    return error ? error : !text ? -EFBIG : install(call, lock, config, &shadow.original, text);
}
