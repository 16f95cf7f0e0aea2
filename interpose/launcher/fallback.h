/* What happens on a machine that cannot have a supervisor. */
#pragma once

#include "interpose/sandbox.h"

/* `problem` has the cause. Runs with only the hooks if that was asked for, and else refuses. */
int fallback_run(const struct sandbox *sandbox, struct problem *problem);
