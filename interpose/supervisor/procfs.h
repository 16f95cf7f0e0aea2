/* Stops a caller from reaching, through the supervisor, /proc entries that it could not open. */
#pragma once

#include "interpose/supervisor/call.h"

bool procfs_contains(int fd, const struct stat *status);

/* For the resolved path of something in a procfs: 0, or -EACCES if it is not the caller's to reach.
 */
int procfs_check(const struct call *call, const char *path);

/* After following the link /proc/PID/fd/N to `object`: 0, or -EACCES if it is not the caller's. */
int procfs_check_object(const struct call *call, const char *link, int object);

/* The same for an object, with this resolved path, that came from the caller's descriptor `fd`. */
int procfs_check_descriptor(const struct call *call, int fd, const char *path, int object);

/* The process whose directory contains the path, or 0. `*entry` is what follows /proc/PID, or
 * /proc/PID/task/TID, without a leading slash. */
pid_t procfs_owner(const char *path, const char **entry);

/* After setuid a process's list of descriptors belongs to root, yet the process may still look into
 * it. If `path` is the caller's, this is credentials_suspend. */
bool procfs_suspend_for(const struct call *call, const char *path);
