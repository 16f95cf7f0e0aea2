/* Reads a journal. Each function that can fail returns 0 or -errno; damage is -EBADMSG. */
#pragma once

#include "interpose/journal/format.h"
#include "policy/base/problem.h"

#include <stdbool.h>

/* A record, in place in the mapped file, where it is not aligned. */
struct stored_record;

struct parsed_record {
    struct journal_record head;
    const char *path, *other, *attributes;
};

struct journal_reader {
    char *directory;
    const char *bytes;
    size_t size;
    const struct stored_record **records; /* without the label */
    size_t count;
};

/* The label alone, to be freed: "" if the writer was killed before it wrote one. `*running` says
 * that the journal is still being written. */
int journal_read_label(const char *directory, char **label, bool *running, struct problem *problem);

/* Checks every record. A journal that is still being written is -EBUSY. Close the reader even
 * after a failure. */
int journal_reader_open(struct journal_reader *reader, const char *directory,
                        struct problem *problem);
/* The same for a journal whose writer is known to be waiting. */
int journal_reader_open_running(struct journal_reader *reader, const char *directory,
                                struct problem *problem);
void journal_reader_close(struct journal_reader *reader);

struct parsed_record journal_parse(const struct stored_record *record);

/* The path of the file that holds a record's content, to be freed. */
char *journal_saved_path(const struct journal_reader *reader, const struct stored_record *record);

/* Sets the problem's text for any of a journal's files, and returns -EBADMSG. */
int journal_damaged(const char *directory, const char *what, struct problem *problem);

/* Absolute, shorter than PATH_MAX, and with no empty, "." or ".." component. */
bool journal_path_is_valid(const char *path);
