/* More ways to reach into a caller, beyond those of call.h. */
#pragma once

#include "interpose/supervisor/call.h"

/* Whether the caller still waits, which proves that its id has not passed to another thread. */
bool caller_is_waiting(const struct call *call);

/* An O_PATH descriptor for what a caller's descriptor, or AT_FDCWD, refers to. */
int caller_open_fd(const struct call *call, int fd);

/* The same, but only to resolve paths from: it may share its open file with the caller. */
int caller_open_directory(const struct call *call, int fd);

/* Closes what this worker keeps of its last caller. */
void caller_forget(void);
