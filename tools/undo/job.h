/* What `cordon undo`, `redo` and `diff` are asked to do, for whom, and where the answer goes. */
#pragma once

#include "tools/formats/formatter.h"
#include "tools/project/project.h"
#include "tools/undo/effect.h"

enum verb {
    VERB_UNDO,
    VERB_REDO,
    VERB_DIFF,
    VERB_LIST,
    VERB_STATES, /* for `cordon log` */
    /* These two undo a run at its own end, and cannot be asked for from inside. */
    VERB_END_DRY_RUN,
    VERB_END_FAILED_RUN,
};

/* The exit status when something has changed since or there is nothing to do. */
enum { EXIT_UNTOUCHED = 1 };

struct undo_request {
    enum verb verb;
    const char *run, *since; /* an id or "last", or NULL */
    bool whole_session, turn;
    struct selection selection; /* its list ends in NULL */
    bool force, dry_run, stat, json;
};

/* A request being performed. */
struct undo_job {
    const struct undo_request *request;
    const struct project *project; /* with its policy, but for VERB_STATES */
    bool inside;                   /* only the project's session, and what its policy allows */
    bool in_dry_run;               /* inside one, where an undo would outlast the run */
    bool shows_progress;           /* on standard error, which is a terminal */
    struct formatter *output, *errors;
};

/* Whether the job may show a path's name and content. */
bool job_may_read(const struct undo_job *job, const char *path);

/* Prints the problem among the job's errors, and returns `status`. */
int job_fail(const struct undo_job *job, const struct problem *problem, int status);
