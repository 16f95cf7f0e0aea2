/* Finds the workspace. All that it reads may have been planted by an earlier sandboxed command. */
#pragma once

#include <stdbool.h>

/* The workspace for a resolved directory, for the caller to free. */
char *workspace_find(const char *cwd, const char *home);

/* Whether `directory` holds `name`, not counting what a stranger left in a place like /tmp. A
 * name that cannot be looked up counts, so that reading it stops the run. */
bool workspace_has(const char *directory, const char *name);

/* Whether a run started in `directory` can have taken it for its workspace by a marker. */
bool workspace_is_root(const char *directory, const char *home);
