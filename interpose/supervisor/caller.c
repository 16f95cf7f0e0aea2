/* Copies a caller's memory and descriptors. */
#include "interpose/supervisor/caller.h"

#include "interpose/supervisor/credentials.h"
#include "interpose/supervisor/supervisor.h"
#include "interpose/system/proc.h"
#include "policy/base/scoped.h"

#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#define SMALLEST_PAGE 4096
#define PIDFD_OF_THREAD O_EXCL

/* Calls come in runs from one thread, and a pidfd is slow to make. */
static _Thread_local struct {
    pid_t tid;
    int pidfd;
    bool names_thread; /* and not just its process, whose descriptors it need not share */
} last = {0, -1, false};

bool caller_is_waiting(const struct call *call)
{
    return ioctl(call->supervisor->listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &call->id) == 0;
}

static int transfer(__typeof__(process_vm_readv) *copy, const struct call *call, uint64_t address,
                    void *buffer, size_t size)
{
    struct iovec local = {buffer, size}, remote = {(void *)(uintptr_t)address, size};
    ssize_t done = or_errno(copy(call->tid, &local, 1, &remote, 1, 0));
    return done == (ssize_t)size ? 0 : done < 0 ? (int)done : -EFAULT;
}

int caller_read(const struct call *call, uint64_t address, void *buffer, size_t size)
{
    int error = transfer(process_vm_readv, call, address, buffer, size);
    return error || caller_is_waiting(call) ? error : -ESRCH;
}

int caller_read_string(const struct call *call, uint64_t address, char *buffer, size_t size)
{
    for (size_t done = 0; done < size;) {
        /* The page after the string's end may not be mapped. */
        size_t part = SMALLEST_PAGE - (address + done) % SMALLEST_PAGE;
        size_t wanted = done || size < 256 ? size - done : 256;
        part = part < wanted ? part : wanted;
        int error = caller_read(call, address + done, buffer + done, part);
        if (error || memchr(buffer + done, '\0', part))
            return error;
        done += part;
    }
    buffer[size - 1] = '\0';
    return -ENAMETOOLONG;
}

int caller_write(const struct call *call, uint64_t address, const void *buffer, size_t size)
{
    if (!caller_is_waiting(call))
        return -ESRCH;
    return transfer(process_vm_writev, call, address, (void *)buffer, size);
}

void caller_forget(void)
{
    scoped_close(&last.pidfd);
    last.pidfd = -1;
    last.tid = 0;
}

static int open_pidfd(pid_t tid)
{
    long pidfd = syscall(SYS_pidfd_open, tid, PIDFD_OF_THREAD);
    if (pidfd < 0) /* before Linux 6.9 a pidfd names a whole process, by its first thread */
        pidfd = syscall(SYS_pidfd_open, tid, 0);
    last.names_thread = pidfd >= 0;
    if (pidfd < 0)
        pidfd = syscall(SYS_pidfd_open, proc_thread_group(tid), 0);
    return (int)or_errno(pidfd);
}

int caller_take_fd(const struct call *call, int fd)
{
    if (!supervisor_has(call, SWITCH_TAKES_FDS))
        return -EPERM;
    if (last.tid == call->tid) {
        int copy = (int)syscall(SYS_pidfd_getfd, last.pidfd, fd, 0);
        if (copy >= 0)
            return copy;
    }
    caller_forget();
    last.pidfd = open_pidfd(call->tid);
    if (last.pidfd < 0 || !caller_is_waiting(call))
        return -ESRCH;
    last.tid = call->tid;
    return (int)or_errno(syscall(SYS_pidfd_getfd, last.pidfd, fd, 0));
}

int caller_open_fd(const struct call *call, int fd)
{
    char path[48];
    if (fd == AT_FDCWD)
        snprintf(path, sizeof path, "/proc/%d/cwd", call->tid);
    else
        snprintf(path, sizeof path, "/proc/%d/fd/%d", call->tid, fd);
    /* After setuid a process's own ids no longer open its entry in /proc. */
    bool suspended = credentials_suspend();
    scoped_fd int opened = (int)or_errno(open(path, O_PATH | O_CLOEXEC));
    credentials_resume(call, suspended);
    if (opened < 0)
        return opened == -ENOENT ? -EBADF : opened;
    return caller_is_waiting(call) ? scoped_take(&opened) : -ESRCH;
}

/* A copy costs 4 microseconds less than an open in /proc, a tenth of a mediated open. */
int caller_open_directory(const struct call *call, int fd)
{
    scoped_fd int copy = fd == AT_FDCWD ? -1 : caller_take_fd(call, fd);
    return copy >= 0 && last.names_thread ? scoped_take(&copy) : caller_open_fd(call, fd);
}

int caller_stat_fd(const struct call *call, int fd, struct stat *status)
{
    scoped_fd int opened = fd < 0 ? -EBADF : caller_open_fd(call, fd);
    return opened < 0 ? opened : (int)or_errno(fstat(opened, status));
}

static int add_fd(const struct call *call, int fd, bool close_on_exec, uint32_t flags)
{
    struct seccomp_notif_addfd request = {
        .id = call->id,
        .flags = flags,
        .srcfd = (uint32_t)fd,
        .newfd_flags = close_on_exec ? O_CLOEXEC : 0,
    };
    return (int)or_errno(ioctl(call->supervisor->listener, SECCOMP_IOCTL_NOTIF_ADDFD, &request));
}

long call_return_fd(const struct call *call, int fd, bool close_on_exec)
{
    int result = add_fd(call, fd, close_on_exec, SECCOMP_ADDFD_FLAG_SEND);
    return result < 0 ? result : CALL_ANSWERED;
}

int call_add_fd(const struct call *call, int fd, bool close_on_exec)
{
    return add_fd(call, fd, close_on_exec, 0);
}
