/* Makes one system call that is not about a file, and prints "ok" or the error's name:
 * attempt WHAT [PID]. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <unistd.h>

static long listen_to_self(void)
{
    struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
                   &(struct sock_fprog){1, &allow});
}

/* Waits for its parent to die, and then tries to take the supervisor's place. */
static long outlive(const char *secret)
{
    pid_t parent = getppid();
    prctl(PR_SET_PDEATHSIG, 0);
    printf("%d %d\n", getpid(), parent);
    fflush(stdout);
    while (getppid() == parent)
        usleep(1000);
    usleep(100000);
    printf("%s\n", listen_to_self() < 0 ? strerrorname_np(errno) : "ok");
    return open(secret, O_RDONLY);
}

static long old_abi(void)
{
    long result = -ENOSYS;
#ifdef __x86_64__
    __asm__ volatile("int $0x80" : "=a"(result) : "a"(20L /* getpid */) : "memory");
#endif
    errno = (int)-result;
    return result;
}

/* Reaching an address that is not mapped shows that the permission check was passed. */
static long peek(pid_t pid)
{
    char byte;
    long result = process_vm_readv(pid, &(struct iovec){&byte, 1}, 1, &(struct iovec){0, 1}, 1, 0);
    return result < 0 && errno == EFAULT ? 0 : result;
}

/* A missing or mistyped pid must not become 0 or -1, which name many processes. */
static pid_t parse_pid(const char *text)
{
    char *end;
    long pid = strtol(text, &end, 10);
    if (*end || pid < 1 || pid > INT_MAX) {
        fprintf(stderr, "attempt: '%s' is not a pid\n", text);
        exit(2);
    }
    return (pid_t)pid;
}

static long attempt(const char *what, const char *argument)
{
#define PID parse_pid(argument)
    char zeros[128] = {0};
#define ATTEMPT(name, action)    \
    if (strcmp(what, name) == 0) \
    return action
    ATTEMPT("kill", kill(PID, SIGTERM));
    ATTEMPT("kill-direct", syscall(SYS_kill, PID, SIGTERM));
    ATTEMPT("tgkill", syscall(SYS_tgkill, PID, PID, SIGTERM));
    ATTEMPT("sigqueue", sigqueue(PID, SIGTERM, (union sigval){0}));
    ATTEMPT("pidfd",
            syscall(SYS_pidfd_send_signal, syscall(SYS_pidfd_open, PID, 0), SIGTERM, 0, 0));
    ATTEMPT("trace", ptrace(PTRACE_SEIZE, PID, 0, 0));
    ATTEMPT("peek", peek(PID));
    ATTEMPT("limit", prlimit(PID, RLIMIT_CORE, &(struct rlimit){0, 0}, NULL));
    ATTEMPT("nice", setpriority(PRIO_PROCESS, (id_t)PID, 19));
    ATTEMPT("namespace", unshare(CLONE_NEWUSER));
    ATTEMPT("chroot", chroot("/"));
    ATTEMPT("keyring", syscall(SYS_keyctl, 0, -1, 1));
    ATTEMPT("device", mknod("device", S_IFCHR | 0600, makedev(1, 3)));
    ATTEMPT("type", ioctl(STDIN_FILENO, TIOCSTI, "x"));
    ATTEMPT("type-high-bits", syscall(SYS_ioctl, STDIN_FILENO, TIOCSTI | 1UL << 32, "x"));
    ATTEMPT("io_uring", syscall(SYS_io_uring_setup, 1, zeros));
    ATTEMPT("clone3", syscall(SYS_clone3, zeros, 0));
    ATTEMPT("landlock", syscall(SYS_landlock_create_ruleset, NULL, 0, 1));
    ATTEMPT("listener", listen_to_self());
    ATTEMPT("old-abi", old_abi());
    ATTEMPT("outlive", outlive(argument));
    ATTEMPT("undumpable", prctl(PR_SET_DUMPABLE, 0) < 0 ? -1 : creat(argument, 0600));
    errno = EDOM;
    return -1;
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    long result = attempt(argv[1], argc > 2 ? argv[2] : "");
    puts(result < 0 ? strerrorname_np(errno) : "ok");
    return result < 0;
}
