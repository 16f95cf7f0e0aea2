/*
 * Masked files. The policy denies them, and these are the exceptions: reading gives a copy that the
 * reporter makes, and one that does not exist may be created. The supervisor never reads one.
 */
#pragma once

#include "interpose/supervisor/files/path_arg.h"

/* For an open whose decision is `masked`. Returns a descriptor, which the caller closes, or -errno
 * once any denial has been reported. */
int mask_open(const struct call *call, const struct path_arg *arg, int flags, mode_t mode);

/* Whether the object is a masked file that this run has created. Its mode and times may be set. */
bool mask_is_new(const struct resolved_path *resolved);
