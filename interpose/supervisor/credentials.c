/*
 * Makes a worker act with its caller's credentials, so that the supervisor is no confused deputy.
 * Ids and capabilities are changed by direct system calls, which unlike libc's affect one thread
 * only.
 */
#include "interpose/supervisor/credentials.h"

#include "interpose/system/proc.h"
#include "policy/base/scoped.h"

#include <linux/capability.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/syscall.h>

#define BIT(capability) (UINT64_C(1) << (capability))
#define FOR_PROGRAM                                                                        \
    (BIT(CAP_CHOWN) | BIT(CAP_DAC_OVERRIDE) | BIT(CAP_DAC_READ_SEARCH) | BIT(CAP_FOWNER) | \
     BIT(CAP_FSETID) | BIT(CAP_SETUID) | BIT(CAP_SETGID) | BIT(CAP_NET_BIND_SERVICE))
/* To read, and in the end to kill, a process that has changed its ids. */
#define FOR_SUPERVISOR (FOR_PROGRAM | BIT(CAP_SYS_PTRACE) | BIT(CAP_KILL))
#define MAX_GROUPS 1024

struct capabilities {
    uint64_t effective, permitted, inheritable;
};

struct identity {
    uid_t user, file_user;
    gid_t group, file_group;
    size_t group_count;
    gid_t *groups;
    uint64_t effective;
};

static struct capabilities own_capabilities;
static struct identity own_identity;
static atomic_bool may_differ;

/* Where unshare is refused, workers have one umask between them, and take turns with it. */
static pthread_mutex_t shared_umask = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local mode_t umask_before;
static _Thread_local bool has_own_umask, has_callers_umask, impersonating;
static _Thread_local struct {
    pid_t tid;
    int fd;
} last_status = {0, -1};

static struct capabilities get_capabilities(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct data[2] = {0};
    syscall(SYS_capget, &header, data);
    return (struct capabilities){
        data[0].effective | (uint64_t)data[1].effective << 32,
        data[0].permitted | (uint64_t)data[1].permitted << 32,
        data[0].inheritable | (uint64_t)data[1].inheritable << 32,
    };
}

static int set_capabilities(struct capabilities set)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct data[2];
    for (int i = 0; i < 2; i++)
        data[i] = (struct __user_cap_data_struct){(uint32_t)(set.effective >> 32 * i),
                                                  (uint32_t)(set.permitted >> 32 * i),
                                                  (uint32_t)(set.inheritable >> 32 * i)};
    return (int)or_errno(syscall(SYS_capset, &header, data));
}

/* Under no_new_privs, execve cannot bring back what this drops. */
static int keep_only(uint64_t kept)
{
    struct capabilities set = get_capabilities();
    if (!((set.permitted | set.inheritable) & ~kept))
        return 0;
    return set_capabilities(
        (struct capabilities){set.effective & kept, set.permitted & kept, set.inheritable & kept});
}

bool credentials_include(int capability)
{
    return get_capabilities().effective & BIT(capability);
}

int credentials_limit_supervisor(void)
{
    static gid_t groups[MAX_GROUPS];
    int error = keep_only(FOR_SUPERVISOR);
    own_capabilities = get_capabilities();
    int count = credentials_are_fixed() ? 0 : getgroups(MAX_GROUPS, groups);
    if (error || count < 0)
        return error ? error : -errno;
    own_identity = (struct identity){
        geteuid(),
        geteuid(),
        getegid(),
        getegid(),
        (size_t)count,
        groups,
        own_capabilities.effective,
    };
    /* Without root's ids, execve drops capabilities that the supervisor still has. */
    may_differ = own_capabilities.permitted && geteuid() != 0;
    return 0;
}

int credentials_limit_program(bool may_kill)
{
    return keep_only(FOR_PROGRAM | (may_kill ? BIT(CAP_KILL) : 0));
}

bool credentials_are_fixed(void)
{
    return !own_capabilities.permitted && getuid() == geteuid() && getgid() == getegid();
}

void credentials_may_differ(void)
{
    may_differ = true;
}

bool credentials_differ(void)
{
    return may_differ;
}

static int set_effective(uint64_t effective)
{
    struct capabilities set = own_capabilities;
    set.effective = effective & set.permitted;
    return set_capabilities(set);
}

