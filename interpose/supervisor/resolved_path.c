/*
 * Resolves paths as the caller would. The kernel does it whenever its answer cannot depend on who
 * asks; links in /proc do, so a path that may lead through them is walked a component at a time.
 */
#include "interpose/supervisor/resolved_path.h"

#include "interpose/supervisor/caller.h"
#include "interpose/supervisor/credentials.h"
#include "interpose/supervisor/procfs.h"
#include "interpose/system/proc.h"
#include "policy/base/scoped.h"
#include "policy/base/text.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#define MAX_SYMLINKS 40
#define DELETED " (deleted)"

struct walk {
    const struct call *call;
    int links;
    bool no_magic;
    bool no_symlinks; /* the last open_fast met no symlink */
};

static int open_path(int base, const char *path, int flags, uint64_t resolve)
{
    struct open_how how = {.flags = O_PATH | O_CLOEXEC | (unsigned)flags, .resolve = resolve};
    return (int)or_errno(syscall(SYS_openat2, base, path, &how, sizeof how));
}

static bool same_file(const char *path, const struct stat *status)
{
    struct stat named;
    return lstat(path, &named) == 0 && named.st_dev == status->st_dev &&
           named.st_ino == status->st_ino;
}

static bool is_memory_file(const struct stat *status)
{
    scoped_fd int sample = memfd_create("", MFD_CLOEXEC);
    struct stat known;
    return sample >= 0 && fstat(sample, &known) == 0 && known.st_dev == status->st_dev;
}

/* The path of a descriptor. A deleted file gets the path that it had. */
int fd_current_path(int fd, char *path, bool *unlinked)
{
    *unlinked = false;
    ssize_t length = fd_read_path(fd, path, PATH_MAX);
    if (length < 0 || length == PATH_MAX)
        return length < 0 ? (int)length : -ENAMETOOLONG;
    path[length] = '\0';
    ssize_t name_length = length - (ssize_t)strlen(DELETED);
    struct stat status;
    if (name_length <= 0 || strcmp(path + name_length, DELETED) != 0 || fstat(fd, &status) < 0 ||
        same_file(path, &status))
        return 0;
    path[name_length] = '\0';
    *unlinked = true;
    if (is_memory_file(&status))
        memmove(path, path + 1, (size_t)name_length);
    return 0;
}

static int path_of(int fd, char *path)
{
    return fd_current_path(fd, path, &(bool){false});
}

int entry_current_path(int directory, const char *name, char *path)
{
    int error = path_of(directory, path);
    if (error)
        return error;
    size_t length = strlen(path), start = length == 1 ? 0 : length;
    size_t size = strcspn(name, "/");
    if (start + size + 2 > PATH_MAX)
        return -ENAMETOOLONG;
    path[start] = '/';
    *(char *)mempcpy(path + start + 1, name, size) = '\0';
    return 0;
}

/* The fast path: the kernel resolves all but the last component. Returns -ELOOP if the path must be
 * walked instead. */
static int open_fast(struct walk *walk, int base, const char *path, int flags)
{
    scoped_fd int fd = open_path(base, path, flags, RESOLVE_NO_SYMLINKS);
    if (fd == -EACCES && credentials_differ())
        return -ELOOP; /* see open_entry */
    walk->no_symlinks = fd != -ELOOP;
    if (walk->no_symlinks)
        return fd < 0 ? fd : scoped_take(&fd);
    fd = open_path(base, path, flags, RESOLVE_NO_MAGICLINKS);
    struct stat status;
    return fd < 0 || fstat(fd, &status) < 0 || procfs_contains(fd, &status) ? -ELOOP
                                                                            : scoped_take(&fd);
}

static int open_entry(const struct call *call, int directory, const char *name)
{
    int fd = open_path(directory, name, O_NOFOLLOW, 0);
    char path[PATH_MAX];
    if (fd != -EACCES || path_of(directory, path) || !procfs_suspend_for(call, path))
        return fd;
    fd = open_path(directory, name, O_NOFOLLOW, 0);
    credentials_resume(call, true);
    return fd;
}

