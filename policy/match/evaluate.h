/* What one group of rules says in one section: the parts from which a decision is made. */
#pragma once

#include "policy/match/walk.h"

struct group_result {
    enum verdict verdict;
    int rule;
    bool local_name;
};

/* One group's part in a request. The listener may be NULL. For programs, a ranked rule's depth is
 * the rule's number of words; for hosts, it is how closely the host is named, and `literals` says
 * whether the port is. */
struct evaluation {
    const struct policy *policy;
    const struct request *request;
    unsigned group;
    enum op section;
    const struct match_listener *listener;
    enum rule_filter filter; /* for paths */
};

struct group_result match_section(const struct evaluation *evaluation);
struct group_result match_program(const struct evaluation *evaluation);
struct group_result match_host(const struct evaluation *evaluation);
struct group_result match_http(const struct evaluation *evaluation);

/* The sections that apply to a request, as bits. */
unsigned sections_for(const struct request *request);

/* For a name lookup: the decision on the port where the name fares best. */
typedef struct decision decide_function(const struct policy *policy, const struct request *request);
struct decision decide_any_port(const struct policy *policy, const struct request *request,
                                decide_function *decide);

static inline struct group_result result_of(const struct policy *policy, int rule,
                                            enum verdict otherwise)
{
    return (struct group_result){rule == RULE_NONE ? otherwise : block_rule(policy, rule)->verdict,
                                 rule, false};
}
