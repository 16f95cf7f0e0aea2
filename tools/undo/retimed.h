/*
 * An undo gives a file the present time when it puts content back over other content. So that the
 * run before can be undone next, it notes which time that stands for, in the file `retimed` beside
 * its journal: RETIMED_MAGIC, and then a retimed_entry for each file. If that is lost or damaged,
 * the file only seems to have been changed.
 */
#pragma once

#include "tools/undo/effect.h"

#define RETIMED_MAGIC "cordon-retimed 1\n"
#define RETIMED_FILE "retimed"

struct retimed_entry {
    uint64_t size;
    struct journal_time given, earlier;
};

void retimed_store(const char *directory, const void *entries, size_t size);

/* version_same, but for times that the undos in the same store gave. */
bool retimed_same(struct effect *effect, struct file_version a, struct file_version b);
void retimed_free(struct effect *effect);