/* The links in /proc/PID lead to objects, not to paths, and only the kernel can follow them. */
static int follow_magic_link(const struct walk *walk, int directory, const char *name,
                             const char *path)
{
    int error = walk->no_magic ? -ELOOP : procfs_check(walk->call, path);
    if (error)
        return error;
    const char *entry;
    bool own =
        credentials_differ() && procfs_owner(path, &entry) == proc_thread_group(walk->call->tid);
    bool suspended = own && credentials_suspend();
    scoped_fd int fd = open_path(directory, name, 0, 0);
    error = fd < 0 ? fd : procfs_check_object(walk->call, path, fd);
    credentials_resume(walk->call, suspended);
    return error ? error : scoped_take(&fd);
}

/* Puts the text of a link in `target` and returns -EAGAIN, or follows it and returns the object. */
static int follow(struct walk *walk, int directory, const char *name, int link,
                  const struct stat *status, char *target)
{
    if (++walk->links > MAX_SYMLINKS)
        return -ELOOP;
    if (procfs_contains(link, status)) {
        int error = path_of(link, target);
        bool self = strcmp(target, "/proc/self") == 0;
        if (error || (!self && strcmp(target, "/proc/thread-self") != 0 &&
                      strcmp(target, "/proc/mounts") != 0 && strcmp(target, "/proc/net") != 0))
            return error ? error : follow_magic_link(walk, directory, name, target);
        if (self || strcmp(name, "thread-self") == 0) {
            pid_t tid = walk->call->tid, pid = proc_thread_group(tid);
            snprintf(target, PATH_MAX, self ? "%d" : "%d/task/%d", pid, tid);
            return caller_is_waiting(walk->call) ? -EAGAIN : -ESRCH;
        }
    }
    /* fs.protected_symlinks guards others' links in sticky directories; the kernel knows when. */
    struct stat parent;
    if (status->st_uid != geteuid() && fstat(directory, &parent) == 0 && parent.st_mode & S_ISVTX &&
        fstatat(directory, name, &parent, 0) < 0 && errno == EACCES)
        return -EACCES;
    ssize_t length = or_errno(readlinkat(link, "", target, PATH_MAX - 1));
    if (length < 0)
        return (int)length;
    target[length] = '\0';
    return -EAGAIN;
}

static int open_directory(struct walk *walk, int base, const char *path);

static int step(struct walk *walk, int directory, const char *name)
{
    scoped_fd int fd = open_entry(walk->call, directory, name);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return fd < 0 ? fd : -errno;
    if (!S_ISLNK(status.st_mode))
        return scoped_take(&fd);
    char target[PATH_MAX];
    int followed = follow(walk, directory, name, fd, &status, target);
    return followed == -EAGAIN ? open_directory(walk, directory, target) : followed;
}

static int open_directory(struct walk *walk, int base, const char *path)
{
    int current = open_fast(walk, base, path, O_DIRECTORY);
    if (current != -ELOOP)
        return current;
    current = open_path(base, *path == '/' ? "/" : ".", 0, 0);
    while (current >= 0 && *(path += strspn(path, "/"))) {
        char name[LONGEST_NAME + 1];
        size_t length = strcspn(path, "/");
        scoped_fd int directory = current;
        if (length > LONGEST_NAME)
            return -ENAMETOOLONG;
        *(char *)mempcpy(name, path, length) = '\0';
        path += length;
        current = step(walk, directory, name);
    }
    walk->no_symlinks = false;
    return current;
}

/* Where the last component starts. */
static size_t last_component(const char *path)
{
    size_t end = strlen(path);
    while (end && path[end - 1] == '/')
        end--;
    while (end && path[end - 1] != '/')
        end--;
    return end;
}

static bool is_dots(const char *name)
{
    size_t dots = strspn(name, ".");
    return dots <= 2 && (!name[dots] || name[dots] == '/');
}

/* Cuts the last component off `path` into resolved->name, leaving its directory. */
static int split(char *path, struct resolved_path *resolved)
{
    if (!path[strspn(path, "/")]) {
        strcpy(resolved->name, "/");
        return 0;
    }
    size_t start = last_component(path), length = strcspn(path + start, "/");
    if (length > LONGEST_NAME)
        return -ENAMETOOLONG;
    length += path[start + length] == '/';
    *(char *)mempcpy(resolved->name, path + start, length) = '\0';
    strcpy(path + start, start ? "" : ".");
    return 0;
}

