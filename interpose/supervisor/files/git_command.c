/* Finds the processes of a git command by their ancestry. */
#include "interpose/supervisor/files/git_command.h"

#include "interpose/system/proc.h"
#include "policy/base/hash.h"
#include "policy/base/scoped.h"

#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>

#define PROCESS_LIMIT 64

/* The start time tells apart two commands that get the same pid. */
static uint32_t find_id(pid_t thread)
{
    uint32_t id = 0;
    struct proc_stat process;
    for (pid_t pid = proc_thread_group(thread), own = getpid(); pid != own; pid = process.parent) {
        if (pid <= 1 || proc_stat(pid, &process) < 0)
            return 0;
        char identity[48];
        snprintf(identity, sizeof identity, "%d %" PRIu64, pid, process.started);
        if (strcmp(process.name, "git") == 0)
            id = (uint32_t)hash_string(identity) ?: 1;
    }
    return id;
}

/* This runs for every change, so the last caller is remembered. Its name is read again each time,
 * since an exec changes it; and the read fails once the thread has ended. */
uint32_t git_command_of(pid_t thread, bool *is_git)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct {
        pid_t thread;
        int name_fd;
        char name[16];
        uint32_t id;
    } last = {.name_fd = -1};
    char name[sizeof last.name] = "", path[32];
    pthread_mutex_lock(&lock);
    if (thread != last.thread || pread(last.name_fd, name, sizeof name, 0) <= 0 ||
        memcmp(name, last.name, sizeof name) != 0) {
        scoped_close(&last.name_fd);
        snprintf(path, sizeof path, "/proc/%d/comm", thread);
        last.name_fd = open(path, O_RDONLY | O_CLOEXEC);
        memset(last.name, 0, sizeof last.name);
        last.thread = pread(last.name_fd, last.name, sizeof last.name, 0) > 0 ? thread : 0;
        last.id = find_id(thread);
    }
    uint32_t id = last.id;
    *is_git = memcmp(last.name, "git\n", sizeof "git\n") == 0;
    pthread_mutex_unlock(&lock);
    return id;
}

struct members {
    uint32_t id;
    size_t count;
    int pidfds[PROCESS_LIMIT];
};

static void add_if_member(pid_t pid, void *context)
{
    struct members *members = context;
    /* Opened first, so that the signal cannot reach a process that reuses the pid. */
    scoped_fd int pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
    if (pidfd >= 0 && members->count < PROCESS_LIMIT && find_id(pid) == members->id)
        members->pidfds[members->count++] = scoped_take(&pidfd);
}

/* All are found before any is killed, since an orphan has lost its ancestry. SIGKILL, because git's
 * handlers for other signals would remove files. */
void git_command_kill(uint32_t id)
{
    struct members members = {.id = id};
    proc_each(add_if_member, &members);
    for (size_t i = 0; i < members.count; i++) {
        syscall(SYS_pidfd_send_signal, members.pidfds[i], SIGKILL, NULL, 0);
        close(members.pidfds[i]);
    }
}
