/*
 * The runs of a session that are alive. The process that oversees each, a supervisor or a
 * collector, locks a file named after itself in the session's directory. The kernel drops the lock
 * however the process ends.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#define SESSION_RECORD_PREFIX "run."

/* For the overseeing process. The first returns 0 or -errno. */
int session_registry_join(const char *session_dir);
void session_registry_leave(const char *session_dir);

/* Whether `cordon stop` has marked this process's record. It also sends SIGTERM. */
bool session_registry_is_stopped(void);

/* Not to be asked of the calling process: closing its record would drop its lock. */
bool session_registry_has(const char *session_dir, pid_t pid);
