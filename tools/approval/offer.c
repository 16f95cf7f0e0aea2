/* A denial that someone wrote, or that guards a credential, is never a question. */
#include "tools/approval/offer.h"

#include "policy/base/scoped.h"
#include "policy/base/text.h"
#include "policy/compile/build.h"
#include "policy/explain/explain.h"
#include "tools/project/sample.h"
#include "tools/project/typed_rules.h"

#define MATCH_LIMIT 64

static bool is_denial_on_purpose(const struct rule *rule)
{
    return rule->verdict == VERDICT_DENY && !rule->fallback;
}

static bool is_protection(const struct rule *rule)
{
    return rule->layer == LAYER_BUILTIN && (rule->op == OP_WRITE || rule->op == OP_DELETE) &&
           !rule->quiet;
}

/* A protection may win over a user's denial of the directory around it, so all matches count. */
static bool meets_only_protections(const struct policy *policy, const struct request *request)
{
    struct match matches[MATCH_LIMIT];
    if ((request->op != OP_WRITE && request->op != OP_DELETE) || request->makes_symlink ||
        !path_beneath(request->path, policy_workspace(policy)))
        return false;
    size_t count = policy_matches(policy, request, matches, COUNT(matches));
    for (size_t i = 0; i < count && i < COUNT(matches); i++) {
        struct rule rule = policy_rule(policy, matches[i].rule);
        if (is_denial_on_purpose(&rule) && !is_protection(&rule))
            return false;
    }
    return count > 0 && count <= COUNT(matches);
}

/* A name that leads to this machine lacks an allow of its address, unless either is denied. */
static bool only_lacks_allow(const struct policy *lenient, const struct request *request)
{
    struct decision decision = policy_decide(lenient, request);
    if (!decision.local_name)
        return decision.verdict != VERDICT_DENY;
    struct request name = *request, address = *request;
    name.endpoint.has_address = name.endpoint.own_address = false;
    address.endpoint.name = NULL;
    return policy_decide(lenient, &name).verdict != VERDICT_DENY &&
           policy_decide(lenient, &address).verdict != VERDICT_DENY;
}

bool offer_is_permitted(const struct policy *policy, const struct request *request,
                        struct decision decision)
{
    if (decision.mandatory || decision.quiet)
        return false;
    if (decision.rule != RULE_NONE && !decision.local_name) {
        struct rule rule = policy_rule(policy, decision.rule);
        if (is_denial_on_purpose(&rule))
            return is_protection(&rule) && meets_only_protections(policy, request);
    }
    /* The default can hide a rule, such as the one against a symlink above a credential. */
    scoped_free struct policy *lenient = policy_waive_defaults(policy);
    return lenient && only_lacks_allow(policy_enforced(lenient), request);
}

static bool may_offer_rule(const struct policy *policy, const struct rule *rule)
{
    struct parsed_request sample;
    if (rule->derived || rule->op > OP_DELETE)
        return true;
    if (!sample_request(rule, &sample))
        return false;
    struct decision decision = policy_decide(policy, &sample.request);
    bool permitted =
        decision.verdict != VERDICT_DENY || offer_is_permitted(policy, &sample.request, decision);
    free(sample.storage);
    return permitted;
}

bool offer_permits_fix(const struct project *project, const char *const *fix_rules)
{
    struct problem problem;
    scoped_typed_rules struct typed_rules rules = {0};
    bool permitted = typed_rules_read_fix(&project->dirs, fix_rules, &rules, &problem) == 0;
    for (int i = 0; permitted && i < policy_rule_count(rules.policy); i++) {
        struct rule rule = policy_rule(rules.policy, i);
        permitted = may_offer_rule(project->policy, &rule);
    }
    return permitted;
}
