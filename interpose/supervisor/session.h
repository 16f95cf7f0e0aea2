/* Knows which processes belong to this sandbox, or to another run of its session. */
#pragma once

#include "interpose/sandbox.h"

enum membership { OUTSIDE_SANDBOX, IN_SESSION, IN_SANDBOX };

/* In the supervisor: records this run in the session's directory, and removes the record. */
int session_join(const char *session_dir);
void session_leave(const char *session_dir);

/* A run's record is named with this prefix and its supervisor's pid. */
#define SESSION_RECORD_PREFIX "run."
bool session_has_supervisor(const char *session_dir, pid_t pid);

/* Supervisors themselves are outside. */
enum membership session_membership(const struct sandbox *sandbox, pid_t pid);
