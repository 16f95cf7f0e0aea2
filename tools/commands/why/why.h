/* The two forms of `cordon why`. Each returns the exit status. */
#pragma once

#include "tools/project/project.h"

/* `run` is NULL for the latest that had a denial, or with `whole_session` for all the session's. */
int why_run(const struct project *project, const char *run, bool whole_session, bool json);

/* `words` is the target: one word, or for exec a command's words. It ends in NULL. */
int why_target(const struct project *project, enum op op, char *const *words, bool json);

/* The caller frees both, even after a failure. */
struct resolved {
    char *path;
    char *link; /* the symlink in the last component that was followed, or NULL */
};

/* Resolves a path as the supervisor would, keeping what does not exist yet. */
int why_resolve(const struct project *project, enum op op, const char *path,
                struct resolved *resolved, struct problem *problem);

/* Why a run would allow this whatever the rules say, or NULL if the rules decide. */
const char *why_exempt(enum op op, const struct resolved *resolved);
