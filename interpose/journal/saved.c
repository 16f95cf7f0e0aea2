/* Remembers the files whose earlier state a record already restores. */
#include "interpose/journal/state.h"

#include <stdio.h>

bool saved_has(const struct journal *journal, const struct file_ref *file,
               const struct stat *status)
{
    return !S_ISDIR(status->st_mode) && path_set_has(&journal->paths->saved, file->path);
}

void saved_clear(struct saved_paths *paths)
{
    path_set_clear(&paths->saved);
    path_set_clear(&paths->shared);
}

static void remove_path(struct saved_paths *paths, const char *path)
{
    path_set_remove(&paths->saved, path);
    path_set_remove(&paths->shared, path);
}

void saved_forget(struct journal *journal, const char *path)
{
    remove_path(&journal->outside, path);
    remove_path(&journal->inside, path);
}

void saved_remember(struct journal *journal, struct path_set *set, const char *path)
{
    remove_path(journal->transaction ? &journal->outside : &journal->inside, path);
    path_set_add(set, path);
}

void saved_forget_all(struct journal *journal)
{
    saved_clear(&journal->outside);
    saved_clear(&journal->inside);
}

struct inode_name inode_name(const struct stat *status)
{
    struct inode_name name;
    snprintf(name.text, sizeof name.text, "%jx:%jx", (uintmax_t)status->st_dev,
             (uintmax_t)status->st_ino);
    return name;
}
