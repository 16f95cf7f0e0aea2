/* Runs a command from inside a sandbox, where no rule can be added and none lifted. */
#pragma once

#include "tools/project/project.h"

/* Becomes the command if the sandbox around holds all that was asked for. Otherwise says why, and
 * returns the exit status. */
int nested_run(const struct options *options, const struct project *project, bool audit,
               char *const *argv, const char *command, char **envp);
