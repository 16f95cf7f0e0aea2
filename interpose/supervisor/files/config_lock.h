/*
 * An emulated config.lock. Git often rewrites that file without changing it, as on every
 * `submodule update`, by writing config.lock and renaming it. Both names are protected, so git gets
 * a file in memory for its lock, and the rename is a denial only if the text differs. Nothing on
 * disk is ever touched.
 */
#pragma once

#include "interpose/supervisor/files/path_arg.h"

/* For an exclusive creation: a new memfd, or -1 if this name is not emulated. */
int config_lock_begin(const struct call *call, const struct path_arg *arg);

/* Whether a name that does not exist is an emulated lock file. */
bool config_lock_exists(const struct call *call, int dirfd, const char *given);

/* Serves the rename of an emulated lock file. -ENOENT if `from` is not one. */
int config_lock_commit(const struct call *call, const struct path_arg *from,
                       const struct path_arg *to);
