/* Walks to files one directory at a time, following no symlink. */
#include "tools/undo/cursor.h"

#include "policy/base/scoped.h"
#include "tools/command.h"
#include "tools/undo/metadata.h"

#include <fcntl.h>
#include <string.h>

struct cursor_level {
    struct cursor_level *outer;
    int fd;
    size_t length; /* of its path; 0 for the root */
    bool is_own;
    mode_t mode, original_mode;
};

char *path_child(const char *directory, const char *name)
{
    char *path = memory_allocate(strlen(directory) + strlen(name) + 2, 1);
    stpcpy(stpcpy(stpcpy(path, directory), "/"), name);
    return path;
}

int set_mode(const struct file_ref *file, mode_t mode)
{
    return fchmodat(file->directory, file->name, mode, AT_SYMLINK_NOFOLLOW);
}

/* The innermost directory, which is not the root, as an entry of its parent. */
static struct file_ref innermost_entry(const struct cursor *cursor)
{
    const struct cursor_level *outer = cursor->innermost->outer;
    return (struct file_ref){outer->fd, cursor->path + outer->length + 1, .path = cursor->path};
}

static void leave(struct cursor *cursor)
{
    struct cursor_level *level = cursor->innermost;
    if (level->mode != level->original_mode) {
        struct file_ref entry = innermost_entry(cursor);
        set_mode(&entry, level->original_mode);
    }
    close(level->fd);
    cursor->innermost = level->outer;
    cursor->path[level->outer ? level->outer->length : 0] = '\0';
    free(level);
}

void cursor_release(struct cursor *cursor)
{
    while (cursor->innermost)
        leave(cursor);
}

/* A failure shows in the call that needed the access. */
static void grant(struct cursor *cursor, mode_t access)
{
    struct cursor_level *level = cursor->innermost;
    if (!level->is_own || !level->outer || (level->mode & access) == access)
        return;
    struct file_ref entry = innermost_entry(cursor);
    if ((!cursor->before_chmod || cursor->before_chmod(&entry, cursor->context) == 0) &&
        set_mode(&entry, level->mode | access) == 0)
        level->mode |= access;
}

/* Enters the directory that the first `length` bytes of `path` name, one level further in. */
static int enter(struct cursor *cursor, const char *path, size_t length)
{
    struct cursor_level *outer = cursor->innermost;
    memcpy(cursor->path, path, length);
    cursor->path[length] = '\0';
    scoped_fd int fd = outer ? open_for_lookup(outer->fd, cursor->path + outer->length + 1)
                             : open_for_lookup(AT_FDCWD, "/");
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0) {
        cursor->path[outer ? outer->length : 0] = '\0';
        return errno == ELOOP ? -ENOTDIR : -errno;
    }
    mode_t mode = status.st_mode & 07777;
    cursor->innermost = memory_allocate(1, sizeof *outer);
    *cursor->innermost = (struct cursor_level){
        outer, scoped_take(&fd), length, status.st_uid == geteuid(), mode, mode};
    grant(cursor, S_IXUSR);
    return 0;
}

int cursor_reach(struct cursor *cursor, const char *path, mode_t access, struct file_ref *file)
{
    if (strlen(path) >= PATH_MAX)
        return -ENAMETOOLONG;
    const char *slash = strrchr(path, '/');
    for (const struct cursor_level *level; (level = cursor->innermost); leave(cursor))
        if (strncmp(path, cursor->path, level->length) == 0 && path[level->length] == '/')
            break;
    int error = cursor->innermost ? 0 : enter(cursor, path, 0);
    if (!cursor->innermost)
        return error ?: -EIO;
    while (!error && path + cursor->innermost->length < slash)
        error =
            enter(cursor, path, (size_t)(strchr(path + cursor->innermost->length + 1, '/') - path));
    if (error)
        return error;
    grant(cursor, access);
    *file = (struct file_ref){cursor->innermost->fd, slash + 1, .path = path};
    return 0;
}

int cursor_lstat(struct cursor *cursor, const char *path, struct stat *status)
{
    struct file_ref file;
    return cursor_reach(cursor, path, 0, &file)
               ?: (int)or_errno(fstatat(file.directory, file.name, status, AT_SYMLINK_NOFOLLOW));
}

static int open_entry(const struct cursor *cursor, const struct file_ref *file)
{
    int flags = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
    struct stat status;
    if (fstatat(file->directory, file->name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return -errno;
    if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
        return -ENODEV;
    int fd = (int)or_errno(openat(file->directory, file->name, flags));
    mode_t mode = status.st_mode & 07777;
    if (fd != -EACCES ||
        (cursor && cursor->before_chmod && cursor->before_chmod(file, cursor->context) < 0) ||
        set_mode(file, mode | S_IRUSR) < 0)
        return fd;
    fd = (int)or_errno(openat(file->directory, file->name, flags));
    set_mode(file, mode);
    return fd;
}

int open_whatever_mode(int directory, const char *name)
{
    int fd = openat(directory, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    return fd >= 0 ? fd
                   : open_entry(NULL, &(struct file_ref){.directory = directory, .name = name});
}

int cursor_open(struct cursor *cursor, const char *path)
{
    struct file_ref file;
    return cursor_reach(cursor, path, 0, &file) ?: open_entry(cursor, &file);
}

static int by_name(const void *left, const void *right)
{
    return strcmp(((const struct listed_entry *)left)->name,
                  ((const struct listed_entry *)right)->name);
}

long cursor_list(struct cursor *cursor, const char *path, struct listed_entry **entries)
{
    *entries = NULL;
    scoped_fd int fd = cursor_open(cursor, path);
    if (fd < 0)
        return fd;
    scoped_dir DIR *dir = fdopendir(fd);
    if (!dir)
        return -errno;
    scoped_take(&fd);
    size_t count = 0, room = 0;
    for (const struct dirent *entry; (entry = readdir(dir));) {
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        if (count == room) {
            struct listed_entry *larger = memory_allocate(room = 2 * room + 16, sizeof *larger);
            if (count)
                memcpy(larger, *entries, count * sizeof *larger);
            free(*entries);
            *entries = larger;
        }
        (*entries)[count++] =
            (struct listed_entry){string_format("%s", entry->d_name), entry->d_ino, entry->d_type};
    }
    if (count)
        qsort(*entries, count, sizeof **entries, by_name);
    return (long)count;
}

void cursor_free_list(struct listed_entry *entries, long count)
{
    for (long i = 0; i < count; i++)
        free(entries[i].name);
    free(entries);
}
