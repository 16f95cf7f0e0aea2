/* `cordon allow --for`. */
#pragma once

#include "tools/project/typed_rules.h"

/* Refuses a span that cannot be read, or that cannot be kept for these rules. For `session`, it
 * gives the project the session that is meant. */
int grant_check(const struct options *options, struct project *project,
                const struct typed_rules *typed, struct problem *problem);

/* Returns the exit status. */
int grant_give(const struct options *options, const struct project *project,
               const struct typed_rules *typed);
