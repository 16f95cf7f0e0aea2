/* `cordon run`, for callers other than the command line. */
#pragma once

#include "tools/command.h"

/* Runs a shell whose script the agent itself may have wrapped around its model's command. */
int run_agent_shell(const struct options *options);
