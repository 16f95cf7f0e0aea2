/*
 * Keeps each run's log in a private directory. A file's name tells when the run began, its id, its
 * workspace and whether it had a denial, so that finding and pruning open nothing.
 */
#pragma once

#include "tools/project/project.h"

#include <limits.h>

#define STORE_DIRECTORY "runs"     /* in the state directory */
#define STORE_RUN_LIMIT (64 << 20) /* bytes of one run's log */

/* Steps (interpose/steps.h) are kept and pruned apart from runs. One run logs no more of them than
 * are kept. */
#define STORE_STEP_LIMIT 2000
#define STORE_STEP_SHARE 1024 /* a step's log has this fraction of a run's room */

struct stored_run {
    char id[9];
    int fd; /* for appending, and locked while the run lives; -1 if it could not be made */
    bool denied, step;
    char path[PATH_MAX];
};

/* A new id for a run. */
void store_choose_id(char id[9]);

/* The run must have its id. Now and then it removes old runs. */
int store_create(const struct project *project, struct stored_run *run);
void store_mark_denied(struct stored_run *run);

/* Closes the file, and removes old ones if it was large. */
void store_close(const struct project *project, struct stored_run *run, size_t size);
void store_prune(const struct project *project);

/* Visits the logs of this workspace, oldest first. `name` is relative to `directory`. */
void store_each(const struct project *project,
                void (*visit)(const char *id, int directory, const char *name, void *context),
                void *context);

/* Questions, besides "run ID". */
#define STORE_LIST "runs" /* the first and last line of each run, oldest first */
#define STORE_LAST "run last"
#define STORE_LAST_DENIED "run denied"

/* Returns a descriptor to read the answer from, or -errno. For a sandbox, the answer is a copy
 * and comes from this workspace's runs alone. */
int store_answer(const struct project *project, const char *question, bool for_sandbox);

/* An empty file that has no name, or -errno. */
int store_nameless_file(void);

/* A nameless copy of the rest of `fd`, positioned at its start; or -errno. */
int store_copy(int fd);
