/* Lets a program rewrite a protected file with what it holds already. */
#include "interpose/supervisor/files/rewrite.h"

#include "interpose/protocol.h"
#include "interpose/supervisor/events.h"
#include "interpose/supervisor/files/shadow.h"
#include "interpose/system/proc.h"
#include "policy/base/scoped.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#define COPY_LIMIT (4 << 20)

/* By a rule that denies it: a file that only lacks an allow is simply denied. */
static bool is_protected(const struct call *call, const struct path_arg *arg)
{
    if (arg->resolved.object < 0 || !S_ISREG(arg->resolved.status.st_mode))
        return false;
    struct decision writing = path_arg_decide(call, arg, &(struct request){.op = OP_WRITE});
    return writing.verdict == VERDICT_DENY && writing.rule != RULE_NONE &&
           decision_is_enforced(writing, call->sandbox->audit) &&
           path_arg_decide(call, arg, &(struct request){.op = OP_READ}).verdict == VERDICT_ALLOW;
}

bool rewrite_is_same_file(const struct call *call, const struct path_arg *from,
                          const struct path_arg *to)
{
    const struct resolved_path *source = &from->resolved, *arg = &to->resolved;
    return is_protected(call, to) && source->status.st_mode == arg->status.st_mode &&
           source->status.st_size == arg->status.st_size &&
           source->status.st_ino != arg->status.st_ino && !path_arg_entry_error(arg) &&
           path_arg_decide(call, from, &(struct request){.op = OP_DELETE}).verdict ==
               VERDICT_ALLOW &&
           shadow_same_content(source->object, arg->object);
}

bool rewrite_is_same_mode(const struct call *call, const struct path_arg *arg, mode_t mode)
{
    const struct stat *status = &arg->resolved.status;
    return (status->st_mode & 07777) == (mode & 07777) && status->st_uid == geteuid() &&
           is_protected(call, arg);
}

/* The reporter's answer only chooses between a denial now and a check later. */
static bool begin(const struct call *call, const struct path_arg *arg, int fd)
{
    struct shadow shadow = {
        .writer = proc_thread_group(call->tid), .fd = fd, .original = arg->resolved.status};
    strcpy(shadow.path, arg->resolved.path);
    char question[PATH_MAX + 32];
    snprintf(question, sizeof question, QUERY_REWRITE "%d %s", shadow.writer, shadow.path);
    scoped_fd int answer = events_query(question);
    return answer >= 0 && shadow_add(&shadow);
}

/* Node's copyFile opens without O_TRUNC and truncates afterwards. */
static bool copy_content(const struct resolved_path *file, int shadow)
{
    off_t size = file->status.st_size;
    scoped_fd int fd = size > COPY_LIMIT ? -1 : fd_reopen(file->object, O_RDONLY | O_CLOEXEC, 0);
    return fd >= 0 && sendfile(shadow, fd, NULL, (size_t)size) == size &&
           lseek(shadow, 0, SEEK_SET) == 0;
}

int rewrite_open(const struct call *call, const struct path_arg *arg, int flags)
{
    bool replaces = flags & O_TRUNC || (flags & (O_CREAT | O_APPEND)) == O_CREAT;
    if ((flags & O_ACCMODE) == O_RDONLY || !replaces || !is_protected(call, arg) ||
        path_arg_access(arg->resolved.object, W_OK))
        return -1;
    scoped_fd int fd = memfd_create("shadow", MFD_CLOEXEC);
    bool begun = fd >= 0 && fchmod(fd, arg->resolved.status.st_mode & 0777) == 0 &&
                 (flags & O_TRUNC || copy_content(&arg->resolved, fd)) && begin(call, arg, fd);
    return begun ? scoped_take(&fd) : -1;
}

bool rewrite_unlink(const struct call *call, const struct path_arg *arg)
{
    return is_protected(call, arg) && !path_arg_entry_error(&arg->resolved) && begin(call, arg, -1);
}

void rewrite_check(const struct sandbox *sandbox, bool all)
{
    for (struct shadow shadow; shadow_take_finished(all, &shadow); scoped_close(&shadow.fd)) {
        scoped_fd int file = shadow.is_lock ? -1 : open(shadow.path, O_PATH | O_CLOEXEC);
        if (shadow.is_lock || shadow_same_content(shadow.fd, file))
            continue;
        struct request request = {.op = shadow.fd < 0 ? OP_DELETE : OP_WRITE, .path = shadow.path};
        events_decided(
            &(struct event){OUTCOME_DENY, &request, policy_decide(sandbox->policy, &request),
                            .via = VIA_BACKSTOP, .call = shadow.fd < 0 ? "unlink" : "write"});
        events_notice("a program was told that it had changed %s, but the file is as it was",
                      shadow.path);
    }
}
