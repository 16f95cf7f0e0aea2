/* More ways to reach into a caller, for the backstop's own handlers. */
#pragma once

#include "interpose/supervisor/call.h"

/* Whether the caller still waits, which proves that its id has not passed to another thread. */
bool caller_waits(const struct call *call);

/* An O_PATH descriptor for what a caller's descriptor, or AT_FDCWD, refers to. */
int caller_open_fd(const struct call *call, int fd);

/* Closes what this worker keeps of its last caller. */
void caller_forget(void);
