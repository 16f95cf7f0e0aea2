/*
 * Runs a command as if on another machine, by way of a seccomp filter:
 * outer MACHINE[,MACHINE...] COMMAND [ARG...].
 */
#include "policy/base/scoped.h"

#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#define OUT_OF_THE_WAY 200
#define BIT(name) (UINT32_C(1) << CAP_##name)
#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)

static void fail(const char *what)
{
    fprintf(stderr, "outer: %s: %m\n", what);
    exit(2);
}

static int install(struct sock_filter *code, size_t length, unsigned flags)
{
    struct sock_fprog program = {(unsigned short)length, code};
    long result = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                          flags | SECCOMP_FILTER_FLAG_SPEC_ALLOW, &program);
    if (result < 0)
        fail("seccomp");
    return (int)result;
}

static void refuse(const unsigned *calls, size_t count, unsigned error)
{
    struct sock_filter code[256] = {LOAD(nr)};
    for (size_t i = 0; i < count; i++)
        code[1 + i] =
            (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, calls[i], count - i, 0);
    code[count + 1] = (struct sock_filter)RETURN(SECCOMP_RET_ALLOW);
    code[count + 2] = (struct sock_filter)RETURN(SECCOMP_RET_ERRNO | error);
    install(code, count + 3, 0);
}
#define REFUSE(error, ...) \
    refuse((const unsigned[]){__VA_ARGS__}, COUNT(((const unsigned[]){__VA_ARGS__})), error)

static void refuse_flags(unsigned call, unsigned argument, unsigned flags, unsigned error)
{
    struct sock_filter code[] = {
        LOAD(nr),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 3),
        LOAD(args[argument]),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, flags, 0, 1),
        RETURN(SECCOMP_RET_ERRNO | error),
        RETURN(SECCOMP_RET_ALLOW),
    };
    install(code, COUNT(code), 0);
}

/* Under no_new_privs, execve brings none back. */
static void keep_capabilities(uint32_t kept)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct now[2];
    if (syscall(SYS_capget, &header, now) < 0)
        fail("capget");
    struct __user_cap_data_struct left[2] = {{now->effective & kept, now->permitted & kept, 0}};
    if (syscall(SYS_capset, &header, left) < 0)
        fail("capset");
}

static void lack_landlock(void)
{
    REFUSE(ENOSYS, SYS_landlock_create_ruleset, SYS_landlock_add_rule, SYS_landlock_restrict_self);
}

/* A container's default capabilities, and what its default seccomp profile refuses with those. */
static void be_docker(void)
{
    keep_capabilities(BIT(AUDIT_WRITE) | BIT(CHOWN) | BIT(DAC_OVERRIDE) | BIT(FOWNER) |
                      BIT(FSETID) | BIT(KILL) | BIT(MKNOD) | BIT(NET_BIND_SERVICE) | BIT(NET_RAW) |
                      BIT(SETFCAP) | BIT(SETGID) | BIT(SETPCAP) | BIT(SETUID) | BIT(SYS_CHROOT));
    REFUSE(EPERM, SYS_acct, SYS_add_key, SYS_bpf, SYS_clock_settime, SYS_delete_module,
           SYS_fanotify_init, SYS_finit_module, SYS_fsconfig, SYS_fsmount, SYS_fsopen, SYS_fspick,
           SYS_get_mempolicy, SYS_init_module, SYS_io_uring_enter, SYS_io_uring_register,
           SYS_io_uring_setup, SYS_kcmp, SYS_kexec_file_load, SYS_kexec_load, SYS_keyctl, SYS_mbind,
           SYS_migrate_pages, SYS_mount, SYS_mount_setattr, SYS_move_mount, SYS_move_pages,
           SYS_open_by_handle_at, SYS_open_tree, SYS_perf_event_open, SYS_pidfd_getfd,
           SYS_pivot_root, SYS_process_madvise, SYS_quotactl, SYS_quotactl_fd, SYS_reboot,
           SYS_request_key, SYS_set_mempolicy, SYS_setdomainname, SYS_sethostname, SYS_setns,
           SYS_settimeofday, SYS_swapoff, SYS_swapon, SYS_syslog, SYS_umount2, SYS_unshare,
           SYS_userfaultfd, SYS_vhangup);
    REFUSE(ENOSYS, SYS_clone3);
    refuse_flags(SYS_clone, 0,
                 CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER |
                     CLONE_NEWPID | CLONE_NEWNET,
                 EPERM);
}

/* The listener is never used, but while it is open no other can be had. */
static void have_listener(void)
{
    struct sock_filter allow = RETURN(SECCOMP_RET_ALLOW);
    int listener = install(&allow, 1, SECCOMP_FILTER_FLAG_NEW_LISTENER);
    if (dup2(listener, OUT_OF_THE_WAY) < 0)
        fail("dup2");
}

static void be_before_5_19(void)
{
    refuse_flags(SYS_seccomp, 1, SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, EINVAL);
}

static void hide_memory(void)
{
    REFUSE(EPERM, SYS_process_vm_readv, SYS_process_vm_writev, SYS_ptrace);
}

static void imitate(const char *name)
{
    static const struct {
        const char *name;
        void (*become)(void);
    } machines[] = {
        {"no-landlock", lack_landlock}, {"docker", be_docker},      {"listener", have_listener},
        {"old-kernel", be_before_5_19}, {"no-ptrace", hide_memory},
    };
    for (size_t i = 0; i < COUNT(machines); i++)
        if (strcmp(name, machines[i].name) == 0) {
            machines[i].become();
            return;
        }
    errno = EINVAL;
    fail(name);
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        fprintf(stderr, "usage: outer MACHINE[,MACHINE...] COMMAND [ARG...]\n");
        return 2;
    }
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        fail("prctl");
    for (char *rest = argv[1]; rest;)
        imitate(strsep(&rest, ","));
    execvp(argv[2], argv + 2);
    fail(argv[2]);
}
