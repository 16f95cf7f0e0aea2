/* Reads the rules of [secret] in a compiled policy. */
#pragma once

#include "policy/match/policy.h"

/* Whether it is an `inject` that counts. */
bool secret_rule_injects(const struct rule *rule);

/* The variable that a rule of [secret] names. The caller frees it. */
char *secret_rule_name(const struct rule *rule);

/* What follows the name: a host or a command. */
const char *secret_rule_target(const struct rule *rule);

bool secret_is_injected(const struct policy *policy, const char *name);

/* The last command that counts, which belongs to the policy; or NULL. */
const char *secret_find_command(const struct policy *policy, const char *name);

/* A rule that gives a variable, `set`, `mask` or `inject`, beats the denials in [env] of its own
 * and earlier layers, but none that is judged alone. */
bool variable_is_overruled(const struct policy *policy, const struct rule *giver, const char *name);

/* Whether any denial in [env] but a mask matches the name, whether or not it wins. */
bool variable_has_denial(const struct policy *policy, const char *name);
