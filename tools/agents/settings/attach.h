/* Adds Cordon to an agent's settings, or takes it out, as changes to their JSON. */
#pragma once

#include "tools/agents/settings/agent.h"

#include <jansson.h>

/* Each returns 0, or -errno with a problem that names the setting but not its file. `cordon` is
 * that program's path. */
int attach_add(const struct agent *agent, const char *cordon, json_t *root,
               struct problem *problem);

/* What this leaves empty goes too, unless it is in `outline`. That is NULL if it is not known. */
int attach_remove(const struct agent *agent, json_t *root, const json_t *outline,
                  struct problem *problem);

/* A new object with those of the settings' keys that attach_add would otherwise make. */
json_t *attach_outline(const struct agent *agent, json_t *root);

/* Whether the settings call any installation of Cordon. */
bool attach_is_present(const struct agent *agent, const json_t *root);

/* The value of the setting that names the agent's shell, or NULL. */
const json_t *attach_shell(const struct agent *agent, const json_t *root);
bool attach_is_our_shell(const json_t *value);
bool attach_is_our_hook(const struct agent *agent, const json_t *hook);
