/* Finds the other work trees of a git repository. */
#pragma once

#include <stdbool.h>

/* Calls `visit` for each other work tree of the repository that `tree` belongs to, until it returns
 * true, and returns whether it did. */
bool worktrees_visit(const char *tree, bool (*visit)(const char *other, void *context),
                     void *context);
