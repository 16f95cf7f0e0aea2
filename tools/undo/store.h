/*
 * Names the journals in Cordon's state: undo/WORKSPACE/MICROSECONDS-RUN, where WORKSPACE is a hash
 * of its path. Later segments of a run have ".1", ".2" and so on added.
 */
#pragma once

#include "interpose/journal/journal.h"
#include "tools/project/project.h"
#include "tools/undo/label.h"

/* The directory of all workspaces' journals, and that of one workspace. The caller frees them. */
char *undo_store_root(const struct project *project);
char *undo_store_directory(const struct project *project, const char *workspace);

/* Fills in the settings for a new journal with this label. Makes no system call. */
void undo_store_name(const struct project *project, const struct label *label,
                     struct journal_settings *settings);
void undo_store_release(struct journal_settings *settings);

/* The bytes that all journals together may take. */
uint64_t undo_store_limit(const struct project *project);
