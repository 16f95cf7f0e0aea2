/* Makes up a request that a rule matches, to see what a whole policy does with that rule,
 * and names rules in words. */
#pragma once

#include "policy/explain/explain.h"

/* False if the pattern is too intricate for one. Otherwise free() the sample's storage. */
bool sample_request(const struct rule *rule, struct parsed_request *sample);

/* What `policy` decides for the sample. */
bool sample_decide(const struct policy *policy, const struct rule *rule, struct decision *decision);

/* The path that a rule for files names, for the caller to free; NULL if it has a wildcard. */
char *sample_literal_path(const struct rule *rule);

/* A rule's pattern, starting with `.` or `~` where one fits, for the caller to free. */
char *sample_abbreviate(const struct policy *policy, const struct rule *rule);

/* "FILE:LINE", with `~` for the home directory, for the caller to free. */
char *sample_origin(const struct policy *policy, const struct rule *rule);

/* "[write] deny = ./a (FILE:LINE)", for the caller to free. */
char *sample_cite(const struct policy *policy, int index);

/* What made a decision, as a clause, for the caller to free. */
char *sample_cause(const struct policy *policy, const struct decision *decision);
