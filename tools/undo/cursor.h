/*
 * Reaches files by absolute path without following any symlink, and keeps the directories on the
 * way open for the next path. A directory that its owner has closed to itself is opened up, and
 * gets its mode back when the cursor leaves it.
 */
#pragma once

#include "interpose/journal/journal.h"

#include <limits.h>
#include <sys/stat.h>

/* Start it zeroed. */
struct cursor {
    struct cursor_level *innermost;
    char path[PATH_MAX];
    /* May be set. Called before a mode is changed; a -errno stops that. */
    int (*before_chmod)(const struct file_ref *file, void *context);
    void *context;
};

/* Enters the directory that holds `path`, with the S_I?USR bits in `access`. `*file` lasts until
 * the cursor is next used. Returns 0 or -errno. */
int cursor_reach(struct cursor *cursor, const char *path, mode_t access, struct file_ref *file);
void cursor_release(struct cursor *cursor);

int cursor_lstat(struct cursor *cursor, const char *path, struct stat *status);

/* Opens a regular file or a directory for reading, whatever its mode. Returns it or -errno. */
int cursor_open(struct cursor *cursor, const char *path);

/* `*entries`, in order of name and without "." and "..", is for cursor_free_list. Returns their
 * number or -errno. */
struct listed_entry {
    char *name;
    uint64_t inode;
    unsigned char type; /* DT_* */
};
long cursor_list(struct cursor *cursor, const char *path, struct listed_entry **entries);
void cursor_free_list(struct listed_entry *entries, long count);

/* As cursor_open, but it follows links on the way: for Cordon's own store. */
int open_whatever_mode(int directory, const char *name);

/* chmod, but of no symlink's target. */
int set_mode(const struct file_ref *file, mode_t mode);

/* A new string. */
char *path_child(const char *directory, const char *name);
