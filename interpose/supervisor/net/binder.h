/* Binds a Unix socket to a path, for which the kernel has no call that takes a directory. */
#pragma once

#include "interpose/supervisor/resolved_path.h"

/* Binds to the entry that `given` was resolved to. `cwd` is the caller's working directory, or -1.
 * Call it with the name lock held exclusively, and with the caller's ids and umask. */
int binder_bind(const struct call *call, int fd, int cwd, const char *given,
                const struct resolved_path *resolved);
