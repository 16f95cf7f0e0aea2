/*
 * A file that an undo restores has another inode, and has the present time if it replaces other
 * content. So that the run before can be undone next, the undo notes what each stands for, in the
 * file `retimed` beside its journal: RETIMED_MAGIC, and then a retimed_entry for each file. If that
 * is lost or damaged, the file only seems to have been changed, or to be no hard link.
 */
#pragma once

#include "tools/undo/effect.h"

#define RETIMED_MAGIC "cordon-retimed 1\n"
#define RETIMED_FILE "retimed"

/* It is about the time if the two inode numbers are 0, and else about the inode. */
struct retimed_entry {
    uint64_t size;
    struct journal_time given, earlier;
    uint64_t inode, earlier_inode;
};

void retimed_store(const char *directory, const void *entries, size_t size);

/* version_same, but for times that the undos in the same store gave. */
bool retimed_same(struct effect *effect, struct file_version a, struct file_version b);

/* Whether an undo ever made a file with this inode number. */
bool retimed_has_inode(struct effect *effect, uint64_t inode);

/* Visits, until that returns true, the numbers that a file had before undos restored it. */
bool retimed_any_inode(struct effect *effect, uint64_t inode, struct file_version version,
                       bool (*visit)(uint64_t inode, void *context), void *context);
