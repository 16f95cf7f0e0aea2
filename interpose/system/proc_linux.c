/* Reads what /proc tells of a process. */
#include "interpose/system/proc.h"

#include "interpose/system/process.h"
#include "policy/base/scoped.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>

int proc_open(pid_t pid, const char *name)
{
    char path[96];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    return (int)or_errno(open(path, O_RDONLY | O_CLOEXEC));
}

ssize_t proc_read(pid_t pid, const char *name, char *buffer, size_t size)
{
    scoped_fd int fd = proc_open(pid, name);
    ssize_t length = fd < 0 ? fd : or_errno(read(fd, buffer, size - 1));
    buffer[length < 0 ? 0 : length] = '\0';
    return length;
}

int proc_write(const char *path, const char *text)
{
    scoped_fd int fd = open(path, O_WRONLY | O_CLOEXEC);
    return fd < 0 || write(fd, text, strlen(text)) < 0 ? -errno : 0;
}

const char *proc_field(const char *text, const char *key)
{
    size_t length = strlen(key);
    for (const char *line = text; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        const char *end = line + strcspn(line, ":\n");
        if (*end == ':' && end == line + length && strncmp(line, key, length) == 0)
            return end + 1;
    }
    return "";
}

pid_t proc_thread_group(pid_t thread)
{
    char status[256];
    proc_read(thread, "status", status, sizeof status);
    pid_t pid = (pid_t)strtol(proc_field(status, "Tgid"), NULL, 10);
    return pid > 0 ? pid : -ESRCH;
}

int proc_stat(pid_t pid, struct proc_stat *result)
{
    char text[512];
    proc_read(pid, "stat", text, sizeof text);
    /* The name is the process's own choice, and may hold parentheses. */
    const char *name = strchr(text, '('), *end = strrchr(text, ')');
    unsigned terminal;
    if (!name || !end ||
        sscanf(end + 1,
               " %c %d %d %d %u %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %" SCNu64,
               &result->state, &result->parent, &result->group, &result->session, &terminal,
               &result->started) != 6)
        return -ESRCH;
    result->terminal = terminal;
    snprintf(result->name, sizeof result->name, "%.*s", (int)(end - name - 1), name + 1);
    return 0;
}

void proc_each(void (*visit)(pid_t pid, void *context), void *context)
{
    scoped_dir DIR *dir = opendir("/proc");
    for (const struct dirent *entry; dir && (entry = readdir(dir));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 0)
            visit(pid, context);
    }
}

int process_find(pid_t thread, struct process *process)
{
    char status[512];
    proc_read(thread, "status", status, sizeof status);
    process->pid = (pid_t)strtol(proc_field(status, "Tgid"), NULL, 10);
    process->parent = (pid_t)strtol(proc_field(status, "PPid"), NULL, 10);
    return process->pid > 0 ? 0 : -ESRCH;
}

bool process_is_stopped(pid_t pid)
{
    struct proc_stat process;
    return proc_stat(pid, &process) == 0 && (process.state == 'T' || process.state == 't');
}

ssize_t process_arguments(pid_t pid, char *buffer, size_t size)
{
    ssize_t length = proc_read(pid, "cmdline", buffer, size);
    return length > 0 && buffer[length - 1] ? length + 1 : length;
}

int process_library(pid_t pid, uint64_t address, char *path, size_t size)
{
    int fd = proc_open(pid, "maps");
    if (fd < 0)
        return fd;
    scoped_file FILE *maps = fdopen(fd, "r");
    if (!maps) {
        close(fd);
        return -ENOMEM;
    }
    scoped_free char *line = NULL;
    for (size_t room = 0; getline(&line, &room, maps) > 0;) {
        uint64_t start, end;
        const char *name = strchr(line, '/');
        if (name && sscanf(line, "%" SCNx64 "-%" SCNx64, &start, &end) == 2 && start <= address &&
            address < end) {
            snprintf(path, size, "%.*s", (int)strcspn(name, "\n"), name);
            return 0;
        }
    }
    return -ENOENT;
}

uint64_t proc_soft_limit(pid_t pid, const char *label)
{
    char limits[2048];
    const char *line =
        proc_read(pid, "limits", limits, sizeof limits) > 0 ? strstr(limits, label) : NULL;
    if (!line)
        return UINT64_MAX;
    char *end;
    uint64_t limit = strtoull(line + strlen(label), &end, 10);
    return end == line + strlen(label) ? UINT64_MAX : limit;
}

/* The pidfd pins the process before the check. Without pidfds, nothing is sent. */
bool process_terminate(pid_t pid, bool (*is_same)(void *context), void *context)
{
    scoped_fd int pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
    return pidfd >= 0 && is_same(context) &&
           syscall(SYS_pidfd_send_signal, pidfd, SIGTERM, NULL, 0) == 0;
}
