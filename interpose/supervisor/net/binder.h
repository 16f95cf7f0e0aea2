/* Binds a Unix socket to a path, for which the kernel has no call that takes a directory. */
#pragma once

#include "interpose/supervisor/resolved_path.h"

/* Makes the socket file at a place that has been judged. getsockname will give the name as the
 * program gave it, or where that cannot be made safe, another that leads there. */
int binder_bind(const struct call *call, int fd, const char *given,
                const struct resolved_path *resolved);
