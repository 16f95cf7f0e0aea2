/*
 * Writes to a descriptor are not seen, so a file that is still open for writing when its segment of
 * the journal is sealed must be saved again, in another. All of these need journalling_lock.
 */
#pragma once

#include "interpose/journal/journal.h"

void open_files_note_change(const struct journal_change *change, int owner);
void open_files_note_sealed(int owner);

/* Before the lock is released. Leaves any owner selected, and may drop the caller's ids. */
void open_files_save(struct journal *journal);
