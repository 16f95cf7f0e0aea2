/* Runs a `command` of [secret], outside the sandbox. */
#pragma once

#include "policy/base/problem.h"
#include "policy/match/policy.h"

#include <sys/types.h>

/* Each sets a problem that goes on from the command as its subject: "exited with status 1; ...". */

/* Refuses a command that names a file which a sandboxed command could have changed. */
int secret_command_check(const struct policy *policy, const char *command, struct problem *problem);

/* Checks and runs it. The caller frees its output, which is trimmed and not empty. */
int secret_command_run(const struct policy *policy, const char *command, pid_t job, char **output,
                       struct problem *problem);

/* A copy without the white space around it, which the caller frees. */
char *secret_value_trim(const char *text);

/* Why a value cannot go into a header, with the remedy; or NULL. */
const char *secret_value_fault(const char *value);
