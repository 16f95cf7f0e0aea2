/* Walks /proc/PID/task/TID/children. */
#include "interpose/limits/process_tree.h"

#include "interpose/system/proc.h"
#include "policy/base/buffer.h"
#include "policy/base/file.h"
#include "policy/base/scoped.h"

#include <linux/kcmp.h>
#include <sys/syscall.h>

#define CHILDREN_LIMIT (16 << 20)

struct member {
    pid_t pid, parent;
    /* A thread that has not ended, or 0. Once the first has, only the others show any memory. */
    pid_t thread;
};

bool process_tree_is_visible(void)
{
    return access("/proc/thread-self/children", R_OK) == 0;
}

static void add_children(pid_t pid, pid_t thread, struct buffer *members)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d/children", pid, thread);
    scoped_free char *text = NULL;
    if (file_read(path, CHILDREN_LIMIT, &text, &(size_t){0}) < 0)
        return;
    char *next = text;
    for (pid_t child; (child = (pid_t)strtol(next, &next, 10)) > 0;)
        buffer_add(members, &(struct member){child, pid, 0}, sizeof(struct member));
}

/* Adds the children of each thread, and returns how many threads there are. */
static uint64_t add_family(struct member *member, struct buffer *members)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", member->pid);
    scoped_dir DIR *dir = opendir(path);
    uint64_t count = 0;
    for (const struct dirent *entry; dir && (entry = readdir(dir));) {
        pid_t thread = (pid_t)strtol(entry->d_name, NULL, 10);
        if (thread <= 0)
            continue;
        add_children(member->pid, thread, members);
        member->thread = thread;
        count++;
    }
    return count;
}

/* Each descendant is visited after its children have been listed. Returns the count of threads. */
static uint64_t walk(pid_t root, void (*visit)(const struct member *member, void *context),
                     void *context)
{
    struct buffer members = {0};
    uint64_t threads = 0;
    add_family(&(struct member){.pid = root}, &members);
    for (size_t i = 0; i < members.size / sizeof(struct member); i++) {
        struct member member = ((const struct member *)members.data)[i];
        threads += add_family(&member, &members);
        visit(&member, context);
    }
    free(members.data);
    return threads;
}

/* Returns false if the file cannot be read, or lacks the first key. */
static bool add_kilobytes(pid_t thread, const char *file, const char *const keys[3],
                          uint64_t *total)
{
    char text[4096];
    proc_read(thread, file, text, sizeof text);
    for (int i = 0; i < 3; i++)
        *total += strtoull(proc_field(text, keys[i]), NULL, 10) << 10;
    return *proc_field(text, keys[0]);
}

static void add_resident(const struct member *member, void *total)
{
    static const char *const keys[] = {"RssAnon", "RssShmem", "VmSwap"};
    add_kilobytes(member->thread, "status", keys, total);
}

/* After vfork a child has all of its parent's memory, which is counted already. */
static void add_proportional(const struct member *member, void *total)
{
    static const char *const keys[] = {"Pss_Anon", "Pss_Shmem", "SwapPss"};
    if (syscall(SYS_kcmp, member->pid, member->parent, KCMP_VM, 0, 0) != 0 &&
        !add_kilobytes(member->thread, "smaps_rollup", keys, total))
        add_resident(member, total);
}

struct tree_usage process_tree_measure(pid_t root, bool exactly)
{
    struct tree_usage usage = {0};
    usage.threads = walk(root, exactly ? add_proportional : add_resident, &usage.memory);
    return usage;
}

struct signalling {
    pid_t root;
    int number;
};

/* The pidfd is opened before the check, so the signal cannot reach a process that reuses the pid.
 * A process whose parent has just been signalled may have passed to the root. */
static void signal_member(const struct member *member, void *context)
{
    const struct signalling *signalling = context;
    scoped_fd int pidfd = (int)syscall(SYS_pidfd_open, member->pid, 0);
    struct proc_stat process;
    if (proc_stat(member->pid, &process) == 0 &&
        (process.parent == member->parent || process.parent == signalling->root))
        syscall(SYS_pidfd_send_signal, pidfd, signalling->number, NULL, 0);
}

void process_tree_signal(pid_t root, int number)
{
    walk(root, signal_member, &(struct signalling){root, number});
}
