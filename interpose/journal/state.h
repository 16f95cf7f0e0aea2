/* What the files of the journal share. */
#pragma once

#include "interpose/journal/path_set.h"
#include "interpose/journal/writer.h"

/* Past this the set of saved paths starts again, which only costs saving some of them twice. */
#define SAVED_SET_BYTES (24 << 20)

struct unseen_tree {
    struct unseen_tree *next;
    char *path;
    uint32_t transaction; /* that made it */
    unsigned part; /* the serial of the part that made it, or 0 if no part is to record in it */
    bool has_rule; /* in the floor, so no other part sees changes in it either */
};

struct saved_paths {
    struct path_set saved; /* files whose earlier state an existing record restores */
    /* The same, for files with other names. A reader must see when one loses this name. */
    struct path_set shared;
};

struct journal {
    const struct policy *policy;
    struct journal_writer writer;
    struct saved_paths outside, inside; /* by no transaction, and by the latest */
    uint32_t latest;
    struct path_set
        linked; /* inodes that were saved or new when they got a second name, or a first */
    struct unseen_tree *unseen;
    struct placement *placements;
    /* If it is split. */
    const struct journal_splitter *splitter;
    struct part *parts, *part;              /* those that are open; the selected one, or NULL */
    unsigned next_segment, serials, serial; /* the last is that of the selected part */
    /* Of the change being made. */
    uint32_t transaction;
    struct saved_paths *paths;
    int unsaved;
    bool saves_file, saves_shared, saves_to, moves_directory, brings_tree;
};

struct inode_name {
    char text[40];
};

/* saved.c */
struct inode_name inode_name(const struct stat *status);
bool saved_has(const struct journal *journal, const struct file_ref *file,
               const struct stat *status);
void saved_clear(struct saved_paths *paths);
void saved_forget(struct journal *journal, const char *path);
void saved_remember(struct journal *journal, struct path_set *set, const char *path);
void saved_forget_all(struct journal *journal);

/* unseen.c */
void unseen_add(struct journal *journal, const char *path, unsigned part, bool has_rule);

/* Forgets the unseen trees at or beneath `from`, and adds them beneath `to` unless that is NULL.
 * With `both_ways`, those beneath `to` go the other way. */
void unseen_move(struct journal *journal, const char *from, const char *to, bool both_ways);

/* Whether moving or removing the entry needs a record. A skipped directory can contain kept files,
 * which move with it and cannot be restored without it. */
bool journal_covers_entry(const struct journal *journal, const char *path, bool is_directory);

/* Whether changes to the path will be recorded after the transaction too. */
bool journal_keeps_covering(const struct journal *journal, const char *path);

/* Whether all that may come to be beneath the path is journalled, but for what `from` skips too. */
bool journal_covers_tree(const struct journal *journal, const char *from, const char *to);

/* transaction.c */
void transaction_note_incomplete(struct journal *journal, uint32_t transaction);

/* Git makes no exchange, so none needs the rules of a transaction. */
void transaction_enter(struct journal *journal, const struct journal_change *change);
void transaction_note_change(struct journal *journal, const struct journal_change *change);
void transactions_release(struct journal *journal);

/* parts.c */
void parts_before_record(struct journal *journal, const struct record_source *source);
void parts_note_change(struct journal *journal);
void parts_forget_saved(struct journal *journal); /* of those that are not selected */
void parts_close(struct journal *journal);

/* As writer_unshare, in every segment. */
int parts_unshare(struct journal *journal, const struct stat *status);
