/* Lets `git worktree remove` and `prune` delete the files that are protected for a worktree. */
#pragma once

#include "tools/project/project.h"

#include <sys/types.h>

/* If the process may delete the denied path after all, returns the `.git` of its worktree, which
 * must be deleted first, and which the caller frees. Otherwise NULL. */
char *worktree_removal_judge(const struct project *project, pid_t pid, const char *path);
