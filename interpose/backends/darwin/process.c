/* Answers process.h on macOS. */
#include "interpose/system/process.h"

#include "policy/base/scoped.h"

#include <libproc.h>
#include <string.h>
#include <sys/sysctl.h>

int process_find(pid_t thread, struct process *process)
{
    struct proc_bsdshortinfo info;
    if (proc_pidinfo(thread, PROC_PIDT_SHORTBSDINFO, 0, &info, sizeof info) != sizeof info)
        return -ESRCH;
    *process = (struct process){.pid = (pid_t)info.pbsi_pid, .parent = (pid_t)info.pbsi_ppid};
    return 0;
}

bool process_is_stopped(pid_t pid)
{
    enum { STATUS_STOPPED = 4 }; /* SSTOP */
    struct proc_bsdshortinfo info;
    return proc_pidinfo(pid, PROC_PIDT_SHORTBSDINFO, 0, &info, sizeof info) == sizeof info &&
           info.pbsi_status == STATUS_STOPPED;
}

/* The kernel gives a count, the program's path, padding, the arguments and the environment. */
ssize_t process_arguments(pid_t pid, char *buffer, size_t size)
{
    int name[] = {CTL_KERN, KERN_PROCARGS2, pid}, count;
    size_t total = (size_t)sysconf(_SC_ARG_MAX);
    scoped_free char *block = malloc(total + 1);
    if (!block || sysctl(name, COUNT(name), block, &total, NULL, 0) != 0)
        return -errno;
    if (total < sizeof count || size == 0)
        return -EIO;
    memcpy(&count, block, sizeof count);
    block[total] = '\0';
    size_t start = sizeof count + strlen(block + sizeof count), end;
    while (start < total && !block[start])
        start++;
    for (end = start; count > 0 && end < total; count--)
        end += strlen(block + end) + 1;
    size_t length = end - start < size ? end - start : size;
    memcpy(buffer, block + start, length);
    if (length > 0)
        buffer[length - 1] = '\0';
    return (ssize_t)length;
}

int process_library(pid_t pid, uint64_t address, char *path, size_t size)
{
    int length = proc_regionfilename(pid, address, path, (uint32_t)size - 1);
    if (length <= 0)
        return -ENOENT;
    path[length] = '\0';
    return 0;
}

/* Nothing can pin a process here, so nothing is sent. */
bool process_terminate(pid_t pid, bool (*is_same)(void *context), void *context)
{
    (void)pid, (void)is_same, (void)context;
    return false;
}
