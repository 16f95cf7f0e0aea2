/* Keeps the supervisor's own entries in /proc from those for whom it resolves paths. */
#pragma once

#include "interpose/supervisor/resolved_path.h"

bool procfs_holds(int fd, const struct stat *status);

/* For the resolved path of something in a procfs: 0, or -EACCES if it is not the caller's to reach.
 */
int procfs_check(const struct call *call, const char *path);

/* After following the link /proc/PID/fd/N to `object`: 0, or -EACCES if it is not the caller's. */
int procfs_check_object(const struct call *call, const char *link, int object);

/* The same for a place that was adopted from the caller's descriptor. */
int procfs_check_descriptor(const struct call *call, int fd, const struct resolved_path *resolved);

/* The process whose directory holds the path, or 0. `*entry` is what follows /proc/PID, or
 * /proc/PID/task/TID, without a leading slash. */
pid_t procfs_owner(const char *path, const char **entry);

/* After setuid a process's list of descriptors belongs to root, yet the process may still look into
 * it. If `path` is the caller's, this is credentials_suspend. */
bool procfs_suspend_for(const struct call *call, const char *path);
