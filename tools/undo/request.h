/*
 * Performs the requests of `cordon undo`, `redo` and `diff`. Inside a sandbox the store is out of
 * reach, so a request is sent to the run's observer, which performs it under the run's policy.
 */
#pragma once

#include "tools/undo/job.h"

#include <jansson.h>

#define REQUEST_QUESTION_PREFIX "undo "

/* Outside a sandbox. Returns the exit status. */
int request_perform(const struct undo_job *job);

/* Anywhere: performs the request, or has it performed. Returns the exit status. */
int request_submit(const struct undo_job *job);

/* For the observer: performs the request in a question that starts with REQUEST_QUESTION_PREFIX.
 * Returns a descriptor to read the answer from, or -errno. */
int request_answer(const struct project *project, const char *question, bool in_dry_run);

/* Anywhere: an object that gives history_state by run id, or NULL. */
json_t *request_states(const struct project *project);
