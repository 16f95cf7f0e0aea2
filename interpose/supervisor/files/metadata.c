/* Serves chmod, chown, timestamps, truncate, xattrs and inode flags. All count as writes. */
#include "interpose/backstop/filter/numbers.h"
#include "interpose/supervisor/caller.h"
#include "interpose/supervisor/credentials.h"
#include "interpose/supervisor/files/change.h"
#include "interpose/supervisor/files/config_lock.h"
#include "interpose/supervisor/files/inherited_fds.h"
#include "interpose/supervisor/files/mask.h"
#include "interpose/supervisor/files/path_arg.h"
#include "interpose/supervisor/files/rewrite.h"
#include "interpose/supervisor/handlers.h"
#include "interpose/supervisor/procfs.h"
#include "interpose/system/proc.h"
#include "policy/base/scoped.h"

#include <endian.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/fs.h>
#include <linux/limits.h>
#include <linux/posix_acl_xattr.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/xattr.h>
#include <utime.h>

#define AT_FLAGS (AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH)

/* What the kernel asks of the caller. A change that it would refuse anyway is no denial. */
enum need { NEED_OWNERSHIP, NEED_WRITING, NEED_NOTHING };

static bool is_path_only(const struct call *call, int fd)
{
    char name[32], info[128];
    snprintf(name, sizeof name, "fdinfo/%d", fd);
    proc_read(call->tid, name, info, sizeof info);
    return strtoul(proc_field(info, "flags"), NULL, 8) & O_PATH;
}

static int resolve_caller_fd(const struct call *call, int fd, struct path_arg *arg)
{
    if (fd < 0)
        return -EBADF;
    int copy = caller_take_fd(call, fd);
    bool taken = copy != -EPERM;
    int error = resolve_descriptor(call, taken ? copy : caller_open_fd(call, fd), &arg->resolved);
    if (!error && (taken ? fcntl(copy, F_GETFL) & O_PATH : is_path_only(call, fd)))
        return -EBADF;
    if (!error && !taken)
        error = procfs_check_descriptor(call, fd, arg->resolved.path, arg->resolved.object);
    return error ? error : caller_impersonate(call, false);
}

static int kernel_error(const struct resolved_path *resolved, enum need need)
{
    if (need == NEED_NOTHING || resolved->status.st_uid == geteuid() ||
        credentials_include(CAP_FOWNER))
        return 0;
    return need == NEED_OWNERSHIP ? -EPERM : path_arg_access(resolved->object, W_OK);
}

static int authorize(const struct call *call, const struct path_arg *arg, enum need need)
{
    const struct resolved_path *resolved = &arg->resolved;
    struct request request = {.op = OP_WRITE};
    struct decision decision = path_arg_decide(call, arg, &request);
    if (decision.masked && mask_is_new(resolved))
        return 0;
    bool is_device = S_ISCHR(resolved->status.st_mode) && need == NEED_OWNERSHIP;
    if (decision.verdict != VERDICT_ALLOW || is_device) {
        int error = kernel_error(resolved, need);
        if (error || inherited_fds_is_terminal(resolved))
            return error;
    }
    if (is_device && decision.verdict == VERDICT_ALLOW)
        return call_refuse(call, EPERM,
                           &(struct refusal){"write", resolved->path,
                                             "a device may be used, but its permissions stay"});
    return call_enforce(call, &request, decision, arg->given[0] ? arg->given : NULL);
}

static int resolve(const struct call *call, uint64_t dirfd, uint64_t address, uint64_t flags,
                   struct path_arg *arg)
{
    if ((int)flags & ~AT_FLAGS)
        return -EINVAL;
    return flags == BY_DESCRIPTOR
               ? resolve_caller_fd(call, (int)dirfd, arg)
               : path_arg_resolve(call, (int)dirfd, address, path_arg_flags(flags), arg);
}

static int prepare(const struct call *call, uint64_t dirfd, uint64_t address, uint64_t flags,
                   enum need need, struct path_arg *arg)
{
    return resolve(call, dirfd, address, flags, arg) ?: authorize(call, arg, need);
}

/* Removing a directory's permissions would hide the protected files in it from an agent or git,
 * which then go on without their settings. A directory contains some if the policy forbids a
 * symlink at its path. */
