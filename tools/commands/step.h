/* Steps: with a whole agent in one sandbox, each of its shell commands is reported as a run. */
#pragma once

#include "tools/project/project.h"

/* Whether a run is of a whole agent, and is to have steps. */
bool step_is_wanted(const struct options *options, const struct project *project,
                    char *const *argv);

/* A copy of the list, to be freed, in which the hooks are told to make steps if the policy lets
 * them. */
char **step_environment(const struct project *project, char *const *envp);

/* Inside: begins a step. Returns true in a new process that is to run the command, and false, with
 * nothing changed, if no step can begin. This process stays, prints the step's messages, and ends
 * as the new one did. `command` may be NULL. */
bool step_begin(char *const *argv, const char *command);

/* Takes an entry out of `envp`, so that the shells that a command starts are left alone. */
void step_hide_variable(char **envp);
