/* Writes one section's rules on paths as statements that keep the policy's precedence. */
#pragma once

#include "policy/match/policy.h"

#include <stdio.h>

struct section {
    const struct policy *policy;
    enum op op;
    const char *operations; /* Seatbelt's */
    const char *tag;        /* or NULL */
    bool admin_only;
    FILE *out;
};

/* Each returns 0 or -ENOMEM. In a profile the last match wins, so the allows must come first. The
 * denials carry their own exceptions, and may come in any order. */
int precedence_write_allows(const struct section *section);
int precedence_write_denials(const struct section *section);

/* Denies the operations on each directory on the way to a denied name, where it may be written. */
int precedence_write_ways(const struct section *section);

/* Ends a statement that denies. */
void precedence_end_denial(FILE *out, const char *tag);