static int check_stays_accessible(const struct call *call, const struct path_arg *arg, mode_t mode)
{
    const struct resolved_path *resolved = &arg->resolved;
    struct request request = {.op = OP_WRITE, .makes_symlink = true};
    if (!S_ISDIR(resolved->status.st_mode) ||
        !(resolved->status.st_mode & ~mode & (S_IRUSR | S_IXUSR)) ||
        !decision_is_enforced(path_arg_decide(call, arg, &request), call->sandbox->audit))
        return 0;
    return call_refuse(call, EPERM,
                       &(struct refusal){"write", resolved->path,
                                         "it holds protected files, so its owner must stay able "
                                         "to list and enter it"});
}

/* Setting an access ACL sets the mode too. The kernel requires the owner's entry to come first. */
static mode_t owner_mode_after(const char *name, const char *value, size_t size)
{
    struct posix_acl_xattr_entry owner;
    size_t start = sizeof(struct posix_acl_xattr_header);
    if (strcmp(name, "system.posix_acl_access") != 0 || size < start + sizeof owner)
        return S_IRWXU;
    memcpy(&owner, value + start, sizeof owner);
    return (mode_t)le16toh(owner.e_perm) << 6;
}

long metadata_chmod(struct call *call)
{
    scoped_path_arg struct path_arg arg = PATH_ARG_INIT;
    int error = resolve(call, call->args[0], call->args[1], call->args[3], &arg);
    if (error ? error == -ENOENT && config_lock_exists(call, (int)call->args[0], arg.given)
              : rewrite_is_same_mode(call, &arg, (mode_t)call->args[2]))
        return 0;
    if (!error && !config_lock_is_mode_probe(call, &arg, (mode_t)call->args[2]))
        error = authorize(call, &arg, NEED_OWNERSHIP);
    if (error || S_ISLNK(arg.resolved.status.st_mode))
        return error ? error : -EOPNOTSUPP;
    error = check_stays_accessible(call, &arg, (mode_t)call->args[2]);
    return error ? error
                 : change_make(call, &(struct change){CHANGE_CHMOD, &arg.resolved,
                                                      .mode = (mode_t)call->args[2]});
}

long metadata_chown(struct call *call)
{
    scoped_path_arg struct path_arg arg = PATH_ARG_INIT;
    uid_t user = (uid_t)call->args[2];
    gid_t group = (gid_t)call->args[3];
    enum need need = user == (uid_t)-1 && group == (gid_t)-1 ? NEED_NOTHING : NEED_OWNERSHIP;
    int error = prepare(call, call->args[0], call->args[1], call->args[4], need, &arg);
    return error ? error
                 : change_make(call, &(struct change){CHANGE_CHOWN, &arg.resolved, .user = user,
                                                      .group = group});
}

/* With no path, these calls mean the descriptor. */
static long set_times(const struct call *call, uint64_t dirfd, uint64_t address, int flags,
                      const struct timespec *times)
{
    bool by_descriptor = !address && (int)dirfd != AT_FDCWD;
    if (by_descriptor && flags)
        return -EINVAL;
    scoped_path_arg struct path_arg arg = PATH_ARG_INIT;
    int error = prepare(call, dirfd, address, by_descriptor ? BY_DESCRIPTOR : (unsigned)flags,
                        NEED_WRITING, &arg);
    return error ? error
                 : change_make(call, &(struct change){CHANGE_TIMES, &arg.resolved, .value = times});
}

long metadata_utimens(struct call *call)
{
    struct timespec times[2] = {{0, UTIME_NOW}, {0, UTIME_NOW}};
    int error = call->args[2] ? caller_read(call, call->args[2], times, sizeof times) : 0;
    if (error || (times[0].tv_nsec == UTIME_OMIT && times[1].tv_nsec == UTIME_OMIT))
        return error;
    return set_times(call, call->args[0], call->args[1], (int)call->args[3], times);
}

long metadata_utimes(struct call *call)
{
    if (!call->args[2])
        return set_times(call, call->args[0], call->args[1], 0, NULL);
    struct timeval given[2];
    struct timespec times[2];
    int error = caller_read(call, call->args[2], given, sizeof given);
    if (error)
        return error;
    for (int i = 0; i < 2; i++) {
        if (given[i].tv_usec < 0 || given[i].tv_usec >= 1000000)
            return -EINVAL;
        times[i] = (struct timespec){given[i].tv_sec, given[i].tv_usec * 1000};
    }
    return set_times(call, call->args[0], call->args[1], 0, times);
}

