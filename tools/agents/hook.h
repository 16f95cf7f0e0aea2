/* What the program's entry needs to know of hooks. */
#pragma once

#include <stdbool.h>

/* Copilot CLI and Cursor also run the hooks in Claude Code's settings, but may drop their `args`.
 * A bare `cordon` that failed would block every tool there. Those agents have hooks of their own.
 */
bool hook_lost_its_arguments(void);
