/* Advice on [secret], [http] and passwords in the environment. */
#pragma once

#include "tools/commands/check/advice.h"

/* Each returns what is wrong with a rule, for the caller to free, or NULL. */
char *advice_find_idle_secret(const struct policy *policy, int index, const struct rule *rule);
char *advice_find_idle_http(const struct policy *policy, int index, const struct rule *rule);

/* Visits each variable of Cordon's environment through which a command would get a password. */
void advice_visit_passwords(const struct policy *policy,
                            void (*visit)(const struct advice *advice, void *context),
                            void *context);
