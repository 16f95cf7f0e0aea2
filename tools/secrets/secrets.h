/*
 * The secrets of a run: the stand-in that the command gets for each, and its real value, which
 * stays outside the sandbox. Not thread-safe.
 */
#pragma once

#include "tools/project/project.h"

#include <sys/types.h>

struct secrets;

/* Runs no command. `*secrets` is NULL if the policy injects nothing. Unless `can_inject`, all are
 * withheld. The project must outlive them. Every function here takes NULL for none. */
int secrets_new(const struct project *project, bool can_inject, struct secrets **secrets,
                struct problem *problem);
void secrets_free(struct secrets *secrets);

static inline void secrets_release(struct secrets **secrets)
{
    secrets_free(*secrets);
}
#define scoped_secrets __attribute__((cleanup(secrets_release)))

/* Those that have a stand-in. For a URL, the stand-in and the value are the password's. */
size_t secrets_count(const struct secrets *secrets);
const char *secrets_name(const struct secrets *secrets, size_t index);
const char *secrets_stand_in(const struct secrets *secrets, size_t index);

/* The value, which has no control character. A command is run at most once, in the process group
 * `job` or, if that is 0, in one of its own. Its failure is remembered too. */
int secrets_value(struct secrets *secrets, size_t index, pid_t job, const char **value,
                  struct problem *problem);

/* NAME=VALUE as the command gets it. */
const char *secrets_variable(const struct secrets *secrets, size_t index);

/* Whether `inject` names this variable, so that Cordon's own must not be passed on. */
bool secrets_include(const struct secrets *secrets, const char *name);

/* The text with a stand-in for each copy of a value from the environment. The caller frees it. */
char *secrets_hide(const struct secrets *secrets, const char *text);

/* Refuses a command line that holds such a value: every process can read it in /proc. */
int secrets_check_command(const struct secrets *secrets, char *const *argv,
                          struct problem *problem);

/* Print a line for each that is withheld, at most once in a session, or that has no value. */
void secrets_explain_withheld(const struct secrets *secrets, const char *cause);
void secrets_explain_missing(const struct secrets *secrets);