long metadata_utime(struct call *call)
{
    struct utimbuf given = {0};
    int error = call->args[1] ? caller_read(call, call->args[1], &given, sizeof given) : 0;
    struct timespec times[2] = {{given.actime, 0}, {given.modtime, 0}};
    return error ? error
                 : set_times(call, (uint64_t)AT_FDCWD, call->args[0], 0,
                             call->args[1] ? times : NULL);
}

/* The kernel would apply the supervisor's RLIMIT_FSIZE, not the caller's. */
static int exceed_file_size_limit(const struct call *call)
{
    caller_end_impersonation(call);
    pid_t process = proc_thread_group(call->tid);
    if (caller_is_waiting(call))
        tgkill(process, call->tid, SIGXFSZ);
    return -EFBIG;
}

long metadata_truncate(struct call *call)
{
    off_t length = (off_t)call->args[1];
    if (length < 0)
        return -EINVAL;
    scoped_path_arg struct path_arg arg = PATH_ARG_INIT;
    int error = prepare(call, (uint64_t)AT_FDCWD, call->args[0], 0, NEED_WRITING, &arg);
    if (error)
        return error;
    const struct stat *status = &arg.resolved.status;
    if (S_ISREG(status->st_mode) && length > status->st_size &&
        (uint64_t)length > proc_soft_limit(call->tid, "Max file size"))
        return path_arg_access(arg.resolved.object, W_OK) ?: exceed_file_size_limit(call);
    call_begin_blocking(call); /* it waits for a lease on the file to be given up */
    long result =
        change_make(call, &(struct change){CHANGE_TRUNCATE, &arg.resolved, .size = (size_t)length});
    call_end_blocking(call);
    return result;
}

/* How a call names its file: the arguments of prepare. */
struct file_arguments {
    uint64_t dirfd, path, flags;
};

/* For setxattr, removexattr, and their l and f forms. */
static struct file_arguments classic_xattr_file(const struct call *call)
{
    if (call->nr == __NR_fsetxattr || call->nr == __NR_fremovexattr)
        return (struct file_arguments){call->args[0], 0, BY_DESCRIPTOR};
    bool on_link = call->nr == __NR_lsetxattr || call->nr == __NR_lremovexattr;
    return (struct file_arguments){(uint64_t)AT_FDCWD, call->args[0],
                                   on_link ? AT_SYMLINK_NOFOLLOW : 0};
}

/* For the *xattrat calls and file_setattr. With AT_EMPTY_PATH, a null or empty path means the
 * descriptor, which may not be an O_PATH one. */
static struct file_arguments at_file(const struct call *call, unsigned flags)
{
    char first = '\0';
    bool is_empty =
        flags & AT_EMPTY_PATH && !(flags & ~AT_FLAGS) &&
        (!call->args[1] || (caller_read(call, call->args[1], &first, 1) == 0 && !first));
    if (is_empty && (int)call->args[0] >= 0)
        return (struct file_arguments){call->args[0], 0, BY_DESCRIPTOR};
    return (struct file_arguments){call->args[0], call->args[1], flags};
}

/* Whether the kernel has one of those calls. With these arguments each fails with EINVAL. */
static bool kernel_has(const struct call *call)
{
    return syscall(call->nr, -1L, 0L, -1L, 0L, -1L, 0L) == 0 || errno != ENOSYS;
}

/* Reads a struct that later kernels may extend, as copy_struct_from_user does. */
static int read_extensible(const struct call *call, uint64_t address, uint64_t size, void *known,
                           size_t known_size)
{
    char copy[4096];
    if (size < known_size || size > sizeof copy)
        return size < known_size ? -EINVAL : -E2BIG;
    int error = caller_read(call, address, copy, size);
    if (error)
        return error;
    for (size_t i = known_size; i < size; i++)
        if (copy[i])
            return -E2BIG;
    memcpy(known, copy, known_size);
    return 0;
}

static int prepare_attribute(const struct call *call, struct file_arguments file,
                             uint64_t name_address, char *name, struct path_arg *arg)
{
    int error = caller_read_string(call, name_address, name, XATTR_NAME_MAX + 1);
    if (error || !name[0])
        return !error || error == -ENAMETOOLONG ? -ERANGE : error;
    enum need need = strncmp(name, "user.", 5) == 0 ? NEED_WRITING : NEED_OWNERSHIP;
    return prepare(call, file.dirfd, file.path, file.flags, need, arg);
}

