/* Reads whole files, replaces them atomically, and takes paths apart. */
#include "policy/base/file.h"

#include "policy/base/memory.h"
#include "policy/base/path.h"
#include "policy/base/scoped.h"

#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_DRAFTS = 100 };

int file_read_fd(int fd, size_t limit, char **data, size_t *size)
{
    scoped_free char *buffer = NULL;
    size_t used = 0;
    for (size_t room = 0;;) {
        if (used == room) {
            room = room ? room * 2 : 4096;
            char *larger = realloc(buffer, room + 1);
            if (!larger)
                return -ENOMEM;
            buffer = larger;
        }
        ssize_t got = read(fd, buffer + used, room - used);
        if (got == 0)
            break;
        if (got < 0 && errno != EINTR)
            return -errno;
        used += got < 0 ? 0 : got;
        if (used > limit)
            return -EFBIG;
    }
    buffer[used] = '\0';
    *data = buffer;
    *size = used;
    buffer = NULL;
    return 0;
}

static int read_regular(const char *path, int flags, size_t limit, char **data, size_t *size)
{
    scoped_fd int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | flags);
    struct stat info;
    if (fd < 0 || fstat(fd, &info) < 0)
        return -errno;
    if (!S_ISREG(info.st_mode))
        return S_ISDIR(info.st_mode) ? -EISDIR : -ENODEV;
    return (size_t)info.st_size > limit ? -EFBIG : file_read_fd(fd, limit, data, size);
}

int file_read(const char *path, size_t limit, char **data, size_t *size)
{
    return read_regular(path, 0, limit, data, size);
}

int file_read_no_link(const char *path, size_t limit, char **data, size_t *size)
{
    return read_regular(path, O_NOFOLLOW, limit, data, size);
}

int file_read_stream(const char *path, size_t limit, char **data, size_t *size)
{
    scoped_fd int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    return fd < 0 ? -errno : file_read_fd(fd, limit, data, size);
}

int file_write_fd(int fd, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(fd, (const char *)data + done, size - done);
        if (written < 0 && errno != EINTR)
            return -errno;
        done += written < 0 ? 0 : written;
    }
    return 0;
}

/* Not mkstemp, which would keep the umask and a default ACL from applying. The built-in policy
 * denies the first name, or a running command could rewrite the draft of a protected file. */
