/* Finds and reads the file of an agent's settings. `workspace` is NULL for the user's own. */
#pragma once

#include "tools/agents/settings/agent.h"
#include "tools/formats/settings.h"

/* The path, to be freed; NULL if there is no such place. */
char *settings_file_find(const struct agent *agent, const char *workspace);

/* As settings_read. The settings are to be released even after a failure. */
int settings_file_read(const char *path, const char *workspace, struct settings *settings,
                       struct problem *problem);
