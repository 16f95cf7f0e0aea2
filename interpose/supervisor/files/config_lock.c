/* Keeps drafts of git's configuration in memory, and compares them with the file. */
#include "interpose/supervisor/files/config_lock.h"

#include "interpose/system/proc.h"
#include "policy/base/scoped.h"

#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

#define LOCK_NAME "config.lock"
#define LOCK_SUFFIX ".lock"

/* Git abandons a draft without a word, so the oldest simply gives way. */
static struct {
    char *path;
    pid_t writer;
    int fd;
} drafts[16];
static size_t next_slot;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static bool allows_beside(const struct call *call, const struct place *place, enum op op,
                          const char *name)
{
    char path[PATH_MAX];
    int length = (int)(strlen(place->path) - strlen(LOCK_NAME));
    snprintf(path, sizeof path, "%.*s%s", length, place->path, name);
    struct request request = {.op = op, .path = path};
    return policy_decide(call->sandbox->policy, &request).verdict == VERDICT_ALLOW;
}

/* Only in a git directory that is writable but for its protected files. */
static bool gets_draft(const struct call *call, const struct place *place)
{
    if (place->object >= 0 || strcmp(place->name, LOCK_NAME) != 0)
        return false;
    const struct policy *policy = call->sandbox->policy;
    struct decision decision =
        policy_decide(policy, &(struct request){.op = OP_WRITE, .path = place->path});
    return decision.verdict == VERDICT_DENY && decision.rule != RULE_NONE &&
           policy_rule(policy, decision.rule).layer == LAYER_BUILTIN &&
           allows_beside(call, place, OP_WRITE, "index.lock") &&
           allows_beside(call, place, OP_READ, "config");
}

/* With the lock held. */
static int find(const struct call *call, const char *path)
{
    for (size_t i = 0; i < COUNT(drafts); i++)
        if (drafts[i].path && strcmp(drafts[i].path, path) == 0 &&
            drafts[i].writer == proc_thread_group(call->tid))
            return (int)i;
    return -1;
}

int draft_begin(const struct call *call, const struct target *target)
{
    if (call->sandbox->audit || !gets_draft(call, &target->place))
        return -1;
    int fd = memfd_create(LOCK_NAME, MFD_CLOEXEC);
    pthread_mutex_lock(&lock);
    int found = find(call, target->place.path);
    size_t slot = found >= 0 ? (size_t)found : next_slot++ % COUNT(drafts);
    if (drafts[slot].path)
        scoped_close(&drafts[slot].fd);
    free(drafts[slot].path);
    drafts[slot].path = strdup(target->place.path);
    drafts[slot].writer = proc_thread_group(call->tid);
    drafts[slot].fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    pthread_mutex_unlock(&lock);
    return fd;
}

static int open_draft(const struct call *call, const char *path)
{
    pthread_mutex_lock(&lock);
    int slot = find(call, path);
    int fd = slot < 0 ? -1 : fcntl(drafts[slot].fd, F_DUPFD_CLOEXEC, 0);
    pthread_mutex_unlock(&lock);
    return fd;
}

bool draft_exists(const struct call *call, int dirfd, const char *given)
{
    scoped_place struct place place = PLACE_INIT;
    scoped_fd int draft = place_resolve(call, dirfd, given, PLACE_ENTRY, &place) == 0
                              ? open_draft(call, place.path)
                              : -1;
    return draft >= 0;
}

static bool same_text(int draft, int file)
{
    char left[4096], right[4096];
    for (off_t offset = 0;; offset += (off_t)sizeof left) {
        ssize_t size = pread(draft, left, sizeof left, offset);
        if (size < 0 || pread(file, right, sizeof right, offset) != size ||
            memcmp(left, right, (size_t)size) != 0)
            return false;
        if (size < (ssize_t)sizeof left)
            return true;
    }
}

int draft_commit(const struct call *call, const struct target *from, const struct target *to)
{
    const struct place *place = &to->place;
    size_t length = strlen(place->path);
    scoped_fd int draft = open_draft(call, from->place.path);
    if (draft < 0 || strncmp(from->place.path, place->path, length) != 0 ||
        strcmp(from->place.path + length, LOCK_SUFFIX) != 0)
        return -ENOENT;
    scoped_fd int file = place->object >= 0 && S_ISREG(place->status.st_mode)
                             ? open(place_fd_path(place->object).text, O_RDONLY | O_CLOEXEC)
                             : -1;
    if (file >= 0 && same_text(draft, file))
        return 0;
    int error = call_judge(call, &(struct request){.op = OP_WRITE, .path = place->path}, to->given);
    if (!error)
        error = call_judge(call, &(struct request){.op = OP_WRITE, .path = from->place.path},
                           from->given);
    return error ? error : -EACCES;
}
