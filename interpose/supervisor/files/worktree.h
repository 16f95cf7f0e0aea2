/* A linked worktree's protected files may be deleted, if the worktree goes with them. */
#pragma once

#include "interpose/supervisor/files/path_arg.h"

/* For an entry that exists. Returns whether the policy denies deleting it, and yet the reporter
 * allows that. The worktree's `.git` is then gone, unless it is this entry. */
bool worktree_may_delete(const struct call *call, const struct path_arg *arg);
