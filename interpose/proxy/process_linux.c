/* Starts the proxy's process, and confines it. */
#include "interpose/proxy/proxy.h"

#include "interpose/proxy/exchange.h"
#include "interpose/wire/frame.h"
#include "policy/base/scoped.h"

#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#if defined(__x86_64__)
#define NATIVE_ARCH AUDIT_ARCH_X86_64
#else
#define NATIVE_ARCH AUDIT_ARCH_AARCH64
#endif

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)
#define IF_EQUAL(value, length) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, length)
#define ALLOW(call) IF_EQUAL(SYS_##call, 1), RETURN(SECCOMP_RET_ALLOW)
#define REFUSED (SECCOMP_RET_ERRNO | EPERM)
#define BY_FLAG(call, argument, flag, if_set, if_clear) \
    IF_EQUAL(SYS_##call, 4), LOAD(args[argument]),      \
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, flag, 0, 1), RETURN(if_set), RETURN(if_clear)

/* Memory, threads, and the descriptors that it has. Nothing here opens a file or a connection, or
 * reaches another process; MSG_FASTOPEN would connect a socket anew. */
static const struct sock_filter filter[] = {
    LOAD(arch), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, NATIVE_ARCH, 1, 0),
    RETURN(SECCOMP_RET_KILL_PROCESS), LOAD(nr), ALLOW(recvfrom),
    BY_FLAG(sendto, 3, MSG_FASTOPEN, REFUSED, SECCOMP_RET_ALLOW),
    BY_FLAG(sendmsg, 2, MSG_FASTOPEN, REFUSED, SECCOMP_RET_ALLOW),
    BY_FLAG(clone, 0, CLONE_THREAD, SECCOMP_RET_ALLOW, REFUSED),
#ifdef SYS_poll
    ALLOW(poll),
#endif
    // clang-format off
    ALLOW(ppoll), ALLOW(read), ALLOW(write), ALLOW(recvmsg), ALLOW(shutdown), ALLOW(close),
    ALLOW(brk), ALLOW(mmap), ALLOW(mremap), ALLOW(mprotect), ALLOW(munmap), ALLOW(madvise),
    ALLOW(futex), ALLOW(set_robust_list), ALLOW(rseq), ALLOW(gettid), ALLOW(getpid),
    ALLOW(sched_getaffinity),
    ALLOW(sched_yield), ALLOW(rt_sigaction), ALLOW(rt_sigprocmask), ALLOW(sigaltstack),
    ALLOW(clock_gettime), ALLOW(getrandom), ALLOW(restart_syscall), ALLOW(exit), ALLOW(exit_group),
    // clang-format on
    RETURN(SECCOMP_RET_ERRNO | ENOSYS), /* on which libc falls back from clone3 */
};

int proxy_confine(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    prctl(PR_SET_NAME, PROXY_PROGRAM_NAME);
    struct sock_fprog program = {COUNT(filter), (struct sock_filter *)filter};
    bool confined = prctl(PR_SET_DUMPABLE, 0) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
                    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
    return confined ? 0 : -errno;
}

int proxy_main(void)
{
    if (proxy_confine() < 0)
        return 1;
    proxy_serve(STDIN_FILENO, &exchange_plain);
    _exit(0);
}

/* A fresh program, with no environment, holds nothing of Cordon's that could be stolen from it. */
int proxy_start_program(const char *path, int extra)
{
    int ends[2];
    int error = frame_socket_pair(ends);
    if (error)
        return error;
    scoped_fd int ours = ends[0], theirs = ends[1];
    static char name[] = PROXY_PROGRAM_NAME;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, theirs, STDIN_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, extra < 0 ? STDERR_FILENO : extra, STDOUT_FILENO);
    error =
        -posix_spawn(&(pid_t){0}, path, &actions, NULL, (char *[]){name, NULL}, (char *[]){NULL});
    posix_spawn_file_actions_destroy(&actions);
    return error ? error : scoped_take(&ours);
}

int proxy_start_process(void)
{
    return proxy_start_program("/proc/self/exe", -1);
}
