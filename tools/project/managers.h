/* Protects the tracked files from which hook and environment managers run commands unasked. Each
 * name costs its user something, so it is protected only where its tool is in use. */
#pragma once

#include "tools/project/layers.h"

/* For the managers that a git hook mentions. The text must come from a protected file. */
void managers_protect_named(struct layers *layers, const char *hook, const char *tree);

/* Whether the user has trusted any project in mise. If so, protects the record of that. */
bool managers_uses_mise(struct layers *layers);
void managers_protect_mise(struct layers *layers, const char *tree);
