/* Gathers what `cordon status` shows. docs/log.md lists the fields. */
#pragma once

#include "tools/project/project.h"

#include <jansson.h>

#define STATUS_QUESTION "status"

/* Anywhere. Inside a sandbox it covers that session alone. NULL with the problem set on failure. */
json_t *status_fetch(const struct project *project, struct problem *problem);

/* For the observer: a descriptor to read the answer to STATUS_QUESTION from, or -errno. */
int status_answer(const struct project *project);
