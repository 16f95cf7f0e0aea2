/* Knows which processes belong to this sandbox, or to another run of its session. */
#pragma once

#include "interpose/sandbox.h"

enum membership { OUTSIDE_SANDBOX, IN_SESSION, IN_SANDBOX };

/* Supervisors themselves are outside. */
enum membership session_membership(const struct sandbox *sandbox, pid_t pid);
