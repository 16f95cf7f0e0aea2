/* Finds the workspace whose journals are meant, even if a run deleted what marks it. */
#pragma once

#include "tools/project/project.h"

/* As project_find. If the current directory is gone, `places.cwd` is the path that it had, and the
 * process moves to a directory above it. */
int locate_project(const struct options *options, struct project *project, struct problem *problem);
