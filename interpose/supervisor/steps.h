/* Divides a run of a whole agent into steps: see QUERY_STEP. */
#pragma once

#include "interpose/supervisor/call.h"

/* After journalling_start, for a sandbox that has steps. Returns 0 or -errno. */
int steps_start(void);

/* Takes what follows QUERY_STEP. Returns a descriptor or -errno. */
int steps_answer(const struct call *call, const char *question);
