/* Says which agents are set up, for the user or in the project's workspace, and what is amiss. */
#pragma once

#include "tools/project/project.h"

#include <jansson.h>

/* A new array with {agent, state, file, warnings} for each agent. The state is "set-up", "stale"
 * or "absent", and then there is no file. */
json_t *agents_status_json(const struct project *project);

/* The same as indented lines on standard output. */
void agents_print_status(const struct project *project);
