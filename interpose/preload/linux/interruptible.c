/*
 * Distinguishes the system calls that a signal interrupts anywhere from those that it interrupts
 * only because they wait for the supervisor.
 *
 * poll, nanosleep, sigsuspend and the like are not here: SA_RESTART never restarts them.
 */
#include "interpose/backstop/filter/numbers.h"
#include "interpose/preload/linux/gate.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <netinet/in.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/wait.h>

/* Where the program's own filter may forbid a closer look, the likelier answer is given. */

static bool open_waits(long dirfd, long path, long flags)
{
    struct stat status = {0};
    if (flags & (O_NONBLOCK | O_PATH | O_DIRECTORY) || (flags & O_ACCMODE) == O_RDWR ||
        platform_has_own_filter() || SYSTEM_CALL(SYS_newfstatat, dirfd, path, (long)&status) < 0 ||
        !S_ISFIFO(status.st_mode))
        return false;
    /* A pipe with no name, reached through /dev/fd, opens at once. */
    struct statfs system = {0};
    long fd = SYSTEM_CALL(SYS_openat, dirfd, path, O_PATH | O_CLOEXEC);
    if (fd >= 0) {
        SYSTEM_CALL(SYS_fstatfs, fd, (long)&system);
        SYSTEM_CALL(SYS_close, fd);
    }
    return system.f_type != PIPEFS_MAGIC;
}

static bool descriptor_waits(long fd)
{
    if (platform_has_own_filter())
        return true;
    long flags = SYSTEM_CALL(SYS_fcntl, fd, F_GETFL);
    return flags >= 0 && !(flags & O_NONBLOCK);
}

/* A signal can also land just before a call, and a file on disk must not give EINTR for that. */
static bool transfer_waits(long fd)
{
    struct stat status = {0};
    if (!platform_has_own_filter() && SYSTEM_CALL(SYS_fstat, fd, (long)&status) == 0 &&
        (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)))
        return false;
    return descriptor_waits(fd);
}

static bool sending_waits(long fd, long flags)
{
    int protocol = 0;
    socklen_t size = sizeof protocol;
    if (!platform_has_own_filter())
        SYSTEM_CALL(SYS_getsockopt, fd, SOL_SOCKET, SO_PROTOCOL, (long)&protocol, (long)&size);
    return protocol != IPPROTO_UDP && !(flags & MSG_DONTWAIT) && descriptor_waits(fd);
}

static bool futex_waits(long operation)
{
    int command = (int)operation & FUTEX_CMD_MASK;
    return command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET;
}

bool syscall_is_interruptible(const struct system_call *call)
{
    const long *args = call->args;
    switch (call->number) {
#ifdef SYS_open
    case SYS_open:
        return open_waits(AT_FDCWD, args[0], args[1]);
    case SYS_creat:
        return open_waits(AT_FDCWD, args[0], O_WRONLY);
#endif
    case SYS_openat:
        return open_waits(args[0], args[1], args[2]);
    case __NR_openat2:
        /* The flags are read only for a FIFO: their address may be wild in a call not yet made. */
        return args[2] && open_waits(args[0], args[1], O_RDONLY) &&
               open_waits(args[0], args[1], (long)((const struct open_how *)args[2])->flags);
    case SYS_read:
    case SYS_readv:
    case SYS_preadv2:
    case SYS_write:
    case SYS_writev:
    case SYS_pwritev2:
        return transfer_waits(args[0]);
    case SYS_accept:
    case SYS_accept4:
        return descriptor_waits(args[0]);
    case SYS_recvmsg:
        return !(args[2] & MSG_DONTWAIT) && descriptor_waits(args[0]);
    case SYS_recvfrom:
    case SYS_recvmmsg:
        return !(args[3] & MSG_DONTWAIT) && descriptor_waits(args[0]);
    case SYS_connect:
        return sending_waits(args[0], 0);
    case SYS_sendmsg:
        return sending_waits(args[0], args[2]);
    case SYS_sendto:
    case SYS_sendmmsg:
        return sending_waits(args[0], args[3]);
    case SYS_sendfile:
        return transfer_waits(args[0]) || transfer_waits(args[1]);
    case SYS_ioctl:
        /* Messages to the supervisor have no descriptor. */
        return (int)args[0] >= 0 && transfer_waits(args[0]);
    case SYS_fcntl:
        return (int)args[1] == F_SETLKW || (int)args[1] == F_OFD_SETLKW;
    case SYS_futex:
        return futex_waits(args[1]);
    case SYS_flock:
        return !(args[1] & (LOCK_NB | LOCK_UN));
    case SYS_wait4:
        return !(args[2] & WNOHANG);
    case SYS_waitid:
        return !(args[3] & WNOHANG);
#ifdef SYS_futex_waitv
    case SYS_futex_waitv:
#endif
    case __NR_futex_wait:
    case SYS_splice:
    case SYS_tee:
    case SYS_vmsplice:
    case SYS_mq_timedsend:
    case SYS_mq_timedreceive:
        return true;
    default:
        return false;
    }
}
