/* Keeps the journals of all workspaces within their limit. None that is in use is removed. */
#pragma once

#include "tools/project/project.h"

#include <stdint.h>

/* The bytes that all journals take. */
uint64_t prune_measure(const struct project *project);

/* Removes journals until the rest fit. The latest run stays whatever its size: with `during_run`,
 * that may be one that has not ended. */
void prune_to_limit(const struct project *project, bool during_run);

/* Removes the journals of a workspace, or of all if that is NULL, and returns their bytes. */
uint64_t prune_all(const struct project *project, const char *workspace);