static int set_object(struct resolved_path *resolved, int object)
{
    scoped_close(&resolved->object);
    resolved->object = object < 0 ? -1 : object;
    return object < 0 ? object : (int)or_errno(fstat(object, &resolved->status));
}

static int open_last_component(const struct call *call, struct resolved_path *resolved, char *name)
{
    size_t length = resolved->name[0] == '/' ? 1 : strcspn(resolved->name, "/");
    *(char *)mempcpy(name, resolved->name, length) = '\0';
    return set_object(resolved, open_entry(call, resolved->parent, name));
}

/* `path` is a buffer of PATH_MAX + 1 bytes, used up on the way. */
static int walk_to_entry(struct walk *walk, int base, char *path, unsigned flags,
                         struct resolved_path *resolved)
{
    for (;;) {
        int error = split(path, resolved);
        int parent = error ? error : open_directory(walk, base, path);
        if (parent < 0)
            return parent;
        scoped_close(&resolved->parent);
        base = resolved->parent = parent;

        char name[LONGEST_NAME + 1];
        error = open_last_component(walk->call, resolved, name);
        bool slash = strchr(resolved->name, '/');
        bool follows =
            flags & LOOKUP_ENTRY ? flags & LOOKUP_FOLLOW && !slash : flags & LOOKUP_FOLLOW || slash;
        if (error || !S_ISLNK(resolved->status.st_mode) || !follows)
            return error == -ENOENT && flags & LOOKUP_ENTRY ? 0 : error;

        if (!resolved->link[0] && (error = entry_current_path(parent, name, resolved->link)))
            return error;
        int followed = follow(walk, parent, name, resolved->object, &resolved->status, path);
        if (followed != -EAGAIN) {
            close(scoped_take(&resolved->parent));
            resolved->through_fd = true;
            return set_object(resolved, followed);
        }
        if (slash)
            strcat(path, "/");
    }
}

static int check_procfs(const struct call *call, const struct resolved_path *resolved)
{
    if (resolved->object < 0) /* nothing can be made in /proc, so trying is no denial */
        return path_beneath(resolved->path, "/proc") ? -ENOENT : 0;
    return procfs_contains(resolved->object, &resolved->status) ? procfs_check(call, resolved->path)
                                                                : 0;
}

static int name_and_check(const struct call *call, struct resolved_path *resolved)
{
    int error = resolved->parent >= 0 && !is_dots(resolved->name)
                    ? entry_current_path(resolved->parent, resolved->name, resolved->path)
                    : path_of(resolved->object, resolved->path);
    return error ? error : check_procfs(call, resolved);
}

int resolve_descriptor(const struct call *call, int fd, struct resolved_path *resolved)
{
    int error = set_object(resolved, fd);
    return error ? error : name_and_check(call, resolved);
}

static bool is_canonical(const char *path)
{
    for (; *path == '/'; path += 1 + strcspn(path + 1, "/"))
        if (is_dots(path + 1))
            return false;
    return !*path;
}

static int open_base(const struct call *call, int dirfd)
{
    return dirfd < 0 && dirfd != AT_FDCWD ? -EBADF : caller_open_directory(call, dirfd);
}

static int resolve_empty(const struct call *call, int fd, struct resolved_path *resolved)
{
    int opened = fd < 0 && fd != AT_FDCWD ? -EBADF : caller_open_fd(call, fd);
    int error = resolve_descriptor(call, opened, resolved);
    return error ? error : procfs_check_descriptor(call, fd, resolved->path, resolved->object);
}

int resolve_path(const struct call *call, int dirfd, const char *path, unsigned flags,
                 struct resolved_path *resolved)
{
    if (!*path)
        return flags & LOOKUP_EMPTY ? resolve_empty(call, dirfd, resolved) : -ENOENT;
    scoped_fd int base = *path == '/' ? -1 : open_base(call, dirfd);
    if (*path != '/' && base < 0)
        return base;

