/*
 * Decides what each change needs in the journal.
 *
 * A new name and a removed directory always get a record. A file is saved only before its first
 * change: reverting that record undoes all later ones. What would become writable without being
 * seen, by a rename or a hard link, is saved before it goes.
 */
#include "interpose/journal/state.h"
#include "policy/base/scoped.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>

#define TREE_DEPTH_LIMIT 128

struct journal *journal_new(const struct journal_settings *settings, const struct policy *policy)
{
    struct journal *journal = calloc(1, sizeof *journal);
    if (journal)
        *journal = (struct journal){policy, .writer = {settings, .directory = -1, .file = -1}};
    return journal;
}

void journal_free(struct journal *journal)
{
    if (!journal)
        return;
    journal_close(journal);
    unseen_move(journal, "/", NULL, false);
    transactions_release(journal);
    free(journal);
}

static bool exists(const struct file_ref *file, struct stat *status)
{
    return fstatat(file->directory, file->name, status, file->follow ? 0 : AT_SYMLINK_NOFOLLOW) ==
           0;
}

/* What cannot be recorded is noted as lost. */
static void record(struct journal *journal, struct record_source source)
{
    source.transaction = journal->transaction;
    parts_before_record(journal, &source);
    int error = writer_append(&journal->writer, &source);
    if (!error)
        return;
    journal->unsaved = -error;
    source.kind = JOURNAL_LOST;
    source.error = -error;
    writer_append(&journal->writer, &source);
}

enum fate { FATE_CHANGED, FATE_REMOVED, FATE_ESCAPES };

static void save(struct journal *journal, const struct file_ref *file, const struct stat *status,
                 enum fate fate)
{
    if (saved_has(journal, file, status))
        return;
    journal->saves_shared = fate == FATE_CHANGED && status->st_nlink > 1;
    if (fate != FATE_CHANGED || !path_set_has(&journal->paths->shared, file->path))
        record(journal,
               (struct record_source){JOURNAL_SAVED, file, status, .removed = fate != FATE_CHANGED,
                                      .may_link = fate == FATE_REMOVED});
}

