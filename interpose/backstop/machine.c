/* Probes for the kernel facilities that the backstop uses. */
#include "interpose/backstop/machine.h"

#include "policy/base/scoped.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>

int machine_landlock(void)
{
    long abi = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    return abi >= 2 ? (int)abi : 0;
}

bool machine_takes_fds(void)
{
    return syscall(SYS_pidfd_getfd, -1, -1, 0) < 0 && errno == EBADF;
}

static int yama_scope(void)
{
    scoped_fd int fd = open("/proc/sys/kernel/yama/ptrace_scope", O_RDONLY | O_CLOEXEC);
    char digit;
    return fd >= 0 && read(fd, &digit, 1) == 1 ? digit - '0' : 0;
}

const char *machine_why_unsupported(bool has_cap_sys_ptrace)
{
    char own[16], expected[16];
    ssize_t length = readlink("/proc/self", own, sizeof own);
    if (length <= 0 || length != snprintf(expected, sizeof expected, "%d", getpid()) ||
        memcmp(own, expected, (size_t)length) != 0)
        return "/proc is missing or belongs to another pid namespace; mount it";
    int scope = yama_scope();
    if (scope >= 3 || (scope == 2 && !has_cap_sys_ptrace))
        return "kernel.yama.ptrace_scope keeps Cordon from reading a call's arguments; set it to 1";
    if (process_vm_readv(getpid(), NULL, 0, NULL, 0, 0) < 0)
        return "process_vm_readv is refused here; allow it in the outer sandbox";
    if (syscall(SYS_openat2, -1, "", NULL, 0) < 0 && errno != EINVAL)
        return "openat2 is missing or refused here; it needs Linux 5.6";
    return NULL;
}

const char *machine_explain_listener(int error)
{
    if (error == EBUSY)
        return "another seccomp listener is installed already, by an outer sandbox or by WSL2's "
               "mirrored networking; run outside it, or set networkingMode=NAT";
    return "this kernel has no usable seccomp user notification; it needs Linux 5.19";
}
