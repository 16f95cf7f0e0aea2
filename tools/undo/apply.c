/* Makes the single changes of a revert, recording each in the revert's own journal first. */
#include "tools/undo/apply.h"

#include "interpose/journal/content.h"
#include "policy/base/file.h"
#include "policy/base/scoped.h"
#include "tools/command.h"
#include "tools/undo/check.h"
#include "tools/undo/metadata.h"
#include "tools/undo/retimed.h"

#include <fcntl.h>
#include <time.h>

#define SET_ID (S_ISUID | S_ISGID)

static int prepare(struct apply *apply, const struct journal_change *change)
{
    int unsaved, error = journal_prepare(apply->journal, change, &unsaved);
    apply->unsaved |= unsaved && !error;
    return error && unsaved ? -unsaved : error;
}

/* `result` is that of the system call that made the change. */
static int conclude(struct apply *apply, const struct journal_change *change, long result)
{
    int error = result < 0 ? -errno : 0;
    if (error)
        journal_cancel(apply->journal);
    else
        journal_commit(apply->journal, change);
    return error;
}

/* For a change that takes several calls, and so may be made in part. */
static int announce(struct apply *apply, enum journal_action action, const struct file_ref *file)
{
    struct journal_change change = {action, .file = *file};
    return prepare(apply, &change) ?: conclude(apply, &change, 0);
}

static int before_chmod(const struct file_ref *file, void *apply)
{
    return announce(apply, ACTION_METADATA, file);
}

void apply_start(struct apply *apply)
{
    apply->effect->cursor.before_chmod = before_chmod;
    apply->effect->cursor.context = apply;
}

void apply_advance(struct apply *apply)
{
    const struct revert_request *request = apply->request;
    if (apply->done < apply->total && request->progress)
        request->progress(++apply->done, apply->total, request->context);
}

char *apply_temporary(const char *path, bool inside, unsigned number)
{
    int length = inside ? (int)strlen(path) : (int)(strrchr(path, '/') - path);
    return string_format("%.*s/.cordon-undo-%ld-%u", length, path, (long)getpid(), number);
}

bool apply_may_stage(const struct apply *apply, const char *stage, const char *path)
{
    const struct policy *policy = apply->request->limit ?: apply->request->skips;
    if (!policy)
        return true;
    policy = policy_enforced(policy);
    return policy_cover(policy, OP_WRITE, stage) == COVER_NONE ||
           policy_same_beneath(policy, stage, path);
}

static int reach(struct apply *apply, const char *path, mode_t access, struct file_ref *file)
{
    return cursor_reach(&apply->effect->cursor, path, access, file);
}

static int look(struct apply *apply, const char *path, struct stat *status)
{
    return cursor_lstat(&apply->effect->cursor, path, status);
}

static int remove_entries(struct apply *apply, const char *path)
{
    struct listed_entry *entries;
    long count = cursor_list(&apply->effect->cursor, path, &entries);
    int error = count < 0 ? (int)count : 0;
    for (long i = 0; i < count; i++) {
        scoped_free char *child = path_child(path, entries[i].name);
        error = apply_remove(apply, child) ?: error;
        apply_advance(apply);
    }
    cursor_free_list(entries, count);
    return error;
}

int apply_remove(struct apply *apply, const char *path)
{
    struct stat status;
    int error = look(apply, path, &status);
    if (error)
        return error == -ENOENT || error == -ENOTDIR ? 0 : error;
    if (!check_permits(apply->request, OP_DELETE, path, 0))
        return -EACCES;
    int flags = S_ISDIR(status.st_mode) ? AT_REMOVEDIR : 0;
    struct journal_change change = {.action = ACTION_REMOVE};
    return (flags ? remove_entries(apply, path) : 0)
               ?: reach(apply, path, S_IWUSR, &change.file)
               ?: prepare(apply, &change)
               ?: conclude(apply, &change, unlinkat(change.file.directory, change.file.name, flags));
}

