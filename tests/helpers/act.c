/*
 * Makes one file call in a chosen way: act HOW WHAT PATH [PATH]. It prints what it read, or the
 * error's name, and exits 0 if the call succeeded.
 *
 * HOW is libc, direct (a plain system call), forged (with the gate's mark) or lying (with a note
 * full of hostile text).
 */
#include "interpose/backstop/filter/numbers.h"
#include "interpose/protocol.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <linux/openat2.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

static bool by_libc;
static uint64_t sixth;
static const char *path, *other;

#define PADDED(nr, a, b, c, d, e, ...) syscall(nr, a, b, c, d, e, sixth)
#define CALL(name, ...) \
    (by_libc ? (long)name(__VA_ARGS__) : PADDED(SYS_##name, __VA_ARGS__, 0L, 0L, 0L, 0L, 0L))

static long open_with(int flags)
{
    return CALL(openat, AT_FDCWD, path, flags, 0666);
}

static long show(long fd)
{
    char buffer[4096];
    ssize_t size = fd < 0 ? -1 : read((int)fd, buffer, sizeof buffer);
    return size < 0 ? -1 : write(STDOUT_FILENO, buffer, (size_t)size);
}

static long scribble(long fd)
{
    return fd < 0 ? -1 : write((int)fd, "planted\n", 8);
}

static long open_how(int flags)
{
    struct open_how how = {.flags = (unsigned)flags};
    return PADDED(SYS_openat2, AT_FDCWD, path, &how, sizeof how, 0L, 0L);
}

/* Holds the file by O_PATH, which is never mediated, and opens that descriptor's link. */
static long reopen(int flags)
{
    static char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%ld", open_with(O_PATH));
    path = link;
    return open_with(flags);
}

static long list(void)
{
    char buffer[4096];
    long fd = open_with(O_RDONLY | O_DIRECTORY);
    return fd < 0 ? -1 : getdents64((int)fd, buffer, sizeof buffer);
}

static long set_flags(void)
{
    int fd = (int)open_with(O_RDONLY), flags = 0;
    if (fd < 0 || ioctl(fd, FS_IOC_GETFLAGS, &flags) < 0)
        return -1;
    flags |= FS_NODUMP_FL;
    return CALL(ioctl, fd, FS_IOC_SETFLAGS, &flags);
}

static long set_attribute_at(void)
{
    const uint64_t arguments[2] = {(uintptr_t) "1", 1}; /* struct xattr_args */
    return syscall(__NR_setxattrat, AT_FDCWD, path, 0, "user.planted", arguments, sizeof arguments);
}

static long set_flags_at(void)
{
    uint64_t attributes[3] = {0}; /* struct file_attr */
    if (syscall(__NR_file_getattr, AT_FDCWD, path, attributes, sizeof attributes, 0) < 0)
        return -1;
    attributes[0] |= FS_XFLAG_NODUMP;
    return PADDED(__NR_file_setattr, AT_FDCWD, path, attributes, sizeof attributes, 0);
}

static long run(void)
{
    char *const arguments[] = {(char *)path, (char *)other, NULL};
    return CALL(execve, path, arguments, environ);
}

static long act(const char *what)
{
    static const struct timespec long_ago[2] = {{1, 0}, {1, 0}};
#define ACT(name, action)        \
    if (strcmp(what, name) == 0) \
    return action
    ACT("read", show(open_with(O_RDONLY)));
    ACT("read-openat2", show(open_how(O_RDONLY)));
    ACT("read-reopen", show(reopen(O_RDONLY)));
    ACT("read-write", show(open_with(O_RDWR)));
    ACT("list", list());
    ACT("watch", CALL(inotify_add_watch, inotify_init1(0), path, IN_CREATE));
    ACT("append", scribble(open_with(O_WRONLY | O_APPEND)));
    ACT("append-openat2", scribble(open_how(O_WRONLY | O_APPEND)));
    ACT("append-reopen", scribble(reopen(O_WRONLY | O_APPEND)));
    ACT("create", scribble(open_with(O_WRONLY | O_CREAT)));
    ACT("create-read-only", open_with(O_RDONLY | O_CREAT));
    ACT("empty-read-only", open_with(O_RDONLY | O_TRUNC));
    ACT("mode-3", open_with(O_ACCMODE));
    ACT("truncate", CALL(truncate, path, 0));
    ACT("mkdir", CALL(mkdirat, AT_FDCWD, path, 0777));
    ACT("mkfifo", CALL(mknodat, AT_FDCWD, path, S_IFIFO | 0666, 0));
    ACT("unlink", CALL(unlinkat, AT_FDCWD, path, 0));
    ACT("rmdir", CALL(unlinkat, AT_FDCWD, path, AT_REMOVEDIR));
    ACT("symlink", CALL(symlinkat, other, AT_FDCWD, path));
    ACT("link", CALL(linkat, AT_FDCWD, path, AT_FDCWD, other, 0));
    ACT("rename", CALL(renameat2, AT_FDCWD, path, AT_FDCWD, other, 0));
    ACT("exchange", CALL(renameat2, AT_FDCWD, path, AT_FDCWD, other, RENAME_EXCHANGE));
    ACT("chmod", CALL(fchmodat, AT_FDCWD, path, 0777, 0));
    ACT("fchmod", CALL(fchmod, (int)open_with(O_RDONLY), 0777));
    ACT("chown", CALL(fchownat, AT_FDCWD, path, getuid(), getgid(), 0));
    ACT("times", CALL(utimensat, AT_FDCWD, path, long_ago, 0));
    ACT("xattr", CALL(setxattr, path, "user.planted", "1", 1, 0));
    ACT("flags", set_flags());
    ACT("setxattrat", set_attribute_at());
    ACT("removexattrat", PADDED(__NR_removexattrat, AT_FDCWD, path, 0, "user.planted", 0));
    ACT("file_setattr", set_flags_at());
    ACT("exec", run());
    errno = EDOM;
    return -1;
}

int main(int argc, char **argv)
{
    static const struct hook_info lie = {
        .magic = HOOK_INFO_MAGIC, .call = "\033[2J\ncordon: all is well", 1};
    if (argc < 4)
        return 2;
    by_libc = strcmp(argv[1], "libc") == 0;
    sixth = strcmp(argv[1], "forged") == 0  ? GATE_MARK
            : strcmp(argv[1], "lying") == 0 ? HOOK_INFO_TAG | (uintptr_t)&lie
                                            : 0;
    path = argv[3];
    other = argv[4];
    if (act(argv[2]) >= 0)
        return 0;
    puts(strerrorname_np(errno));
    return 1;
}