static int open_temporary(const char *path, mode_t mode, char **temporary)
{
    scoped_free char *directory = file_parent(path);
    int fd = -EEXIST;
    for (int attempt = 0; fd == -EEXIST && attempt < MAX_DRAFTS; attempt++) {
        free(*temporary);
        *temporary =
            attempt ? string_format("%s/.cordon-%ld-%d.tmp", directory, (long)getpid(), attempt)
                    : file_join(directory, ".cordon.tmp");
        fd = or_errno(open(*temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
    }
    return fd;
}

static int copy_identity(int fd, const struct stat *old)
{
    /* A user who may write another's file but not give one away still gets the edit. */
    if (fchown(fd, old->st_uid, old->st_gid) < 0 && errno != EPERM && errno != EINVAL)
        return -errno;
    return or_errno(fchmod(fd, old->st_mode & 07777));
}

/* Writes a new file beside `path`, and leaves none behind on failure. */
static int write_temporary(const char *path, const void *data, size_t size, mode_t mode,
                           const struct stat *old, char **temporary)
{
    scoped_fd int fd = open_temporary(path, old ? 0600 : mode, temporary);
    if (fd < 0)
        return fd;
    int error = file_write_fd(fd, data, size);
    if (!error && old)
        error = copy_identity(fd, old);
    if (!error && fsync(fd) < 0 && errno != EINVAL)
        error = -errno;
    if (error)
        unlink(*temporary);
    return error;
}

int file_stage(const char *path, const void *data, size_t size, mode_t new_mode,
               struct staged_file *staged)
{
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (!exists && errno != ENOENT)
        return -errno;
    if (exists && !S_ISREG(old.st_mode))
        return S_ISDIR(old.st_mode) ? -EISDIR : -ENODEV;
    if (exists && access(path, W_OK) < 0)
        return -errno;

    char *temporary = NULL;
    staged->target = file_resolve(path);
    int error =
        write_temporary(staged->target, data, size, new_mode, exists ? &old : NULL, &temporary);
    if (error)
        free(temporary);
    else
        staged->temporary = temporary;
    return error;
}

int file_commit(struct staged_file *staged)
{
    if (rename(staged->temporary, staged->target) < 0)
        return -errno;
    free(staged->temporary);
    staged->temporary = NULL;
    return 0;
}

void file_discard(struct staged_file *staged)
{
    if (staged->temporary)
        unlink(staged->temporary);
    free(staged->temporary);
    free(staged->target);
}

int file_replace(const char *path, const void *data, size_t size, mode_t new_mode)
{
    scoped_staged struct staged_file staged = {0};
    int error = file_stage(path, data, size, new_mode, &staged);
    return error ? error : file_commit(&staged);
}

int file_create(const char *path, const void *data, size_t size, mode_t mode)
{
    scoped_free char *temporary = NULL;
    int error = write_temporary(path, data, size, mode, NULL, &temporary);
    if (error)
        return error;
    error = or_errno(link(temporary, path));
    if (error == -EPERM || error == -ENOTSUP) {
        /* No hard links on this file system: claim the name first, then fill it. */
        scoped_fd int claim = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        error = claim < 0 ? -errno : or_errno(rename(temporary, path));
        if (!error)
            return 0; /* the draft's name may be another's by now */
    }
    unlink(temporary);
    return error;
}

int file_make_directories(const char *path, mode_t mode)
{
    int error = or_errno(mkdir(path, mode));
    if (error == -ENOENT) {
        scoped_free char *parent = file_parent(path);
        if (strlen(parent) < strlen(path))
            error = file_make_directories(parent, mode);
        if (!error)
            error = or_errno(mkdir(path, mode));
    }
    struct stat info;
    if (error && stat(path, &info) == 0)
        return S_ISDIR(info.st_mode) ? 0 : -ENOTDIR;
    return error;
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *walk)
{
    (void)info, (void)type, (void)walk;
    return remove(path) < 0 && errno != ENOENT ? -1 : 0;
}

int file_remove_tree(const char *directory)
{
    return nftw(directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS) < 0 && errno != ENOENT ? -errno
                                                                                         : 0;
}

const char *file_error(int error)
{
    return error == -ENODEV ? "Not a regular file" : strerror(-error);
}

const char *file_state_remedy(int error)
{
    return error == -ENOSPC || error == -EDQUOT ? "free some space on that file system"
                                                : "set XDG_STATE_HOME to a directory of yours";
}

char *file_join(const char *directory, const char *name)
{
    if (name[0] == '/')
        return string_format("%s", name);
    return string_format("%s/%s", strcmp(directory, "/") == 0 ? "" : directory, name);
}

char *file_parent(const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return string_format(".");
    return string_format("%.*s", slash == path ? 1 : (int)(slash - path), path);
}

char *file_resolve(const char *path)
{
    scoped_free char *cwd = path[0] == '/' ? NULL : getcwd(NULL, 0);
    if (path[0] != '/' && !cwd)
        return string_format("%s", path);
    struct path_walk walk;
    for (path_walk_start(&walk, cwd, path); path_walk_next(&walk);)
        continue;
    return string_format("%s", walk.error == -ENAMETOOLONG ? path : walk.path.data);
}

char *file_find_program(const char *name)
{
    return file_search_program(name, getenv("PATH"));
}

char *file_search_program(const char *name, const char *directories)
{
    for (const char *entry = directories; entry;) {
        int length = strcspn(entry, ":");
        char *path = string_format("%.*s/%s", length ? length : 1, length ? entry : ".", name);
        struct stat info;
        if (stat(path, &info) == 0 && S_ISREG(info.st_mode) && access(path, X_OK) == 0)
            return path;
        free(path);
        entry = entry[length] ? entry + length + 1 : NULL;
    }
    return NULL;
}
