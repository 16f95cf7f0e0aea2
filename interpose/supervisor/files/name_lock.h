/* A lock that calls which change names share, and that a call which trusts a path has alone. */
#pragma once

#include "interpose/supervisor/call.h"

void names_lock(const struct call *call, bool alone);

/* Under the lock: false if it holds for this supervisor alone. */
bool names_locked_between_runs(void);

/* Takes the libc result of the call made under the lock, and returns it or -errno. */
long names_unlock(long result);

/* Unlinks `name` unless it has come to name another file than `expected`, or none, which is no
 * error. Takes the lock itself. */
int names_unlink_if_same(const struct call *call, int parent, const char *name,
                         const struct stat *expected);
