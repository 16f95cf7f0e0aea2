/* Whole-file reading and atomic replacement. Each int function returns 0 or -errno. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

/* `*data` is terminated, and the caller frees it. More than `limit` bytes is -EFBIG.
 * file_read never waits: all but a regular file is -EISDIR or -ENODEV. file_read_stream takes a
 * pipe too, so it is only for a path that the user typed. */
int file_read(const char *path, size_t limit, char **data, size_t *size);
int file_read_no_link(const char *path, size_t limit, char **data, size_t *size); /* -ELOOP */
int file_read_stream(const char *path, size_t limit, char **data, size_t *size);
int file_read_fd(int fd, size_t limit, char **data, size_t *size);

int file_write_fd(int fd, const void *data, size_t size);

/* Writes through a symlink, and keeps the mode and owner of a file that exists. */
int file_replace(const char *path, const void *data, size_t size, mode_t new_mode);

/* file_replace in two steps, for a change that depends on another. Only the first needs space.
 * What is not committed is discarded. */
struct staged_file {
    char *temporary;
    char *target;
};
int file_stage(const char *path, const void *data, size_t size, mode_t new_mode,
               struct staged_file *staged);
int file_commit(struct staged_file *staged);
void file_discard(struct staged_file *staged);
#define scoped_staged __attribute__((cleanup(file_discard)))

/* The file appears whole or not at all. A name that exists, even as a symlink, is -EEXIST. */
int file_create(const char *path, const void *data, size_t size, mode_t mode);

/* Makes a directory and its missing parents. */
int file_make_directories(const char *path, mode_t mode);

/* Follows no link. A directory that is absent is no error. */
int file_remove_tree(const char *directory);

/* strerror for what these functions return. */
const char *file_error(int error);

/* What to do about an error in writing to Cordon's state directory. */
const char *file_state_remedy(int error);

/* These three return a path that the caller frees, and never NULL. */
char *file_join(const char *directory, const char *name); /* `name` alone if it is absolute */
char *file_parent(const char *path);
char *file_resolve(const char *path); /* as realpath, but what does not exist yet is kept */

/* Looks for a program in PATH as a shell does. Returns its path, to be freed, or NULL. */
char *file_find_program(const char *name);
char *file_search_program(const char *name, const char *directories); /* in place of PATH */
