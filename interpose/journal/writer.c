/* Appends records and saved files to one journal's directory, within its limits. */
#include "interpose/journal/writer.h"

#include "interpose/journal/content.h"
#include "policy/base/buffer.h"
#include "policy/base/scoped.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/statvfs.h>

/* No copy leaves less free than a twentieth of the file system, or this if it is less. */
#define FREE_SPACE_FLOOR (UINT64_C(1) << 30)
#define UNSHARED "unshared"

struct saved_name {
    char text[17];
};

static struct saved_name saved_name(uint64_t offset)
{
    struct saved_name name;
    snprintf(name.text, sizeof name.text, "%" PRIx64, offset);
    return name;
}

/* `fd`, unless it is negative, is the file whose extended attributes follow. */
static int write_record(struct journal_writer *writer, struct journal_record record,
                        const char *path, const char *other, int fd)
{
    struct buffer buffer = {0};
    size_t strings = strlen(path) + strlen(other) + 2;
    buffer_add(&buffer, &record, sizeof record);
    buffer_add(&buffer, path, strlen(path) + 1);
    buffer_add(&buffer, other, strlen(other) + 1);
    if (fd >= 0)
        content_put_attributes(fd, buffer_put, &buffer);
    scoped_free char *bytes = buffer.data;
    size_t size = buffer.size;
    if (buffer.failed)
        return -ENOMEM;
    record.size = (uint32_t)size;
    record.attributes_size = (uint32_t)(size - sizeof record - strings);
    record.flags |= writer->end > writer->change_end ? RECORD_CONTINUES : 0;
    memcpy(bytes, &record, sizeof record);
    memcpy(bytes, &(uint64_t){journal_checksum(bytes, size)}, sizeof record.checksum);

    ssize_t written = or_errno(pwrite(writer->file, bytes, size, (off_t)writer->end));
    if (written != (ssize_t)size)
        return ftruncate(writer->file, (off_t)writer->end) < 0 || written >= 0 ? -ENOSPC
                                                                               : (int)written;
    writer->end += size;
    writer->used += size;
    return 0;
}

static int make_directories(char *path)
{
    char *slash = strrchr(path, '/');
    int error = (int)or_errno(mkdir(path, 0700));
    if (error != -ENOENT || !slash || slash == path)
        return error == -EEXIST ? 0 : error;
    *slash = '\0';
    error = make_directories(path);
    *slash = '/';
    return error ? error : make_directories(path);
}

void writer_seek_end(struct journal_writer *writer)
{
    off_t end = lseek(writer->file, 0, SEEK_END);
    if (end >= 0)
        writer->end = writer->change_end = (uint64_t)end;
}

/* The lock tells readers that the journal is still being written. */
static int open_journal(struct journal_writer *writer)
{
    if (writer->file >= 0)
        return 0;
    char path[PATH_MAX];
    snprintf(path, sizeof path, writer->segment ? "%s.%u" : "%s", writer->settings->directory,
             writer->segment);
    int error = make_directories(path);
    scoped_fd int directory = error ?: (int)or_errno(open(path, O_DIRECTORY | O_CLOEXEC));
    if (directory < 0)
        return directory;
    bool appends = writer->settings->appends;
    writer->file = openat(directory, JOURNAL_FILE,
                          O_RDWR | O_CLOEXEC | (appends ? 0 : O_CREAT | O_EXCL), 0600);
    if (writer->file < 0)
        return -errno;
    if (appends) {
        writer->directory = scoped_take(&directory);
        writer_seek_end(writer);
        return 0;
    }
    flock(writer->file, LOCK_EX);
    writer->end = writer->change_end = strlen(JOURNAL_MAGIC);
    error = write(writer->file, JOURNAL_MAGIC, writer->end) == (ssize_t)writer->end
                ? write_record(writer, (struct journal_record){.kind = JOURNAL_LABEL}, "",
                               writer->settings->label, -1)
                : -ENOSPC;
    if (error) {
        unlinkat(directory, JOURNAL_FILE, 0);
        close(scoped_take(&writer->file));
        return error;
    }
    writer->directory = scoped_take(&directory);
    writer_commit(writer);
    return 0;
}

