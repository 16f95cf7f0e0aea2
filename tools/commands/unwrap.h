/* Finds the command that a model wrote in what its agent runs. */
#pragma once

#include <stdbool.h>

/* For `SHELL -c SCRIPT`, the script without a wrapper that is known exactly; otherwise NULL. The
 * caller frees it. An agent's wrappers are looked for only if `from_agent` says that the agent made
 * the script, since a model could imitate one. */
char *unwrap_command(char *const *argv, bool from_agent);
