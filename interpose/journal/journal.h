/*
 * Writes the undo journal: before a change to a file, saves what is needed to revert it.
 * Not thread-safe. Nothing else may change journalled names between journal_prepare and
 * journal_commit or journal_cancel.
 */
#pragma once

#include "policy/match/policy.h"

#include <sys/types.h>

struct journal_settings {
    const char *directory;    /* made at the first change, with its parents; NULL for no journal */
    const char *label;        /* describes the run to whoever reads the journal */
    uint64_t file_limit;      /* bytes in one copy */
    uint64_t size_limit;      /* bytes in all copies and records */
    bool strict;              /* refuse a change that cannot be saved */
    bool required;            /* refuse to run where no journal can be kept */
    const char *const *roots; /* unless NULL, the only trees that are journalled; ends in NULL */
    bool steps;   /* the run is divided into steps (interpose/steps.h), even if it has no journal */
    bool appends; /* to a journal that exists, whose own writer waits; there is no new label */
};

/* A file as a directory and a name, as the *at calls take them. */
struct file_ref {
    int directory;
    const char *name;
    bool follow;      /* the name is a link in /proc to the file itself */
    bool unlinked;    /* then: the file no longer has `path` */
    const char *path; /* absolute and resolved */
};

enum journal_action {
    ACTION_CREATE,      /* a new name; or, if it exists, nothing */
    ACTION_CREATE_TREE, /* a new directory in which changes will not be seen */
    ACTION_WRITE,       /* an open for writing or a truncation, which may create the file */
    ACTION_METADATA,
    ACTION_REMOVE,
    ACTION_RENAME,
    ACTION_EXCHANGE,
    ACTION_LINK,
};

struct journal_change {
    enum journal_action action;
    struct file_ref file;
    struct file_ref to; /* for the last three actions */
    /* Changes with the same number, unless it is 0, can be reverted apart from all others. They are
     * recorded even in unseen trees, but for those that the transaction made. */
    uint32_t transaction;
};

struct journal;

/* The policy's [undo] rules say what is journalled; without a policy, all is. The settings must
 * outlive the journal. Touches no file. Returns NULL if memory runs out. */
struct journal *journal_new(const struct journal_settings *settings, const struct policy *policy);
void journal_free(struct journal *journal);

/* Changes beneath this directory will not be seen, wherever it is moved. */
void journal_add_unseen(struct journal *journal, const char *path);

/* Whether a change to this path needs a record. */
bool journal_covers(const struct journal *journal, const char *path);

/* Saves and records. Returns 0 if the change may be made, after which one of the next two must be
 * called; or else the error to refuse it with. If something could not be saved, `*unsaved` is set
 * to the reason (EFBIG: the limit on a file; EDQUOT: that on all; ENOSPC; or another), else to 0.
 */
int journal_prepare(struct journal *journal, const struct journal_change *change, int *unsaved);
void journal_commit(struct journal *journal, const struct journal_change *change);
void journal_cancel(struct journal *journal); /* the change failed */

/* From now on every path is saved afresh, so that the journal can be reverted to this point.
 * Returns the offset of the next record. */
uint64_t journal_mark(struct journal *journal);

/* Whether all that a transaction changed in the workspace can be reverted. Sets `*segment` to the
 * number that journal_close last gave the directory, or to -1 if there is no record yet. */
bool journal_can_revert(const struct journal *journal, uint32_t transaction, int *segment);

/* Goes on after another process has reverted the transaction, or tried to, and appended that. */
void journal_resume(struct journal *journal, uint32_t transaction, bool reverted);

/* Ends the journal and drops its lock. A later change starts another, in a directory whose name
 * has ".1", ".2" and so on added. */
void journal_close(struct journal *journal);

#define JOURNAL_LAST_SEGMENT 2001

/* Called from the journal's other functions, for a segment of an owner's changes. */
struct journal_splitter {
    /* Before its first record. Returns a label for the journal to free, or NULL for the run's. */
    char *(*label)(int owner, unsigned segment);
    void (*closed)(int owner, unsigned segment, bool incomplete);
    /* A directory in which no owner's changes are seen has got this journalled name. */
    void (*unseen)(const char *path);
};

/* Before any change: from now on each owner's changes go to segments of their own, which are named
 * as by journal_close. After the last, all go to the run's own journal. */
void journal_split(struct journal *journal, const struct journal_splitter *splitter);

/* In a split journal: says whose changes or transactions the next calls are about. */
void journal_select(struct journal *journal, int owner);

/* Closes the owner's segment, if it has had no record for so long. Returns whether it did. */
bool journal_close_part(struct journal *journal, int owner, int idle_ms);

/* The bytes that copies and records take so far. */
uint64_t journal_size(const struct journal *journal);
