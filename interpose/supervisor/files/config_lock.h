/*
 * Drafts of git's configuration. Git often rewrites that file without changing it, as on every
 * `submodule update`, by writing config.lock and renaming it. Both names are protected, so git gets
 * a file in memory for its lock, and the rename is a denial only if the text differs. Nothing on
 * disk is ever touched.
 */
#pragma once

#include "interpose/supervisor/files/path_arg.h"

/* For an exclusive creation: a descriptor of a new draft, or -1 if the name gets none. */
int config_lock_begin(const struct call *call, const struct path_arg *arg);

/* Whether a name that does not exist has a draft. */
bool config_lock_exists(const struct call *call, int dirfd, const char *given);

/* Serves the rename of a draft. -ENOENT if `from` is none. */
int config_lock_commit(const struct call *call, const struct path_arg *from,
                       const struct path_arg *to);
