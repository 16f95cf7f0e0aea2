/* Serves the opening of a masked file. */
#include "interpose/supervisor/files/mask.h"

#include "interpose/protocol.h"
#include "interpose/supervisor/credentials.h"
#include "interpose/supervisor/events.h"
#include "interpose/supervisor/files/change.h"
#include "policy/base/scoped.h"

#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

/* The latest files that the run has created. They stay open, so no other file gets their numbers.
 */
static struct {
    pthread_mutex_t lock;
    struct {
        int fd;
        dev_t device;
        ino_t inode;
    } files[16];
    size_t count;
} created = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void remember_created(int fd)
{
    struct stat status;
    int kept = fstat(fd, &status) < 0 ? -1 : fd_reopen(fd, O_PATH | O_CLOEXEC, 0);
    if (kept < 0)
        return;
    pthread_mutex_lock(&created.lock);
    size_t slot = created.count++ % COUNT(created.files);
    if (created.count > COUNT(created.files))
        close(created.files[slot].fd);
    created.files[slot].fd = kept;
    created.files[slot].device = status.st_dev;
    created.files[slot].inode = status.st_ino;
    pthread_mutex_unlock(&created.lock);
}

bool mask_is_new(const struct resolved_path *resolved)
{
    bool found = false;
    pthread_mutex_lock(&created.lock);
    for (size_t i = 0; i < created.count && i < COUNT(created.files); i++)
        found |= created.files[i].device == resolved->status.st_dev &&
                 created.files[i].inode == resolved->status.st_ino;
    pthread_mutex_unlock(&created.lock);
    return found;
}

/* Never for reading: the user may yet put real values into the file. */
static int write_only(int flags)
{
    return (flags & ~(O_ACCMODE | O_NOFOLLOW)) | O_WRONLY | O_CLOEXEC;
}

static int create(const struct call *call, const struct resolved_path *file, int flags, mode_t mode)
{
    struct change change = {CHANGE_CREATE, file, .flags = write_only(flags) | O_EXCL, .mode = mode};
    int fd = (int)change_make(call, &change);
    if (fd >= 0)
        remember_created(fd);
    /* If the name has just been taken, ELOOP has the path resolved again. */
    return fd == -EEXIST && !(flags & O_EXCL) ? -ELOOP : fd;
}

/* Sealed, since a descriptor of a memfd can be opened again for writing through /proc. */
static int sealed_copy(int answer, const struct stat *original)
{
    struct stat status;
    char name[64];
    snprintf(name, sizeof name, MASKED_COPY_NAME "%ju %ju", (uintmax_t)original->st_dev,
             (uintmax_t)original->st_ino);
    scoped_fd int fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0 || fstat(answer, &status) < 0 ||
        sendfile(fd, answer, &(off_t){0}, (size_t)status.st_size) != status.st_size ||
        fcntl(fd, F_ADD_SEALS, F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE) < 0)
        return -ENOMEM;
    int copy = fd_reopen(fd, O_RDONLY | O_CLOEXEC, 0);
    fchmod(fd, original->st_mode & 0666);
    futimens(fd, (struct timespec[]){original->st_atim, original->st_mtim});
    return copy;
}

static int open_copy(const struct call *call, const struct resolved_path *file)
{
    char question[PATH_MAX + 64];
    snprintf(question, sizeof question, QUERY_MASK "%d %ju %ju %s", call->tid,
             (uintmax_t)file->status.st_dev, (uintmax_t)file->status.st_ino, file->path);
    bool suspended = credentials_suspend();
    scoped_fd int answer = events_query(question);
    int copy = answer < 0 ? answer : sealed_copy(answer, &file->status);
    credentials_resume(call, suspended);
    return copy;
}

/* A masked symlink must not open a target that needs an answer. */
static bool target_objects(const struct call *call, const struct resolved_path *file, enum op op)
{
    struct decision decision =
        policy_decide(call->sandbox->policy, &(struct request){.op = op, .path = file->path});
    return decision_is_enforced(decision, false) && !decision.masked;
}

int mask_open(const struct call *call, const struct path_arg *arg, int flags, mode_t mode)
{
    const struct resolved_path *file = &arg->resolved;
    bool writes = (flags & O_ACCMODE) != O_RDONLY || flags & O_TRUNC || file->object < 0;
    struct request request = {.op = writes ? OP_WRITE : OP_READ};
    struct decision decision = path_arg_decide(call, arg, &request);
    if (file->object < 0 && !file->link[0])
        return create(call, file, flags, mode);
    int error = file->object < 0 ? 0 : path_arg_access(file->object, writes ? W_OK : R_OK);
    if (error)
        return error;

    bool exists = file->object >= 0 && !target_objects(call, file, request.op);
    if (exists && !writes && S_ISDIR(file->status.st_mode))
        return fd_reopen(file->object, O_RDONLY | O_DIRECTORY | O_CLOEXEC, 0);
    if (exists && (flags & (O_ACCMODE | O_APPEND | O_TRUNC)) == (O_WRONLY | O_APPEND) &&
        mask_is_new(file))
        return (int)change_make(
            call, &(struct change){CHANGE_OPEN, file, .flags = write_only(flags) & ~O_CREAT});
    int copy = exists && !writes ? open_copy(call, file) : -1;
    if (copy < 0)
        return call_enforce(call, &request, decision, arg->given) ?: -EACCES;
    call_report_allowed(call, &request, decision, arg->given);
    return copy;
}
