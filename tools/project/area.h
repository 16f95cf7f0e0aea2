/* Tells places that many programs share from those that belong to one, or to one process. */
#pragma once

#include "policy/compile/build.h"

/* Whether the first `length` bytes of a path name a directory such as /, ~ or ~/.cache, or one
 * above the workspace. */
bool area_is_shared(const struct base_dirs *dirs, const char *path, size_t length);

/* The length of the directory under which a path is counted: the first on the way down that is
 * not shared, or else its parent. */
size_t area_length(const struct base_dirs *dirs, const char *path, bool is_directory);

/* Whether a name has a process id in it, and so will differ on the next run. */
bool area_holds_pid(const char *name, long long pid);