    struct walk walk = {.call = call, .no_magic = flags & LOOKUP_NO_MAGIC};
    int error = flags & LOOKUP_ENTRY
                    ? -ELOOP
                    : set_object(resolved, open_fast(&walk, base, path, O_NOFOLLOW));
    if (!error && (!S_ISLNK(resolved->status.st_mode) || !(flags & LOOKUP_FOLLOW))) {
        if (!walk.no_symlinks || !is_canonical(path))
            return name_and_check(call, resolved);
        snprintf(resolved->path, sizeof resolved->path, "%s", path);
        return check_procfs(call, resolved);
    }
    if (error && error != -ELOOP)
        return error;

    char rest[PATH_MAX + 1];
    snprintf(rest, PATH_MAX, "%s", path);
    error = walk_to_entry(&walk, base, rest, flags, resolved);
    if (!error && !(flags & LOOKUP_ENTRY) && strchr(resolved->name, '/') &&
        !S_ISDIR(resolved->status.st_mode))
        return -ENOTDIR;
    return error ? error : name_and_check(call, resolved);
}

/* For a file to be made: its directory, and if the name is a dangling link, where that leads. */
static int find_entry_within(const struct call *call, int base, const char *given, unsigned flags,
                             uint64_t resolve, struct resolved_path *resolved)
{
    char path[PATH_MAX + 1], name[LONGEST_NAME + 1], target[PATH_MAX];
    snprintf(path, PATH_MAX, "%s", given);
    for (int links = 0; links < MAX_SYMLINKS; links++) {
        int error = split(path, resolved);
        int parent = error ? error : open_path(base, path, O_DIRECTORY, resolve);
        if (parent < 0)
            return parent;
        scoped_close(&resolved->parent);
        resolved->parent = parent;
        error = open_last_component(call, resolved, name);
        if (error || !S_ISLNK(resolved->status.st_mode) || !(flags & LOOKUP_FOLLOW))
            return error == -ENOENT ? 0 : error;
        ssize_t length = readlinkat(resolved->object, "", target, sizeof target);
        size_t start = length > 0 && target[0] != '/' && strcmp(path, ".") != 0 ? strlen(path) : 0;
        if (length <= 0 || start + (size_t)length >= PATH_MAX)
            return -ENAMETOOLONG;
        *(char *)mempcpy(path + start, target, (size_t)length) = '\0';
    }
    return -ELOOP;
}

int resolve_path_within(const struct call *call, int dirfd, const char *path, unsigned flags,
                        uint64_t resolve, struct resolved_path *resolved)
{
    if (!(resolve & ~(uint64_t)RESOLVE_NO_MAGICLINKS) || !*path)
        return resolve_path(call, dirfd, path, flags | (resolve ? LOOKUP_NO_MAGIC : 0), resolved);
    bool needs_base = *path != '/' || resolve & RESOLVE_IN_ROOT;
    scoped_fd int base = needs_base ? open_base(call, dirfd) : -1;
    if (needs_base && base < 0)
        return base;
    resolve |= RESOLVE_NO_MAGICLINKS; /* they would be the supervisor's */
    int error = set_object(resolved,
                           open_path(base, path, flags & LOOKUP_FOLLOW ? 0 : O_NOFOLLOW, resolve));
    if (!error && procfs_contains(resolved->object, &resolved->status) &&
        !(resolve & RESOLVE_IN_ROOT))
        return resolve_path(call, dirfd, path, flags, resolved);
    const char *last = path + last_component(path);
    bool slash = strchr(last, '/') && !is_dots(last); /* then the entry is never followed */
    if (flags & LOOKUP_ENTRY && (error == -ENOENT || slash))
        error = find_entry_within(call, base, path, slash ? 0 : flags, resolve, resolved);
    return error ? error : name_and_check(call, resolved);
}

void resolved_path_close(struct resolved_path *resolved)
{
    scoped_close(&resolved->parent);
    scoped_close(&resolved->object);
    resolved->parent = resolved->object = -1;
    resolved->link[0] = '\0';
    resolved->through_fd = false;
}
