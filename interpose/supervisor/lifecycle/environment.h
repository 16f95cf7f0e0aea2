/* Makes the program's environment. */
#pragma once

#include "interpose/sandbox.h"

/* The sandbox's variables, with the hooks last in LD_PRELOAD and with `changes` applied: a
 * NAME=VALUE is set, and a bare NAME removed. One block for the caller to free, or NULL. */
char **environment_make(const struct sandbox *sandbox, const char *const *changes);
