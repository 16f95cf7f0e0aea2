/* Answers the questions that a supervisor asks about protected files. */
#pragma once

#include "tools/project/project.h"

/* For a question that starts with QUERY_PRIVATE. `journal` is the run's directory in the undo
 * store, or NULL. Returns a descriptor, or -errno. */
int git_queries_answer(const struct project *project, const char *journal, const char *question);
