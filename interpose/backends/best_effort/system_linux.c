/* Answers system.h on Linux, with no more than gVisor has. */
#include "interpose/backends/best_effort/system.h"

#include "policy/base/scoped.h"

#include <elf.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define DEEPEST_TREE 1024

void system_protect_self(void)
{
    prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
}

void system_adopt_orphans(void)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);
}

/* 0 for a process that has ended. */
static pid_t living_parent(pid_t pid)
{
    char line[512];
    snprintf(line, sizeof line, "/proc/%d/stat", pid);
    scoped_file FILE *file = fopen(line, "re");
    line[file ? fread(line, 1, sizeof line - 1, file) : 0] = '\0';
    const char *rest = strrchr(line, ')');
    return rest && strlen(rest) > 4 && rest[2] != 'Z' ? (pid_t)strtol(rest + 4, NULL, 10) : 0;
}

static bool is_descendant(pid_t pid)
{
    for (int depth = 0; pid > 1 && depth < DEEPEST_TREE; depth++)
        if ((pid = living_parent(pid)) == getpid())
            return true;
    return false;
}

bool system_is_stranger(const char *tag, pid_t pid)
{
    (void)tag;
    return pid == 1 || (living_parent(pid) > 0 && !is_descendant(pid));
}

/* The pidfd pins the process before its ancestry is checked again, so a reused id is not signalled.
 * gVisor and some seccomp profiles have no pidfds. */
static bool signal_descendant(pid_t pid, int number)
{
    scoped_fd int pidfd = or_errno(syscall(SYS_pidfd_open, pid, 0));
    if (pidfd == -ESRCH || !is_descendant(pid))
        return false;
    int error =
        pidfd < 0 ? pidfd : or_errno(syscall(SYS_pidfd_send_signal, pidfd, number, NULL, 0));
    return !error || (error != -ESRCH && kill(pid, number) == 0);
}

int system_signal_members(const char *tag, int number)
{
    (void)tag;
    siginfo_t child;
    if (waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) != 0 && errno == ECHILD)
        return 0;
    int count = 0;
    scoped_dir DIR *processes = opendir("/proc");
    for (const struct dirent *entry; processes && (entry = readdir(processes));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        count += is_descendant(pid) && signal_descendant(pid, number);
    }
    return count;
}

enum visibility system_visibility(int fd, const void *head, size_t size)
{
    Elf64_Ehdr header;
    if (size < sizeof header || memcmp(head, ELFMAG, SELFMAG) != 0)
        return NO_PROGRAM;
    memcpy(&header, head, sizeof header);
    struct stat status;
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || fstat(fd, &status) != 0 ||
        (status.st_mode & (S_ISUID | S_ISGID)))
        return VISIBLE_NEVER;
    /* The note with a Go program's build id: Go calls the kernel itself, even when it has libc. */
    if (memmem(head, size, "\4\0\0\0Go\0\0", 8))
        return VISIBLE_NEVER;
    for (unsigned i = 0; i < header.e_phnum; i++) {
        Elf64_Phdr segment;
        if (pread(fd, &segment, sizeof segment, header.e_phoff + i * sizeof segment) <= 0)
            break;
        if (segment.p_type == PT_INTERP)
            return VISIBLE;
    }
    return VISIBLE_NEVER;
}