/* Records a tree as if it were being deleted, with each directory after its entries. */
static void save_tree(struct journal *journal, const struct file_ref *file,
                      const struct stat *status, int depth)
{
    if (!S_ISDIR(status->st_mode)) {
        save(journal, file, status, FATE_ESCAPES);
        return;
    }
    /* A directory that its owner may not list can still be moved, so it is opened up meanwhile. */
    mode_t mode = status->st_mode & 07777, open_mode = mode | S_IRUSR | S_IXUSR;
    if (mode != open_mode)
        record(journal, (struct record_source){JOURNAL_METADATA, file, .status = status});
    bool opened_up = mode != open_mode &&
                     fchmodat(file->directory, file->name, open_mode, AT_SYMLINK_NOFOLLOW) == 0;
    int fd = openat(file->directory, file->name, O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    scoped_dir DIR *dir = fd < 0 ? NULL : fdopendir(fd);
    if (!dir || depth == TREE_DEPTH_LIMIT)
        journal->unsaved = dir ? ELOOP : errno;
    for (const struct dirent *entry; !journal->unsaved && dir && (entry = readdir(dir));) {
        char path[PATH_MAX];
        struct file_ref child = {.directory = fd, .name = entry->d_name, .path = path};
        struct stat found;
        if (strcmp(child.name, ".") == 0 || strcmp(child.name, "..") == 0)
            continue;
        if (snprintf(path, sizeof path, "%s/%s", file->path, child.name) >= (int)sizeof path)
            journal->unsaved = ENAMETOOLONG;
        else if (!exists(&child, &found))
            journal->unsaved = errno;
        else if (journal_covers_entry(journal, path, S_ISDIR(found.st_mode)))
            save_tree(journal, &child, &found, depth + 1);
    }
    if (opened_up && fchmodat(file->directory, file->name, mode, AT_SYMLINK_NOFOLLOW) < 0)
        journal->unsaved = errno;
    save(journal, file, status, FATE_ESCAPES);
}

static void record_creation(struct journal *journal, const struct file_ref *file, bool is_tree)
{
    record(journal, (struct record_source){.kind = is_tree ? JOURNAL_CREATED_TREE : JOURNAL_CREATED,
                                           .file = file});
}

/* A deleted file can still be opened through /proc, and may be the very one that was saved. */
static void save_unlinked(struct journal *journal, const struct file_ref *file,
                          const struct stat *status)
{
    int error = status->st_nlink > 0 ? parts_unshare(journal, status) : 0;
    if (error == -EMLINK && path_set_has(&journal->linked, inode_name(status).text))
        error = 0;
    if (error)
        record(journal, (struct record_source){JOURNAL_LOST, file, status, .error = -error});
    journal->unsaved = -error;
}

static void prepare_one(struct journal *journal, const struct journal_change *change)
{
    const struct file_ref *file = &change->file;
    enum journal_action action = change->action;
    struct stat status;
    if (!journal_covers(journal, file->path) &&
        !(action == ACTION_REMOVE && journal_covers_entry(journal, file->path, true) &&
          exists(file, &status) && S_ISDIR(status.st_mode)))
        return;
    if (!exists(file, &status)) {
        if (action == ACTION_CREATE || action == ACTION_CREATE_TREE || action == ACTION_WRITE) {
            record_creation(journal, file, action == ACTION_CREATE_TREE);
            journal->saves_file = true;
        }
    } else if (file->unlinked) {
        if ((action == ACTION_WRITE || action == ACTION_METADATA) && S_ISREG(status.st_mode))
            save_unlinked(journal, file, &status);
    } else if (action == ACTION_WRITE && S_ISREG(status.st_mode)) {
        save(journal, file, &status, FATE_CHANGED);
        journal->saves_file = true;
    } else if (action == ACTION_REMOVE) {
        save(journal, file, &status, FATE_REMOVED);
    } else if (action == ACTION_METADATA &&
               (status.st_nlink > 1 || !saved_has(journal, file, &status))) {
        record(journal, (struct record_source){JOURNAL_METADATA, file, .status = &status});
    }
}

/* Something that needs no saving comes to a journalled name, in place of `old` unless that is NULL.
 */
static void prepare_arrival(struct journal *journal, const struct file_ref *to,
                            const struct stat *old, bool is_directory)
{
    if (old)
        save(journal, to, old, FATE_REMOVED);
    if (!old || is_directory)
        record_creation(journal, to, is_directory);
    journal->brings_tree = is_directory;
    journal->saves_to = true;
}

static int prepare_link(struct journal *journal, const struct journal_change *change)
{
    const struct file_ref *from = &change->file;
    struct stat status, old;
    if (!exists(from, &status) || S_ISDIR(status.st_mode) || exists(&change->to, &old))
        return 0;
    if (journal_covers(journal, from->path) && from->unlinked) {
        save_unlinked(journal, from, &status);
    } else if (journal_covers(journal, from->path) && S_ISREG(status.st_mode)) {
        save(journal, from, &status, FATE_CHANGED);
        journal->saves_file = true;
    }
    if (journal->unsaved)
        return -EXDEV;
    if (status.st_nlink <= 1 && journal->linked.bytes < SAVED_SET_BYTES)
        path_set_add(&journal->linked, inode_name(&status).text);
    if (journal_covers(journal, change->to.path))
        prepare_arrival(journal, &change->to, NULL, false);
    return 0;
}

/* `old` is what has the new name now, or NULL. A program that gets EXDEV copies and deletes. */
static int prepare_rename(struct journal *journal, const struct journal_change *change,
                          const struct stat *status, const struct stat *old)
{
    const struct file_ref *from = &change->file, *to = &change->to;
    bool is_directory = journal->moves_directory = S_ISDIR(status->st_mode);
    bool needs_record = journal_covers_entry(journal, from->path, is_directory) &&
                        !saved_has(journal, from, status);
    if (needs_record && (is_directory ? journal_covers_tree(journal, from->path, to->path)
                                      : journal_keeps_covering(journal, to->path))) {
        if (old)
            save(journal, to, old, FATE_REMOVED);
        record(journal, (struct record_source){JOURNAL_MOVED, from, status, .other = to->path});
        return 0;
    }
    if (needs_record)
        save_tree(journal, from, status, 0);
    if (journal->unsaved)
        return -EXDEV;
    if (journal_covers_entry(journal, to->path, is_directory))
        prepare_arrival(journal, to, old, is_directory);
    return 0;
}

/* Between a journalled name and another, EINVAL says that the file system cannot exchange. */
static int prepare_exchange(struct journal *journal, const struct journal_change *change,
                            const struct stat *status, const struct stat *other)
{
    const char *from = change->file.path, *to = change->to.path;
    journal->moves_directory = S_ISDIR(status->st_mode) || S_ISDIR(other->st_mode);
    bool from_covered = journal_covers_entry(journal, from, journal->moves_directory);
    bool to_covered = journal_covers_entry(journal, to, journal->moves_directory);
    if (from_covered && to_covered &&
        (!journal->moves_directory ||
         (journal_covers_tree(journal, from, to) && journal_covers_tree(journal, to, from)))) {
        record(journal,
               (struct record_source){JOURNAL_EXCHANGED, &change->file, status, .other = to});
        return 0;
    }
    if (from_covered == to_covered)
        return from_covered ? -EINVAL : 0;
    const struct file_ref *covered = from_covered ? &change->file : &change->to;
    save_tree(journal, covered, from_covered ? status : other, 0);
    if (journal->unsaved)
        return -EXDEV;
    journal->brings_tree = S_ISDIR((from_covered ? other : status)->st_mode);
    record_creation(journal, covered, journal->brings_tree);
    return 0;
}

static int prepare_pair(struct journal *journal, const struct journal_change *change)
{
    struct stat status, old;
    bool replaces = exists(&change->to, &old);
    if (!exists(&change->file, &status) ||
        (replaces && old.st_dev == status.st_dev && old.st_ino == status.st_ino))
        return 0; /* it fails, or does nothing */
    if (change->action == ACTION_RENAME)
        return prepare_rename(journal, change, &status, replaces ? &old : NULL);
    return replaces ? prepare_exchange(journal, change, &status, &old) : 0;
}

int journal_prepare(struct journal *journal, const struct journal_change *change, int *unsaved)
{
    transaction_enter(journal, change);
    journal->unsaved = 0;
    journal->saves_file = journal->saves_shared = journal->saves_to = false;
    journal->moves_directory = journal->brings_tree = false;
    int error = 0;
    if (change->action == ACTION_LINK)
        error = prepare_link(journal, change);
    else if (change->action == ACTION_RENAME || change->action == ACTION_EXCHANGE)
        error = prepare_pair(journal, change);
    else
        prepare_one(journal, change);
    *unsaved = error ? 0 : journal->unsaved;
    if (*unsaved && journal->writer.settings->strict)
        error = -ENOSPC;
    if (error)
        journal_cancel(journal);
    return error;
}

static void commit_move(struct journal *journal, const struct journal_change *change)
{
    const char *from = change->file.path, *to = change->to.path;
    bool exchanges = change->action == ACTION_EXCHANGE;
    saved_forget(journal, from);
    saved_forget(journal, to);
    if (!journal->moves_directory)
        return;
    bool to_covered = journal_covers_entry(journal, to, true);
    if (to_covered || journal_covers_entry(journal, from, true))
        saved_forget_all(journal);
    unseen_move(journal, from, to, exchanges);
    if (journal->brings_tree)
        unseen_add(journal, to_covered ? to : from, journal->serial, false);
}

void journal_commit(struct journal *journal, const struct journal_change *change)
{
    writer_commit(&journal->writer);
    transaction_note_change(journal, change);
    parts_note_change(journal);
    if (change->action == ACTION_RENAME || change->action == ACTION_EXCHANGE) {
        commit_move(journal, change);
    } else if (change->action == ACTION_REMOVE) {
        saved_forget(journal, change->file.path);
        unseen_move(journal, change->file.path, NULL, false);
    } else if (change->action == ACTION_CREATE_TREE) {
        unseen_add(journal, change->file.path, journal->serial, true);
    }
    struct saved_paths *paths = journal->paths;
    if (paths->saved.bytes + paths->shared.bytes > SAVED_SET_BYTES)
        saved_forget_all(journal);
    /* A file that could not be saved must not be renamed or removed without a record. */
    if (journal->saves_file && !journal->unsaved)
        saved_remember(journal, journal->saves_shared ? &paths->shared : &paths->saved,
                       change->file.path);
    if (journal->saves_to && !journal->unsaved)
        saved_remember(journal, &paths->saved, change->to.path);
    journal->transaction = 0;
}

void journal_cancel(struct journal *journal)
{
    writer_cancel(&journal->writer);
    journal->transaction = 0;
}

uint64_t journal_mark(struct journal *journal)
{
    saved_forget_all(journal);
    parts_forget_saved(journal);
    path_set_clear(&journal->linked);
    return journal->writer.end;
}

void journal_close(struct journal *journal)
{
    parts_close(journal);
    journal_mark(journal);
    writer_close(&journal->writer);
}

uint64_t journal_size(const struct journal *journal)
{
    return journal->writer.used;
}
