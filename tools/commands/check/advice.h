/* Finds rules that are valid, but unlikely to do what their author meant. */
#pragma once

#include "policy/match/policy.h"

struct advice {
    const char *kind; /* "dead", "shadowed", "overbroad" or "slow" */
    int rule;         /* or RULE_NONE */
    const char *text; /* names the rule; borrowed for the length of the call */
};

void advice_visit(const struct policy *policy,
                  void (*visit)(const struct advice *advice, void *context), void *context);
