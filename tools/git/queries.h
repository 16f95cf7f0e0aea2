/* Answers the questions that a supervisor asks about protected files. */
#pragma once

#include "tools/project/project.h"

/* For a question that starts with QUERY_PRIVATE. Returns a descriptor, or -errno. */
int git_queries_answer(const struct project *project, const char *question);
