/* Probes for the kernel facilities that the backstop uses, and says what follows from each. */
#include "interpose/backstop/machine.h"

#include "interpose/backstop/filter/filter.h"
#include "interpose/sandbox.h"
#include "interpose/supervisor/credentials.h"
#include "interpose/supervisor/net/kernel.h"
#include "policy/base/scoped.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/landlock.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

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

const char *machine_hides_callers(void)
{
    char own[16], expected[16];
    ssize_t length = readlink("/proc/self", own, sizeof own);
    if (length <= 0 || length != snprintf(expected, sizeof expected, "%d", getpid()) ||
        memcmp(own, expected, (size_t)length) != 0)
        return "/proc is missing or belongs to another pid namespace; mount it";
    int scope = yama_scope();
    if (scope >= 3 || (scope == 2 && !credentials_include(CAP_SYS_PTRACE)))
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

/* A filter cannot be taken off, so a child tries it. */
static int listener_error(void)
{
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
        int listener = filter_install(0);
        syscall(SYS_exit_group, listener < 0 ? -listener : 0);
    }
    int status;
    if (child < 0 || waitpid(child, &status, 0) < 0)
        return errno;
    return WIFEXITED(status) ? WEXITSTATUS(status) : EINVAL;
}

size_t sandbox_facilities(struct facility *facilities, size_t room)
{
    int abi = machine_landlock(), error = listener_error();
    const char *hidden = machine_hides_callers();
    char landlock[100];
    snprintf(landlock, sizeof landlock, "ABI %d: the kernel holds the floor, so gates can open",
             abi);
    const struct {
        const char *name;
        bool present, required;
        const char *with, *without;
    } probes[] = {
        {"seccomp user notification", !error, true, "the supervisor holds what skips the hooks",
         machine_explain_listener(error)},
        {"reading a caller", !hidden, true, "the supervisor can see a call's arguments", hidden},
        {"Landlock", abi > 0, false, landlock,
         "every gate is closed, which is slower, and debuggers are refused"},
        {"Landlock signal scope", abi >= LANDLOCK_WITH_SCOPES, false,
         "the kernel keeps signals inside the sandbox",
         "the supervisor sends signals between processes, and shows as their sender"},
        {"pidfd_getfd", machine_takes_fds(), false, "the supervisor acts on a caller's descriptors",
         "the supervisor makes sockets and watches itself, and keeps copies"},
        {"sock_diag", kernel_lists_sockets(), false, "the supervisor can tell whose a server is",
         "the proxy cannot be used, and the sandbox's own servers need rules; load the modules "
         "tcp_diag and unix_diag"},
    };
    size_t count = COUNT(probes) < room ? COUNT(probes) : room;
    for (size_t i = 0; i < count; i++) {
        facilities[i] =
            (struct facility){probes[i].name, probes[i].present, probes[i].required, ""};
        snprintf(facilities[i].detail, sizeof facilities[i].detail, "%s",
                 probes[i].present ? probes[i].with : probes[i].without);
    }
    return count;
}
