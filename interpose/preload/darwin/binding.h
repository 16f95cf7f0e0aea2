/*
 * How a hook takes the place of a function under dyld: by a row in a table, not by its name. Calls
 * made from this library are not redirected, so the name itself reaches the real function.
 */
#pragma once

#include <spawn.h>

#define PRELOAD_VARIABLE "DYLD_INSERT_LIBRARIES"

#define HOOK_EXPORT(name)
#define NEXT(name) (name)

/* posix_spawn, carrying the preload past a system program where it can. */
__typeof__(posix_spawn) binding_spawn;