/* The real and saved ids stay the supervisor's, which is the way back. */
static int become(const struct identity *identity)
{
    set_effective(UINT64_MAX);
    /* If this thread may not set its groups, neither could the caller have. */
    if (syscall(SYS_setgroups, identity->group_count, identity->groups) < 0 && errno != EPERM)
        return -errno;
    if (syscall(SYS_setresgid, -1, identity->group, -1) < 0 ||
        syscall(SYS_setresuid, -1, identity->user, -1) < 0)
        return -errno;
    set_effective(UINT64_MAX);
    syscall(SYS_setfsgid, identity->file_group);
    syscall(SYS_setfsuid, identity->file_user);
    return set_effective(identity->effective);
}

static int parse_identity(const char *status, struct identity *identity)
{
    const char *capabilities = proc_field(status, "CapEff");
    if (!*capabilities ||
        sscanf(proc_field(status, "Uid"), "%*u %u %*u %u", &identity->user, &identity->file_user) !=
            2 ||
        sscanf(proc_field(status, "Gid"), "%*u %u %*u %u", &identity->group,
               &identity->file_group) != 2)
        return -EPERM;
    identity->effective = strtoull(capabilities, NULL, 16) | BIT(CAP_SYS_PTRACE);
    const char *next = proc_field(status, "Groups");
    for (char *end;; next = end) {
        gid_t group = (gid_t)strtoul(next, &end, 10);
        if (end == next)
            return 0;
        if (identity->group_count == MAX_GROUPS)
            return -EPERM;
        identity->groups[identity->group_count++] = group;
    }
}

static int assume_identity(const struct call *call)
{
    char status[16384];
    gid_t groups[MAX_GROUPS];
    struct identity identity = {.groups = groups};
    proc_read(call->tid, "status", status, sizeof status);
    int error = parse_identity(status, &identity);
    if (error)
        return error;
    impersonating = true;
    return become(&identity);
}

void credentials_forget_caller(void)
{
    scoped_close(&last_status.fd);
    last_status.fd = -1;
    last_status.tid = 0;
}

/* Reading fails once the thread has ended, so a reused id finds nothing stale. Keeping the file
 * open saves 3 microseconds for each new file. */
static void read_status(pid_t tid, char *status, size_t size)
{
    ssize_t length = last_status.tid == tid ? pread(last_status.fd, status, size - 1, 0) : -1;
    if (length <= 0) {
        credentials_forget_caller();
        last_status.tid = tid;
        last_status.fd = proc_open(tid, "status");
        length = pread(last_status.fd, status, size - 1, 0);
    }
    status[length < 0 ? 0 : length] = '\0';
}

static int assume_umask(const struct call *call)
{
    char status[256];
    read_status(call->tid, status, sizeof status);
    const char *field = proc_field(status, "Umask");
    if (!*field)
        return -ESRCH;
    mode_t mask = (mode_t)strtoul(field, NULL, 8);
    if (has_callers_umask) {
        umask(mask);
        return 0;
    }
    if (!has_own_umask)
        pthread_mutex_lock(&shared_umask);
    has_callers_umask = true;
    umask_before = umask(mask);
    return 0;
}

void credentials_start_worker(void)
{
    has_own_umask = unshare(CLONE_FS) == 0;
    if (may_differ)
        become(&own_identity);
}

int caller_impersonate(const struct call *call, bool creates)
{
    int error = may_differ && !impersonating ? assume_identity(call) : 0;
    return !error && creates ? assume_umask(call) : error;
}

bool credentials_suspend(void)
{
    if (has_callers_umask)
        umask(umask_before);
    if (has_callers_umask && !has_own_umask)
        pthread_mutex_unlock(&shared_umask);
    has_callers_umask = false;
    if (!impersonating)
        return false;
    impersonating = false;
    become(&own_identity);
    return true;
}

void credentials_resume(const struct call *call, bool suspended)
{
    if (!suspended || assume_identity(call) == 0)
        return;
    /* The caller is gone. What is left of its call must not run with the supervisor's rights. */
    impersonating = true;
    become(&(struct identity){65534, 65534, 65534, 65534, 0, NULL, 0});
}

void caller_end_impersonation(const struct call *call)
{
    (void)call;
    credentials_suspend();
}