static int check_room(const struct journal_writer *writer, uint64_t size)
{
    if (size > writer->settings->file_limit)
        return -EFBIG;
    if (writer->used + size > writer->settings->size_limit)
        return -EDQUOT;
    struct statvfs disk;
    if (fstatvfs(writer->directory, &disk) < 0 || !disk.f_blocks)
        return 0;
    uint64_t floor = MIN(FREE_SPACE_FLOOR, (uint64_t)disk.f_blocks * disk.f_frsize / 20);
    return (uint64_t)disk.f_bavail * disk.f_frsize < size + floor ? -ENOSPC : 0;
}

/* A clone takes no space until the file is changed, so only the limit on all applies to it. */
static int save_copy(struct journal_writer *writer, int fd, const struct stat *status,
                     const char *name)
{
    scoped_fd int copy =
        openat(writer->directory, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (copy < 0)
        return -errno;
    uint64_t size = MIN((uint64_t)status->st_size, (uint64_t)status->st_blocks * 512);
    int error = 0;
    if (writer->used + size > writer->settings->size_limit || content_clone(fd, copy) < 0)
        error = check_room(writer, size) ?: content_copy(fd, copy);
    if (error)
        unlinkat(writer->directory, name, 0);
    writer->used += error ? 0 : size;
    return error;
}

static int save_link(const struct journal_writer *writer, const struct file_ref *file,
                     const char *name)
{
    return (int)or_errno(linkat(file->directory, file->name, writer->directory, name,
                                file->follow ? AT_SYMLINK_FOLLOW : 0));
}

/* A link costs nothing, but holds the earlier content only while nobody can write to the inode. */
static int save_content(struct journal_writer *writer, const struct record_source *source, int fd)
{
    struct saved_name name = saved_name(writer->end);
    bool may_link = source->may_link && source->status->st_nlink == 1;
    if (may_link && fd >= 0 && !content_may_have_writer(fd) &&
        save_link(writer, source->file, name.text) == 0)
        return 0;
    int error = fd < 0 ? fd : save_copy(writer, fd, source->status, name.text);
    /* Better than nothing: a reader can tell from the size and time if it was changed later. */
    return error && source->may_link && save_link(writer, source->file, name.text) == 0 ? 0 : error;
}

/* The owner of a file that it may not read can still change it, so it is made readable meanwhile.
 */
static int open_to_save(const struct file_ref *file, const struct stat *status)
{
    int flags = O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC | (file->follow ? 0 : O_NOFOLLOW);
    int fd = (int)or_errno(openat(file->directory, file->name, flags));
    int at_flags = file->follow ? 0 : AT_SYMLINK_NOFOLLOW;
    mode_t mode = status->st_mode & 07777;
    if (fd != -EACCES || fchmodat(file->directory, file->name, mode | S_IRUSR, at_flags) < 0)
        return fd;
    fd = (int)or_errno(openat(file->directory, file->name, flags));
    if (fchmodat(file->directory, file->name, mode, at_flags) == 0)
        return fd;
    scoped_close(&fd);
    return -errno;
}

static struct journal_time time_of(struct timespec time)
{
    return (struct journal_time){time.tv_sec, time.tv_nsec};
}

static struct journal_record describe(const struct record_source *source, int fd)
{
    const struct stat *status = source->status;
    struct journal_record record = {.kind = source->kind,
                                    .flags = source->removed ? RECORD_REMOVED : 0,
                                    .transaction = source->transaction};
    if (source->kind == JOURNAL_LOST)
        record.error = source->error;
    if (status)
        record.state = (struct file_state){.mode = status->st_mode,
                                           .user = status->st_uid,
                                           .group = status->st_gid,
                                           .inode_flags = fd < 0 ? 0 : content_inode_flags(fd),
                                           .device = status->st_dev,
                                           .inode = status->st_ino,
                                           .links = status->st_nlink,
                                           .size = (uint64_t)status->st_size,
                                           .accessed = time_of(status->st_atim),
                                           .modified = time_of(status->st_mtim)};
    struct stat parent;
    if (!source->file->follow && fstat(source->file->directory, &parent) == 0) {
        record.flags |= RECORD_HAS_PARENT;
        record.parent_modified = time_of(parent.st_mtim);
    }
    return record;
}

/* While open_to_save has changed the mode, a record of the old one stands, in case of SIGKILL. */
static int open_source(struct journal_writer *writer, const struct record_source *source)
{
    if (source->status->st_mode & S_IRUSR)
        return open_to_save(source->file, source->status);
    struct journal_record record = describe(source, -1);
    struct journal_writer scratch = *writer;
    record.kind = JOURNAL_METADATA;
    record.flags = RECORD_UNOPENED;
    write_record(&scratch, record, source->file->path, "", -1);
    scoped_fd int fd = open_to_save(source->file, source->status);
    return ftruncate(writer->file, (off_t)writer->end) < 0 ? -errno : scoped_take(&fd);
}

int writer_append(struct journal_writer *writer, const struct record_source *source)
{
    const struct file_ref *file = source->file;
    int error = open_journal(writer);
    if (error)
        return error;
    bool saves = source->kind == JOURNAL_SAVED;
    mode_t type = saves || source->kind == JOURNAL_METADATA ? source->status->st_mode & S_IFMT : 0;
    scoped_fd int fd = type == S_IFREG || type == S_IFDIR ? open_source(writer, source) : -1;
    char text[PATH_MAX + 1] = "";
    if (saves && type == S_IFLNK && readlinkat(file->directory, file->name, text, PATH_MAX) < 0)
        return -errno;
    if (saves && type == S_IFREG && (error = save_content(writer, source, fd)))
        return error;
    error = write_record(writer, describe(source, fd), file->path,
                         source->other ? source->other : text, fd);
    if (error)
        unlinkat(writer->directory, saved_name(writer->end).text, 0);
    return error;
}

void writer_commit(struct journal_writer *writer)
{
    writer->change_end = writer->end;
    writer->change_used = writer->used;
}

void writer_cancel(struct journal_writer *writer)
{
    if (writer->end == writer->change_end)
        return;
    struct journal_record record;
    for (uint64_t at = writer->change_end;
         at < writer->end && pread(writer->file, &record, sizeof record, (off_t)at) > 0;
         at += record.size)
        if (record.kind == JOURNAL_SAVED)
            unlinkat(writer->directory, saved_name(at).text, 0);
    if (ftruncate(writer->file, (off_t)writer->change_end) == 0)
        writer->end = writer->change_end;
    writer->used = writer->change_used;
    writer_commit(writer);
}

int writer_unshare(struct journal_writer *writer, const struct stat *status)
{
    int directory = writer->file < 0 ? -1 : openat(writer->directory, ".", O_DIRECTORY | O_CLOEXEC);
    scoped_dir DIR *dir = directory < 0 ? NULL : fdopendir(directory);
    for (const struct dirent *entry; dir && (entry = readdir(dir));) {
        struct stat saved;
        if (entry->d_ino != status->st_ino || fstatat(directory, entry->d_name, &saved, 0) < 0 ||
            saved.st_dev != status->st_dev)
            continue;
        struct file_ref file = {.directory = directory, .name = entry->d_name};
        scoped_fd int fd = open_to_save(&file, &saved);
        return fd < 0 ? fd
                      : save_copy(writer, fd, &saved, UNSHARED)
                            ?: (int)or_errno(renameat(directory, UNSHARED, directory, file.name));
    }
    return -EMLINK; /* its other names are not known */
}

void writer_close(struct journal_writer *writer)
{
    scoped_close(&writer->file);
    scoped_close(&writer->directory);
    writer->file = writer->directory = -1;
    writer->end = writer->change_end = 0;
    writer->segment++;
}
