/* Lists the kernel's facilities for `cordon doctor`, with what follows from each. */
#include "interpose/backstop/filter/filter.h"
#include "interpose/backstop/machine.h"
#include "interpose/limits/cgroup.h"
#include "interpose/sandbox.h"
#include "interpose/supervisor/credentials.h"
#include "interpose/supervisor/net/kernel.h"
#include "policy/base/scoped.h"

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

/* A filter cannot be removed, so a child tries it. */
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
    const char *unsupported = machine_why_unsupported(credentials_include(CAP_SYS_PTRACE));
    char landlock[100];
    snprintf(landlock, sizeof landlock, "ABI %d: the kernel enforces the floor, so gates can open",
             abi);
    const struct {
        const char *name;
        bool present, required;
        const char *with, *without;
    } probes[] = {
        {"seccomp user notification", !error, true,
         "the supervisor checks calls that skip the hooks", machine_explain_listener(error)},
        {"reading a caller", !unsupported, true, "the supervisor can see a call's arguments",
         unsupported},
        {"Landlock", abi > 0, false, landlock,
         "every gate is closed, which is slower, and debuggers are refused"},
        {"Landlock signal scope", abi >= LANDLOCK_WITH_SCOPES, false,
         "the kernel keeps signals inside the sandbox",
         "the supervisor sends signals between processes, and shows as their sender"},
        {"pidfd_getfd", machine_takes_fds(), false, "the supervisor acts on a caller's descriptors",
         "the supervisor makes sockets and watches itself, and keeps copies"},
        {"sock_diag", kernel_lists_sockets(), false, "the supervisor can find a server's owner",
         "the proxy cannot be used, and the sandbox's own servers need rules; load the modules "
         "tcp_diag and unix_diag"},
        {"delegated cgroup", cgroup_is_delegated(), false,
         "the kernel enforces the limits on memory and processes",
         "a watchdog enforces the limits on memory and processes, and can overshoot"},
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
