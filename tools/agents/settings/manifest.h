/* The plugin.json of the plugin whose hooks/hooks.json is `hooks_file`. */
#pragma once

#include "policy/base/problem.h"

/* Leaves one that is there. Returns 0 or -errno. */
int manifest_add(const char *hooks_file, struct problem *problem);

/* Once the hooks are gone, takes away what is left of the plugin, except for the user's own work.
 */
void manifest_remove(const char *hooks_file);
