/* Finds the git directory that a work tree names. The caller frees the paths. A failure to read
 * becomes the layers' error. */
#pragma once

#include "tools/project/layers.h"

#include <sys/types.h>

/* The S_IFMT bits of a file, or 0 if it is absent. */
mode_t git_dir_type_of(struct layers *layers, const char *directory, const char *name);

/* Reads a file that holds one path after `prefix`. The result is absolute but not resolved. */
char *git_dir_read_pointer(struct layers *layers, const char *directory, const char *name,
                           const char *prefix);

/* What a work tree's `.git`, of type `marker`, is or names, not resolved; or NULL. */
char *git_dir_named(struct layers *layers, const char *tree, mode_t marker);

/* The resolved directory that a work tree's `.git` is or claims, to be freed; or NULL. */
char *git_dir_find(const char *tree);
