/*
 * `git status`, which shell prompts and editors run all the time, rewrites the index with fresh
 * times and inode numbers. That is nobody's work, so it must not stop an undo. A journal therefore
 * keeps a digest of what was staged in the workspace's repository when it ended.
 */
#pragma once

#include <stdbool.h>
#include <time.h>

#define GIT_INDEX ".git/index"

/* Keeps the digest in a journal's directory, unless the index is older than `since`. */
void git_index_note(const char *journal, const char *workspace, time_t since);

/* 1 if the same is staged as when the journal ended, 0 if not, or -errno if it has no digest. */
int git_index_is_same(const char *journal, const char *workspace);
