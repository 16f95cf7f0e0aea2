/*
 * Makes calls of recent kernels, and calls that depend on the caller's limits and signals:
 * modern SCENE [ARGUMENT...]. It prints each result, for comparison with a run outside.
 */
#include "interpose/backstop/filter/numbers.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

static volatile sig_atomic_t signals;

static void count(int number)
{
    (void)number;
    signals++;
}

static long report(const char *what, long result)
{
    printf("%s: %s\n", what, result < 0 ? strerrorname_np(errno) : "done");
    return result;
}

static int open2(int base, const char *path, uint64_t flags, uint64_t resolve)
{
    struct open_how how = {.flags = flags, .resolve = resolve};
    return (int)syscall(SYS_openat2, base, path, &how, sizeof how);
}

/* Holds a directory as tar does when it extracts, and works beneath it. */
static void extract(void)
{
    struct stat held, named;
    int flags = O_PATH | O_DIRECTORY;
    int fd = (int)report("hold", open2(AT_FDCWD, "tree", flags | O_CLOEXEC, RESOLVE_BENEATH));
    report("mkdirat", mkdirat(fd, "sub", 0777));
    int sub = (int)report("hold beneath", open2(fd, "sub/", flags | O_NOFOLLOW, RESOLVE_BENEATH));
    printf("close on exec: %d %d\n", fcntl(fd, F_GETFD), fcntl(sub, F_GETFD));
    report("create", openat(sub, "file", O_WRONLY | O_CREAT, 0666));
    report("symlinkat", symlinkat("/", sub, "out"));
    int file = (int)report("hold a file", open2(fd, "/sub/file", O_PATH, RESOLVE_IN_ROOT));
    printf("same file: %d\n", fstat(file, &held) == 0 && stat("tree/sub/file", &named) == 0 &&
                                  held.st_ino == named.st_ino);
    report("write", write(file, "x", 1));
    report("dots", open2(fd, "..", flags, RESOLVE_BENEATH));
    report("link out", open2(sub, "out", flags, RESOLVE_BENEATH));
    report("no links", open2(sub, "out", flags, RESOLVE_NO_SYMLINKS));
    report("link itself", open2(sub, "out", flags | O_NOFOLLOW, 0));
    report("missing", open2(fd, "missing", flags, RESOLVE_BENEATH));
    report("not a directory", open2(sub, "file", flags, RESOLVE_BENEATH));
    report("bad flags", open2(fd, "sub", flags | O_RDWR, 0));
    report("fchdir", fchdir(sub));
    report("tidy", unlink("file") | unlink("out") | unlinkat(fd, "sub", AT_REMOVEDIR));
}

static void attributes(void)
{
    char text[64] = "";
    uint64_t set[3] = {(uintptr_t) "one", 3}, get[2] = {(uintptr_t)text, sizeof text - 1};
    int fd = open("file", O_RDWR | O_CREAT, 0666), path_only = open("file", O_PATH);
    report("set", syscall(__NR_setxattrat, AT_FDCWD, "file", 0, "user.a", set, sizeof set));
    report("by descriptor", syscall(__NR_setxattrat, fd, NULL, AT_EMPTY_PATH, "user.b", set, 16L));
    report("by O_PATH", syscall(__NR_setxattrat, path_only, "", AT_EMPTY_PATH, "user.c", set, 16L));
    report("short", syscall(__NR_setxattrat, AT_FDCWD, "file", 0, "user.a", set, 8L));
    set[2] = 1;
    report("long", syscall(__NR_setxattrat, AT_FDCWD, "file", 0, "user.a", set, sizeof set));
    report("get", syscall(__NR_getxattrat, AT_FDCWD, "file", 0, "user.b", get, sizeof get));
    puts(text);
    report("remove", syscall(__NR_removexattrat, AT_FDCWD, "file", 0, "user.b"));
    report("remove again", syscall(__NR_removexattrat, fd, "", AT_EMPTY_PATH, "user.b"));
    printf("list: %ld\n", syscall(__NR_listxattrat, AT_FDCWD, "file", 0, text, sizeof text));
    uint64_t flags[3] = {0x80}; /* FS_XFLAG_NODUMP */
    report("set flags", syscall(__NR_file_setattr, AT_FDCWD, "file", flags, sizeof flags, 0));
    flags[0] = 0;
    report("get flags", syscall(__NR_file_getattr, AT_FDCWD, "file", flags, sizeof flags, 0));
    printf("flags: %#lx\n", (unsigned long)flags[0]);
    unlink("file");
}

/* With null arguments, each fails in a way that shows whether the kernel saw it. */
static void queries(void)
{
    report("statmount", syscall(__NR_statmount, 0L, 0L, 0L, 0L));
    report("listmount", syscall(__NR_listmount, 0L, 0L, 0L, 0L));
    report("listns", syscall(__NR_listns, 0L, 0L, 0L, 0L));
    report("lsm_list_modules", syscall(__NR_lsm_list_modules, 0L, 0L, 0L));
    report("lsm_get_self_attr", syscall(__NR_lsm_get_self_attr, 0L, 0L, 0L, 0L));
    report("rseq_slice_yield", syscall(__NR_rseq_slice_yield));
}

static void file_size(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    limit.rlim_cur = 8192;
    signal(SIGXFSZ, count);
    report("before", close(creat("file", 0666)) | truncate("file", 1 << 20));
    setrlimit(RLIMIT_FSIZE, &limit);
    report("shrink", truncate("file", 1 << 19));
    report("empty", truncate("file", 0));
    report("to the limit", truncate("file", 8192));
    report("past the limit", truncate("file", 8193));
    printf("signals: %d\n", signals);
    unlink("file");
}

static void fifo(void)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = count}, NULL);
    mkfifo("fifo", 0600);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 20000}, {0, 20000}}, NULL);
    report("openat2", open2(AT_FDCWD, "fifo", O_RDONLY, 0));
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    unlink("fifo");
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {{"extract", extract},
                  {"attributes", attributes},
                  {"queries", queries},
                  {"file-size", file_size},
                  {"fifo", fifo}};
    if (argc == 3 && strcmp(argv[1], "hold") == 0)
        return report("hold", open2(AT_FDCWD, argv[2], O_PATH | O_NOFOLLOW, 0)) < 0;
    for (size_t i = 0; argc == 2 && i < sizeof scenes / sizeof *scenes; i++) {
        if (strcmp(argv[1], scenes[i].name) == 0) {
            scenes[i].play();
            return 0;
        }
    }
    return 2;
}