/* A directory must be writable to get another parent. */
static int rename_entry(struct apply *apply, const struct journal_change *change)
{
    const struct file_ref *from = &change->file, *to = &change->to;
    struct stat status;
    if (fstatat(from->directory, from->name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return -errno;
    mode_t mode = status.st_mode & 07777;
    bool opened = S_ISDIR(status.st_mode) && !(mode & S_IWUSR) && before_chmod(from, apply) == 0 &&
                  set_mode(from, mode | S_IWUSR) == 0;
    int error = prepare(apply, change)
                    ?: conclude(apply, change,
                                renameat(from->directory, from->name, to->directory, to->name));
    if (opened)
        set_mode(error ? from : to, mode);
    return error;
}

static int link_entry(struct apply *apply, const struct journal_change *change)
{
    /* Recorded as a new name alone: the revert will not write through it. */
    struct journal_change creation = {ACTION_CREATE, .file = change->to};
    return prepare(apply, &creation)
               ?: conclude(apply, &creation,
                           linkat(change->file.directory, change->file.name, change->to.directory,
                                  change->to.name, 0));
}

static int change_pair(struct apply *apply, enum journal_action action, const char *from,
                       const char *to)
{
    struct cursor second = {.before_chmod = before_chmod, .context = apply};
    struct journal_change change = {.action = action};
    int error = reach(apply, to, S_IWUSR, &change.to);
    size_t parent = (size_t)(strrchr(to, '/') - to) + 1;
    if (!error && strncmp(from, to, parent) == 0 && !strchr(from + parent, '/'))
        change.file = (struct file_ref){change.to.directory, from + parent, .path = from};
    else if (!error)
        error = cursor_reach(&second, from, action == ACTION_LINK ? 0 : S_IWUSR, &change.file);
    if (!error)
        error = (action == ACTION_LINK ? link_entry : rename_entry)(apply, &change);
    cursor_release(&second);
    return error;
}

int apply_rename(struct apply *apply, const char *from, const char *to)
{
    return change_pair(apply, ACTION_RENAME, from, to);
}

static int make_directory(struct apply *apply, enum journal_action action, const char *path,
                          mode_t mode)
{
    if (!check_permits(apply->request, OP_WRITE, path, S_IFDIR))
        return -EACCES;
    struct journal_change change = {.action = action};
    return reach(apply, path, S_IWUSR, &change.file)
               ?: prepare(apply, &change)
               ?: conclude(apply, &change, mkdirat(change.file.directory, change.file.name, mode));
}

int apply_parents(struct apply *apply, const char *path)
{
    struct file_ref file;
    int error = reach(apply, path, 0, &file);
    if (error != -ENOENT)
        return error;
    scoped_free char *parent = file_parent(path);
    return apply_parents(apply, parent) ?: make_directory(apply, ACTION_CREATE, parent, 0777);
}

int apply_new_tree(struct apply *apply, const char *path)
{
    struct stat status;
    return look(apply, path, &status) == -ENOENT
               ? make_directory(apply, ACTION_CREATE_TREE, path, 0700)
               : -EEXIST;
}

int apply_directory(struct apply *apply, const char *path, mode_t mode)
{
    struct stat status;
    if (look(apply, path, &status) == 0 && S_ISDIR(status.st_mode))
        return 0;
    return apply_parents(apply, path) ?: apply_remove(apply, path) ?: make_directory(apply, ACTION_CREATE, path, mode);
}

static struct timespec timespec_of(struct journal_time time)
{
    return (struct timespec){(time_t)time.seconds, (long)time.nanoseconds};
}

/* Only root can give a file away, so another's file comes back as the user's, and not set-id. */
static int set_on_descriptor(int fd, const struct image *image, bool is_new)
{
    const struct file_state *state = &image->state;
    struct stat status;
    if (fstat(fd, &status) < 0)
        return -errno;
    mode_t mode = state->mode & 07777;
    if ((status.st_uid != state->user || status.st_gid != state->group) &&
        fchown(fd, state->user, state->group) < 0) {
        bool has_group = fchown(fd, (uid_t)-1, state->group) == 0;
        mode &= has_group ? ~S_ISUID : ~SET_ID;
    }
    int error =
        image->unopened ? 0 : restore_attributes(fd, image->attributes, image->attributes_size);
    if (!image->unopened && (!is_new || state->inode_flags))
        error = restore_inode_flags(fd, state->inode_flags) ?: error;
    struct timespec times[] = {timespec_of(state->accessed), timespec_of(state->modified)};
    if (fchmod(fd, mode) < 0 || futimens(fd, times) < 0)
        error = -errno;
    return error;
}

static int set_on_name(const struct file_ref *file, const struct file_state *state)
{
    struct timespec times[] = {timespec_of(state->accessed), timespec_of(state->modified)};
    if (fchownat(file->directory, file->name, state->user, state->group, AT_SYMLINK_NOFOLLOW) < 0 &&
        errno != EPERM && errno != EINVAL)
        return -errno;
    if (!S_ISLNK(state->mode) && set_mode(file, state->mode & 07777) < 0)
        return -errno;
    return (int)or_errno(utimensat(file->directory, file->name, times, AT_SYMLINK_NOFOLLOW));
}

/* Opens a file that is there, after giving its owner the rights that setting attributes needs. */
static int open_to_change(const struct file_ref *file, const struct stat *status, int access)
{
    mode_t needed = S_IRUSR | S_IWUSR;
    if ((status->st_mode & needed) != needed)
        set_mode(file, (status->st_mode & 07777) | needed);
    int flags = access | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
    scoped_fd int fd = openat(file->directory, file->name, flags);
    struct stat opened;
    if (fd < 0 || fstat(fd, &opened) < 0)
        return -errno;
    return opened.st_ino == status->st_ino ? scoped_take(&fd) : -ESTALE;
}

/* Whoever may write to another's file can change its time, but cannot set it back. */
static int unless_anothers(int error, const struct stat *status)
{
    return (error == -EPERM || error == -EACCES) && status->st_uid != geteuid() ? 0 : error;
}

static int begin_in_place(struct apply *apply, const char *path, enum journal_action action,
                          struct file_ref *file, struct stat *status)
{
    if (!check_permits(apply->request, OP_WRITE, path, 0))
        return -EACCES;
    return look(apply, path, status) ?: reach(apply, path, 0, file) ?: announce(apply, action, file);
}

static void note_inode(struct apply *apply, const char *path, const struct image *image)
{
    struct stat status;
    if (!image->state.inode || look(apply, path, &status) < 0 ||
        status.st_ino == image->state.inode)
        return;
    struct retimed_entry entry = {(uint64_t)status.st_size, version_of_status(&status).modified,
                                  .inode = status.st_ino, .earlier_inode = image->state.inode};
    fwrite(&entry, sizeof entry, 1, apply->retimed);
}

int apply_metadata(struct apply *apply, const char *path, const struct image *image)
{
    struct file_ref file;
    struct stat status;
    int error = begin_in_place(apply, path, ACTION_METADATA, &file, &status);
    if (error || (status.st_mode ^ image->state.mode) & S_IFMT)
        return error ?: -ESTALE;
    if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
        return unless_anothers(set_on_name(&file, &image->state), &status);
    scoped_fd int fd = open_to_change(&file, &status, O_RDONLY);
    error = unless_anothers(fd < 0 ? fd : set_on_descriptor(fd, image, false), &status);
    if (!error && S_ISREG(status.st_mode))
        note_inode(apply, path, image);
    return error;
}

int apply_time(struct apply *apply, const char *path, struct journal_time modified)
{
    struct file_ref file;
    struct stat status;
    struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, timespec_of(modified)};
    if (look(apply, path, &status) == 0 && same_time(version_of_status(&status).modified, modified))
        return 0;
    return begin_in_place(apply, path, ACTION_METADATA, &file, &status)
               ?: unless_anothers((int)or_errno(utimensat(file.directory, file.name, times,
                                                          AT_SYMLINK_NOFOLLOW)),
                                  &status);
}

/* The clock is read for each file, since the kernel's own time stamps are too coarse to tell files
 * apart by. */
int apply_present_time(struct apply *apply, const char *path)
{
    if (apply->request->old_times)
        return 0;
    struct timespec now;
    struct stat before, after;
    clock_gettime(CLOCK_REALTIME, &now);
    int error = look(apply, path, &before)
                    ?: apply_time(apply, path, (struct journal_time){now.tv_sec, now.tv_nsec})
                    ?: look(apply, path, &after);
    if (!error) {
        struct retimed_entry entry = {(uint64_t)after.st_size, version_of_status(&after).modified,
                                      .earlier = version_of_status(&before).modified};
        fwrite(&entry, sizeof entry, 1, apply->retimed);
    }
    return error;
}

/* A small file takes two system calls this way, and seven through content_copy. */
static int fill(struct apply *apply, int fd, const struct image *image)
{
    int error = apply->cannot_clone ? -EOPNOTSUPP : content_clone(image->content, fd);
    apply->cannot_clone = error == -EOPNOTSUPP;
    char bytes[32 << 10];
    if (error && image->state.size < sizeof bytes &&
        pread(image->content, bytes, sizeof bytes, 0) == (ssize_t)image->state.size)
        return file_write_fd(fd, bytes, image->state.size);
    return error ? content_copy(image->content, fd) : 0;
}

int apply_rewrite(struct apply *apply, const char *path, const struct image *image)
{
    struct file_ref file;
    struct stat status;
    int error = begin_in_place(apply, path, ACTION_WRITE, &file, &status);
    if (error || !S_ISREG(status.st_mode))
        return error ?: -ESTALE;
    scoped_fd int fd = open_to_change(&file, &status, O_WRONLY);
    if (fd < 0)
        return fd;
    error = (int)or_errno(ftruncate(fd, 0)) ?: fill(apply, fd, image) ?: unless_anothers(set_on_descriptor(fd, image, false), &status);
    if (!error)
        note_inode(apply, path, image);
    return error;
}

/* At a name that is free. Leaves nothing there if it cannot write all of the content. */
static int create(struct apply *apply, const char *path, const struct image *image)
{
    struct journal_change change = {.action = ACTION_CREATE};
    const struct file_ref *file = &change.file;
    int error = reach(apply, path, S_IWUSR, &change.file) ?: prepare(apply, &change);
    if (error)
        return error;
    mode_t mode = image->state.mode;
    if (S_ISLNK(mode))
        return conclude(apply, &change, symlinkat(image->link_text, file->directory, file->name))
                   ?: set_on_name(file, &image->state);
    if (!S_ISREG(mode)) {
        errno = -make_special_file(file->directory, file->name, mode & (S_IFMT | 0600));
        return conclude(apply, &change, errno ? -1 : 0) ?: set_on_name(file, &image->state);
    }
    scoped_fd int fd =
        openat(file->directory, file->name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if ((error = conclude(apply, &change, fd)))
        return error;
    if ((error = fill(apply, fd, image)))
        unlinkat(file->directory, file->name, 0);
    return error ?: set_on_descriptor(fd, image, true);
}

/* Where it is safe, what is replaced stays until its successor is whole. */
static int replace(struct apply *apply, const char *path, const struct stat *old,
                   const struct image *image, const char *existing)
{
    scoped_free char *draft = apply_temporary(path, false, ++apply->temporaries);
    if (!apply_may_stage(apply, draft, path))
        return apply_remove(apply, path)
                   ?: image ? create(apply, path, image)
                            : change_pair(apply, ACTION_LINK, existing, path);
    int error = (image ? create(apply, draft, image) : change_pair(apply, ACTION_LINK, existing, draft))
                    ?: (S_ISDIR(old->st_mode) ? apply_remove(apply, path) : 0)
                    ?: apply_rename(apply, draft, path);
    struct file_ref file;
    if (error && reach(apply, draft, 0, &file) == 0)
        unlinkat(file.directory, file.name, 0);
    return error;
}

static bool has_content(struct apply *apply, const char *path, const struct stat *status,
                        const struct image *image)
{
    if ((uint64_t)status->st_size != image->state.size ||
        !same_time(version_of_status(status).modified, image->state.modified))
        return false;
    scoped_fd int fd = cursor_open(&apply->effect->cursor, path);
    return same_content(fd, image->content);
}

int apply_file(struct apply *apply, const char *path, const struct image *image, bool was_file)
{
    if (!check_permits(apply->request, OP_WRITE, path, image->state.mode))
        return -EACCES;
    struct stat old;
    bool is_regular = S_ISREG(image->state.mode);
    int error = journal_covers(apply->journal, path) ? look(apply, path, &old) : -ENOENT;
    if (error == -ENOENT) {
        error = apply_parents(apply, path) ?: create(apply, path, image);
    } else if (!error && is_regular && S_ISREG(old.st_mode)) {
        was_file = !has_content(apply, path, &old, image);
        /* The same file in place, if it is unchanged, is another's, or cannot be replaced. */
        bool is_same = old.st_ino == image->state.inode && old.st_nlink == 1;
        if (is_same && !was_file)
            return apply_metadata(apply, path, image);
        error =
            is_same && old.st_uid != geteuid() ? -EPERM : replace(apply, path, &old, image, NULL);
        if (error == -EPERM || error == -EACCES || error == -EBUSY || error == -EROFS)
            error = apply_rewrite(apply, path, image);
    } else if (!error) {
        error = replace(apply, path, &old, image, NULL);
    }
    if (!error)
        note_inode(apply, path, image);
    return error ?: is_regular && was_file ? apply_present_time(apply, path) : 0;
}

int apply_link(struct apply *apply, const char *existing, const char *path)
{
    struct stat source, old;
    int error = look(apply, existing, &source);
    if (error || !check_permits(apply->request, OP_WRITE, path, source.st_mode))
        return error ?: -EACCES;
    bool is_free = look(apply, path, &old) < 0;
    if (!is_free && old.st_ino == source.st_ino && old.st_dev == source.st_dev)
        return 0;
    if (!apply_may_stage(apply, existing, path))
        return -EXDEV;
    if (is_free)
        return apply_parents(apply, path) ?: change_pair(apply, ACTION_LINK, existing, path);
    return replace(apply, path, &old, NULL, existing);
}
