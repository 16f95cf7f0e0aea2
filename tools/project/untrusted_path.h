/* Keeps what a sandboxed command may have left from the programs that Cordon runs unconfined. */
#pragma once

#include "policy/match/policy.h"

/* Whether a path is, or leads to, a place that commands write by default, whatever this policy
 * says: an earlier run may have had another. */
bool untrusted_path_is_writable(const struct policy *policy, const char *path);

/* The same, or a command of this run can change the file or a symlink on the way to it. */
bool untrusted_path_may_be_planted(const struct policy *policy, const char *path);

/* PATH with only the directories that no command can add to, resolved. The caller frees it. */
char *untrusted_path_filter(const struct policy *policy);
