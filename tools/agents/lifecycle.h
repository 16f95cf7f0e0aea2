/* The hooks that judge nothing: an edit has ended, a turn begins, the session is over. */
#pragma once

#include "tools/agents/call.h"

/* Returns 0 or -errno. */
int lifecycle_handle(const struct hook_call *call, enum hook_event event, struct problem *problem);
