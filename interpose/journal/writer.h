/* Appends records and saved files to one journal's directory. Not thread-safe. */
#pragma once

#include "interpose/journal/format.h"
#include "interpose/journal/journal.h"

#include <sys/stat.h>

/* Start it with its settings, and with both descriptors at -1. */
struct journal_writer {
    const struct journal_settings *settings;
    unsigned segment;
    int directory, file;
    uint64_t end;                     /* the offset of the next record */
    uint64_t used;                    /* bytes in records and copies */
    uint64_t change_end, change_used; /* the same two when this change began */
};

/* `status` describes the file, or is NULL if it does not exist. */
struct record_source {
    enum journal_record_kind kind;
    const struct file_ref *file;
    const struct stat *status;
    const char *other;
    bool removed;         /* sets RECORD_REMOVED */
    bool may_link;        /* nothing can change the file through the name that it has or gets */
    int error;            /* for JOURNAL_LOST */
    uint32_t transaction; /* for the others */
};

/* Appends a record and, for JOURNAL_SAVED, saves the content. Returns 0 or -errno. */
int writer_append(struct journal_writer *writer, const struct record_source *source);

/* The records since the last of these two stay, or are taken back with their saved files. */
void writer_commit(struct journal_writer *writer);
void writer_cancel(struct journal_writer *writer);

/* If a saved file is a link to this one, makes it a copy. Returns 0 or -errno. */
int writer_unshare(struct journal_writer *writer, const struct stat *status);

/* Goes on after the records that another writer has appended. */
void writer_seek_end(struct journal_writer *writer);

void writer_close(struct journal_writer *writer);
