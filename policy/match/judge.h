/* What one group of rules says in one section: the parts from which a decision is made. */
#pragma once

#include "policy/match/walk.h"

struct finding {
    enum verdict verdict;
    int rule;
    bool local_name;
};

/* One group's part in a request. The witness may be NULL. For programs, a standing's depth is the
 * rule's number of words; for hosts, it is how closely the host is named, and `literals` says
 * whether the port is. */
struct hearing {
    const struct policy *policy;
    const struct request *request;
    unsigned group;
    enum op section;
    const struct witness *witness;
};

struct finding judge_section(const struct hearing *hearing);
struct finding judge_program(const struct hearing *hearing);
struct finding judge_host(const struct hearing *hearing);

/* The sections with a say in a request, as bits. */
unsigned judge_sections(const struct request *request);

/* For a name lookup: the decision on the port where the name fares best. */
typedef struct decision decide_function(const struct policy *policy, const struct request *request);
struct decision decide_any_port(const struct policy *policy, const struct request *request,
                                decide_function *decide);

static inline struct finding finding_of(const struct policy *policy, int rule,
                                        enum verdict otherwise)
{
    return (struct finding){rule == RULE_NONE ? otherwise : block_rule(policy, rule)->verdict, rule,
                            false};
}
