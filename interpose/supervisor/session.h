/* Knows which processes belong to this sandbox, or to another run of its session. */
#pragma once

#include "interpose/sandbox.h"

enum kinship { KIN_OUTSIDE, KIN_SESSION, KIN_INSIDE };

/* In the supervisor: records this run in the session's directory, and removes the record. */
int session_join(const char *session_dir);
void session_leave(const char *session_dir);

/* Supervisors themselves are outside. */
enum kinship session_kinship(const struct sandbox *sandbox, pid_t pid);