static long set_attribute(const struct call *call, struct file_arguments file,
                          uint64_t name_address, uint64_t value_address, size_t size, int flags)
{
    if (flags & ~(XATTR_CREATE | XATTR_REPLACE))
        return -EINVAL;
    if (size > XATTR_SIZE_MAX)
        return -E2BIG;
    scoped_free char *value = malloc(size + 1);
    char name[XATTR_NAME_MAX + 1];
    scoped_path_arg struct path_arg arg = PATH_ARG_INIT;
    int error = value ? caller_read(call, value_address, value, size) : -ENOMEM;
    if (error || (error = prepare_attribute(call, file, name_address, name, &arg)))
        return error;
    error = check_stays_accessible(call, &arg, owner_mode_after(name, value, size));
    if (error)
        return error;
    return change_make(call, &(struct change){CHANGE_SET_XATTR, &arg.resolved, .flags = flags,
                                              .text = name, .value = value, .size = size});
}

static long remove_attribute(const struct call *call, struct file_arguments file,
                             uint64_t name_address)
{
    char name[XATTR_NAME_MAX + 1];
    scoped_path_arg struct path_arg arg = PATH_ARG_INIT;
    int error = prepare_attribute(call, file, name_address, name, &arg);
    return error ? error
                 : change_make(call,
                               &(struct change){CHANGE_REMOVE_XATTR, &arg.resolved, .text = name});
}

long metadata_set_attribute(struct call *call)
{
    return set_attribute(call, classic_xattr_file(call), call->args[1], call->args[2],
                         call->args[3], (int)call->args[4]);
}

long metadata_remove_attribute(struct call *call)
{
    return remove_attribute(call, classic_xattr_file(call), call->args[1]);
}

long metadata_setxattrat(struct call *call)
{
    struct {
        uint64_t value;
        uint32_t size, flags;
    } given; /* struct xattr_args */
    int error = kernel_has(call)
                    ? read_extensible(call, call->args[4], call->args[5], &given, sizeof given)
                    : -ENOSYS;
    return error ? error
                 : set_attribute(call, at_file(call, (unsigned)call->args[2]), call->args[3],
                                 given.value, given.size, (int)given.flags);
}

long metadata_removexattrat(struct call *call)
{
    if (!kernel_has(call))
        return -ENOSYS;
    return remove_attribute(call, at_file(call, (unsigned)call->args[2]), call->args[3]);
}

long metadata_file_setattr(struct call *call)
{
    uint64_t attributes[3]; /* struct file_attr */
    struct file_arguments file = at_file(call, (unsigned)call->args[4]);
    scoped_path_arg struct path_arg arg = PATH_ARG_INIT;
    int error = kernel_has(call) ? read_extensible(call, call->args[2], call->args[3], attributes,
                                                   sizeof attributes)
                                 : -ENOSYS;
    if (error || (error = prepare(call, file.dirfd, file.path, file.flags, NEED_OWNERSHIP, &arg)))
        return error;
    return change_make(call, &(struct change){CHANGE_SETATTR, &arg.resolved, .value = attributes,
                                              .size = sizeof attributes});
}

/* FS_IOC_SETFLAGS and FS_IOC_FSSETXATTR, which work through a descriptor opened for reading. */
long metadata_set_flags(struct call *call)
{
    unsigned request = (unsigned)call->args[1];
    struct fsxattr value = {0};
    size_t size = request == FS_IOC_FSSETXATTR ? sizeof value : sizeof(int);
    scoped_path_arg struct path_arg arg = PATH_ARG_INIT;
    int error = caller_read(call, call->args[2], &value, size);
    if (error || (error = prepare(call, call->args[0], 0, BY_DESCRIPTOR, NEED_OWNERSHIP, &arg)))
        return error;
    if (!S_ISREG(arg.resolved.status.st_mode) && !S_ISDIR(arg.resolved.status.st_mode))
        return -ENOTTY;
    return change_make(call, &(struct change){CHANGE_IOCTL, &arg.resolved, .flags = (int)request,
                                              .value = &value});
}
