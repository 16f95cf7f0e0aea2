/*
 * Linked worktrees that a command may remove. The user may still take such a directory for a
 * worktree and run git in it, so for a while no command may make it a repository again.
 */
#pragma once

#include "tools/project/layers.h"

#include <stdlib.h>

/* The source of the rules that exist only because of a removable worktree: this, a space and its
 * path. For the place of a removed one, this alone. */
#define WORKTREE_RULES "built-in worktree"

/* One allocation. The paths are resolved. */
struct worktree {
    struct worktree *next;
    const char *common, *git_dir, *tree;
    _Atomic bool recorded; /* its removal; questions come from several threads */
    char strings[];
};

static inline void removable_free(struct worktree *list)
{
    for (struct worktree *next; list; list = next) {
        next = list->next;
        free(list);
    }
}

/* Lists a worktree as removable, and denies the names that could stand in for its `.git`. */
void removable_add(struct layers *layers, const char *common, const char *git_dir,
                   const char *tree);

/* Denies those names, and `.git`, where the repository's removed worktrees were. Call it after the
 * present ones have been found, so that none is missed which is being removed meanwhile. */
void removable_protect_removed(struct layers *layers, const char *common);

/* To be called before anything of the worktree is deleted. Returns 0 or -errno. */
int removable_record_removal(const struct project *project, const struct worktree *worktree);
