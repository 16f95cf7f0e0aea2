/*
 * Git changes its configuration by writing config.lock and renaming it. Both names are protected,
 * so git gets a shadow file for the first. At the rename the supervisor copies its bytes once, has
 * them judged key by key outside, and writes those very bytes if every change is harmless.
 */
#pragma once

#include "interpose/supervisor/files/path_arg.h"

/* For an exclusive creation: a new memfd, or -1 if this name is not emulated. */
int config_lock_begin(const struct call *call, const struct path_arg *arg);

/* Whether a name that does not exist is an emulated lock file. */
bool config_lock_exists(const struct call *call, int dirfd, const char *given);

/* Whether a chmod only flips the owner's execute bit of .git/config, and so may be made. `git init`
 * tests the file system in that way, and if the call fails it sets core.filemode to false. */
bool config_lock_is_mode_probe(const struct call *call, const struct path_arg *arg, mode_t mode);

/* Serves the rename of an emulated lock file. -ENOENT if `from` is not one. */
int config_lock_commit(const struct call *call, const struct path_arg *from,
                       const struct path_arg *to);
