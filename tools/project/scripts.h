/* Finds the files that a shell command runs, from its text alone. */
#pragma once

/* Visits each program given by a path, each interpreter's script, and each word that ends like a
 * script's name. A name is absolute, starts with ~, or is relative to where the command runs. */
void scripts_find(const char *command, void (*visit)(const char *name, void *context),
                  void *context);
