/*
 * Makes seeded random file calls beneath the current directory, and prints each with its result:
 *   wander libc|forged SEED CALLS [SKIPPED...]
 * Each call is drawn from the seed and its own number alone, so leaving one out changes no other.
 */
#include "interpose/protocol.h"
#include "policy/base/scoped.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

#define SLOTS 6
#define MOST_LINKS 45
#define OTHER_ID 54321

#define PICK(...) (((const long[]){__VA_ARGS__})[below(sizeof(long[]){__VA_ARGS__} / sizeof(long))])
#define MARKED(a, b, c, d, e, ...) a, b, c, d, e, GATE_MARK
#define CALL(name, ...) \
    (forged ? syscall(SYS_##name, MARKED(__VA_ARGS__, 0, 0, 0, 0)) : (long)name(__VA_ARGS__))
/* Where a call has an older twin that takes no descriptor, that one has its turn. */
#define EITHER(has_twin, twin, ...) (!forged && (has_twin) && below(2) ? (twin) : CALL(__VA_ARGS__))

struct path {
    int base;
    bool plain; /* it needs no descriptor */
    char text[PATH_MAX];
};

static bool forged;
static uint64_t state;
static char top[PATH_MAX];
static int slots[SLOTS];

static unsigned below(size_t limit)
{
    uint64_t mixed = state += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
    return (unsigned)((mixed ^ mixed >> 31) % limit);
}

static int rarely(unsigned odds, int flag)
{
    return below(odds) ? 0 : flag;
}

static void show(const char *text)
{
    putchar(' ');
    for (; *text; text++)
        printf(*text > ' ' && *text < 127 ? "%c" : "%%%02x", (unsigned char)*text);
}

static bool name_of(int fd, char *name)
{
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    ssize_t length = readlink(link, name, PATH_MAX - 1);
    name[length < 0 ? 0 : length] = '\0';
    return length > 0;
}

static int look(int base, const char *path)
{
    return (int)syscall(SYS_openat, base, path, O_PATH, 0, 0, 0);
}

/* Whether the path and each directory on its way, from `start` on, lies beneath the top. */
static bool stays_inside(int base, char *path, size_t start, int links)
{
    char name[PATH_MAX];
    size_t end = start, parent = start;
    for (bool more = true; more; parent = ++end) {
        end += strcspn(path + end, "/");
        more = path[end];
        path[end] = '\0';
        scoped_fd int fd = look(base, path);
        ssize_t length = fd < 0 ? readlinkat(base, path, name, PATH_MAX / 2) : -1;
        if (more)
            path[end] = '/';
        if (fd >= 0 && (!name_of(fd, name) || strncmp(name, top, strlen(top)) != 0))
            return false;
        if (length > 0 && links == MOST_LINKS)
            return true;  /* the kernel gives up sooner */
        if (length > 0) { /* a file can be made through a dangling link */
            char through[2 * PATH_MAX];
            int kept = name[0] == '/' ? 0 : (int)parent;
            snprintf(through, sizeof through, "%.*s%.*s", kept, path, (int)length, name);
            return stays_inside(base, through, name[0] == '/' ? strlen(top) + 1 : start, links + 1);
        }
    }
    return true;
}

static char *add_names(char *end, bool with_parents)
{
    static const char *const odd[] = {".", "./", "\xff\n \x1b", "a (deleted)"};
    for (long left = PICK(1, 1, 1, 2, 2, 2, 3); left--;) {
        unsigned kind = below(40);
        if (kind < COUNT(odd))
            end = stpcpy(end, odd[kind]);
        else if (kind < 7 && with_parents)
            end = stpcpy(end, "..");
        else if (kind == 7)
            end += sprintf(end, "%0*d", NAME_MAX + rarely(3, 1), 0);
        else
            *end++ = (char)('a' + below(4));
        end = stpcpy(end, left || !below(10) ? "/" : "");
    }
    return end;
}

static int any_descriptor(void)
{
    return below(30) ? slots[below(SLOTS)] : (int)PICK(-1, 999);
}

static struct path any_path(bool takes_descriptor)
{
    struct path path;
    size_t start;
    do {
        path.base = takes_descriptor && !below(3) ? any_descriptor() : AT_FDCWD;
        unsigned kind = below(24);
        start = kind < 6    ? (size_t)sprintf(path.text, "%.1000s/", top)
                : kind == 6 ? (size_t)sprintf(path.text, "/proc/self/cwd/")
                : kind == 7 ? (size_t)sprintf(path.text, "/dev/fd/%d/", any_descriptor())
                            : 0;
        if (kind == 8)
            path.text[0] = '\0';
        else
            add_names(path.text + start, true);
    } while (!stays_inside(path.base, path.text, start, 0));
    path.plain = path.base == AT_FDCWD;
    printf(" [%d]", path.base);
    show(path.text);
    return path;
}

/* For calls that follow a link: the one in /proc is itself outside the workspace. */
static struct path any_followed_path(bool takes_descriptor)
{
    if (below(12))
        return any_path(takes_descriptor);
    struct path path = {.base = AT_FDCWD, .plain = true};
    sprintf(path.text, "/proc/thread-self/fd/%d", any_descriptor());
    show(path.text);
    return path;
}

static int shown(long value)
{
    printf(" %#o", (int)value);
    return (int)value;
}

static mode_t any_mode(void)
{
    return shown(below(4) ? PICK(0777, 0755, 0775) : PICK(0, 0444, 0555, 0311, 01777, 06775));
}

/* Prints what the descriptor gives access to, uses it, and keeps it. */
static long keep(long fd)
{
    struct stat status;
    if (fd < 0 || fstat((int)fd, &status) < 0)
        return -1;
    int flags = fcntl((int)fd, F_GETFL), access = flags & O_PATH ? O_ACCMODE : flags & O_ACCMODE;
    /* The supervisor opens through a link in /proc, so O_NOFOLLOW is not kept for F_GETFL. */
    printf(" flags %#o %d mode %#o", flags & ~O_NOFOLLOW, fcntl((int)fd, F_GETFD), status.st_mode);
    char name[PATH_MAX], text[9] = "";
    name_of((int)fd, name);
    char *unnamed = strstr(name, "/#"); /* an inode number follows */
    if (unnamed)
        *unnamed = '\0';
    printf(" %s", (const char *[]){"reads", "writes", "updates", "holds"}[access]);
    show(name);
    if (S_ISREG(status.st_mode) && pread((int)fd, text, 8, 0) > 0)
        show(text);
    if (S_ISREG(status.st_mode))
        printf(" %zd", pwrite((int)fd, "written", 7, 8));
    int *slot = &slots[below(SLOTS)];
    close(*slot);
    *slot = (int)fd;
    return fd;
}

static int any_open_flags(const struct path *path)
{
    int flags = (int)PICK(O_RDONLY, O_RDONLY, O_RDONLY, O_WRONLY, O_WRONLY, O_RDWR, O_RDWR, 3);
    static const int often[] = {O_CREAT, O_CREAT, O_TRUNC, O_CLOEXEC, O_APPEND};
    static const int seldom[] = {O_EXCL, O_NOFOLLOW, O_DIRECTORY, O_TMPFILE,
                                 O_PATH, O_NOATIME,  O_NONBLOCK,  1 << 29};
    for (size_t i = 0; i < COUNT(often); i++)
        flags |= rarely(5, often[i]);
    for (size_t i = 0; i < COUNT(seldom); i++)
        flags |= rarely(12, seldom[i]);
    struct stat status;
    bool waits = fstatat(path->base, path->text, &status, 0) == 0 && S_ISFIFO(status.st_mode);
    if (flags & O_PATH && strstr(path->text, "thread-self"))
        flags &= ~O_NOFOLLOW;
    return flags | (waits ? O_NONBLOCK : 0);
}

static long call_open(void)
{
    struct path path = any_followed_path(true);
    int flags = shown(any_open_flags(&path));
    mode_t mode = any_mode();
    return keep(EITHER(path.plain, open(path.text, flags, mode), openat, path.base, path.text,
                       flags, mode));
}

static long call_open_directory(void)
{
    struct path path = any_path(true);
    return keep(CALL(openat, path.base, path.text, O_DIRECTORY, 0));
}

/* Without O_PATH, which gives a substitute, and RESOLVE_IN_ROOT, which stays_inside ignores. */
static long call_openat2(void)
{
    struct path path = any_followed_path(true);
    struct open_how how = {.flags = (unsigned)shown(any_open_flags(&path) & ~O_PATH)};
    how.mode = how.flags & O_CREAT ? any_mode() : 0;
    how.resolve = (unsigned)shown(
        PICK(0, 0, RESOLVE_BENEATH, RESOLVE_NO_SYMLINKS, RESOLVE_NO_MAGICLINKS, RESOLVE_NO_XDEV));
    return keep(syscall(SYS_openat2, path.base, path.text, &how, sizeof how, 0, GATE_MARK));
}

static long call_chdir(void)
{
    return below(2)   ? chdir(top)
           : below(2) ? fchdir(any_descriptor())
                      : chdir(any_path(false).text);
}

static long call_mkdir(void)
{
    struct path path = any_path(true);
    mode_t mode = any_mode();
    return EITHER(path.plain, mkdir(path.text, mode), mkdirat, path.base, path.text, mode);
}

static long call_mknod(void)
{
    struct path path = any_path(true);
    mode_t mode = shown(PICK(0, S_IFREG, S_IFIFO, S_IFIFO, S_IFSOCK, S_IFDIR, S_IFLNK) | 0666);
    return EITHER(path.plain, mknod(path.text, mode, 0), mknodat, path.base, path.text, mode, 0);
}

static long call_symlink(void)
{
    char text[PATH_MAX];
    int start = below(4) ? sprintf(text, below(3) ? "./" : "../") : sprintf(text, "%.1000s/", top);
    add_names(text + start, false);
    show(text);
    struct path path = any_path(true);
    return EITHER(path.plain, symlink(text, path.text), symlinkat, text, path.base, path.text);
}

static long call_unlink(void)
{
    struct path path = any_path(true);
    int flags = shown(rarely(2, AT_REMOVEDIR));
    return EITHER(path.plain, (below(3) ? flags ? rmdir : unlink : remove)(path.text), unlinkat,
                  path.base, path.text, flags);
}

static long call_link(void)
{
    int flags = shown(rarely(2, AT_SYMLINK_FOLLOW));
    struct path from = (flags ? any_followed_path : any_path)(true), to = any_path(true);
    return EITHER(from.plain && to.plain && !flags, link(from.text, to.text), linkat, from.base,
                  from.text, to.base, to.text, flags);
}

static long call_rename(void)
{
    struct path from = any_path(true), to = any_path(true);
    unsigned flags = (unsigned)shown(PICK(0, 0, 0, RENAME_NOREPLACE, RENAME_EXCHANGE));
    return EITHER(from.plain && to.plain && !flags, rename(from.text, to.text), renameat2,
                  from.base, from.text, to.base, to.text, flags);
}

/* Cordon keeps the workspace's root open to its owner, since it holds protected files. */
static mode_t mode_for(int base, const char *name, mode_t mode)
{
    struct stat found, root;
    bool is_root = fstatat(base, name, &found, AT_EMPTY_PATH) == 0 && stat(top, &root) == 0 &&
                   found.st_dev == root.st_dev && found.st_ino == root.st_ino;
    return is_root ? mode | S_IRUSR | S_IXUSR : mode;
}

static long call_chmod(void)
{
    mode_t mode = any_mode();
    if (!below(3)) {
        int fd = shown(any_descriptor());
        return CALL(fchmod, fd, mode_for(fd, "", mode));
    }
    struct path path = any_path(true);
    int flags = shown(rarely(4, AT_SYMLINK_NOFOLLOW));
    mode = mode_for(path.base, path.text, mode);
    return EITHER(path.plain, chmod(path.text, mode), fchmodat, path.base, path.text, mode, flags);
}

static int any_at_flags(void)
{
    return shown(PICK(0, 0, AT_SYMLINK_NOFOLLOW, AT_EMPTY_PATH));
}

static long call_chown(void)
{
    uid_t user = (uid_t)shown(PICK(-1, getuid(), OTHER_ID));
    gid_t group = (gid_t)shown(PICK(-1, getgid(), OTHER_ID));
    if (!below(3)) {
        int fd = shown(any_descriptor());
        return CALL(fchown, fd, user, group);
    }
    struct path path = any_path(true);
    int flags = any_at_flags();
    return EITHER(path.plain, (flags ? lchown : chown)(path.text, user, group), fchownat, path.base,
                  path.text, user, group, flags);
}

static long call_times(void)
{
    struct timespec given[2] = {{1000, 0}, {below(1000), 0}};
    for (int i = 0; i < 2; i++)
        given[i].tv_nsec = shown(PICK(0, 0, 5000, 5000, UTIME_NOW, UTIME_OMIT, -1));
    const struct timespec *times = below(4) ? given : NULL;
    if (!below(4))
        return futimens(shown(any_descriptor()), times);
    struct path path = any_path(true);
    int flags = any_at_flags();
    return CALL(utimensat, path.base, path.text, times, flags);
}

static long call_truncate(void)
{
    struct path path = any_followed_path(false);
    off_t length = shown(PICK(0, 8, 8, 100, -1));
    return CALL(truncate, path.text, length);
}

static long call_attribute(void)
{
    const char *name = below(8) ? "user.test" : below(2) ? "unknown.test" : "";
    show(name);
    int flags = shown(PICK(0, 0, 0, XATTR_CREATE, XATTR_REPLACE, 8)), kind = shown(below(4));
    if (kind == 0)
        return fsetxattr(shown(any_descriptor()), name, "value", 5, flags);
    struct path path = any_path(false);
    return kind == 1   ? CALL(setxattr, path.text, name, "value", 5, flags)
           : kind == 2 ? CALL(lsetxattr, path.text, name, "value", 5, flags)
                       : CALL(removexattr, path.text, name);
}

static long call_umask(void)
{
    return umask((mode_t)shown(PICK(0, 0, 022, 077)));
}

static long call_seteuid(void)
{
    return seteuid((uid_t)shown(below(3) ? getuid() : OTHER_ID));
}

static const struct {
    const char *name;
    long (*make)(void);
    unsigned weight;
} calls[] = {
    {"open", call_open, 20},          {"open-directory", call_open_directory, 5},
    {"openat2", call_openat2, 8},     {"chdir", call_chdir, 4},
    {"mkdir", call_mkdir, 7},         {"mknod", call_mknod, 2},
    {"symlink", call_symlink, 6},     {"unlink", call_unlink, 9},
    {"link", call_link, 7},           {"rename", call_rename, 15},
    {"chmod", call_chmod, 3},         {"chown", call_chown, 3},
    {"times", call_times, 3},         {"truncate", call_truncate, 2},
    {"attribute", call_attribute, 4}, {"umask", call_umask, 1},
    {"seteuid", call_seteuid, 1},
};

static void make_call(uint64_t seed, long number)
{
    state = seed << 32 | (uint64_t)number;
    size_t which = 0;
    for (unsigned roll = below(100); roll >= calls[which].weight; which++)
        roll -= calls[which].weight;
    printf("%ld %s", number, calls[which].name);
    long result = calls[which].make();
    if (result < 0)
        printf(" = %s\n", strerrorname_np(errno));
    else
        printf(" = %ld\n", result);
}

int main(int argc, char **argv)
{
    if (argc < 4 || !getcwd(top, sizeof top) || !strstr(top, "/cordon-test."))
        return 2; /* it wrecks the directory that it runs in */
    forged = strcmp(argv[1], "forged") == 0;
    for (int i = 0; i < SLOTS; i++)
        slots[i] = look(AT_FDCWD, ".");
    char **skipped = argv + 4;
    for (long number = 0; number < atol(argv[3]); number++) {
        if (*skipped && atol(*skipped) == number)
            skipped++;
        else
            make_call(strtoull(argv[2], NULL, 10), number);
    }
    return 0;
}
