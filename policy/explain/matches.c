/* Lists the rules that match a request, and says why each won or lost. */
#include "policy/base/scoped.h"
#include "policy/compile/builder.h"
#include "policy/explain/explain.h"
#include "policy/match/evaluate.h"

struct sightings {
    struct ranked_rule *by_rule; /* RULE_NONE where the rule did not match */
    const struct policy *policy;
    const struct request *request;
    struct decision decision;
};

/* The three tests that rank a section's rules, in the words of the winner and of a loser. */
struct wording {
    const char *won[3], *lost[3];
};

static const struct wording *wording_for(const struct request *request, enum op section)
{
    static const struct wording paths = {
        {"matches deepest in the path", "has the most literal characters", "comes last"},
        {"another rule matches deeper in the path", "another rule has more literal characters",
         "another rule comes later"}};
    static const struct wording programs = {
        {"has the most words", "", "comes last"},
        {"another rule has more words", "", "another rule comes later"}};
    static const struct wording hosts = {
        {"names the host most closely", "names the port", "comes last"},
        {"another rule names the host more closely", "another rule names the port",
         "another rule comes later"}};
    static const struct wording requests = {
        {"names the path most closely", "names the host, port or method most closely",
         "comes last"},
        {"another rule names the path more closely",
         "another rule names the host, port or method more closely", "another rule comes later"}};
    if (section == OP_HTTP)
        return &requests;
    if (section == OP_EXEC)
        return &programs;
    bool network = section == OP_CONNECT || section == OP_LISTEN;
    return network && !request->endpoint.unix_path ? &hosts : &paths;
}

static void note(void *context, struct ranked_rule ranked)
{
    struct ranked_rule *known = &((struct sightings *)context)->by_rule[ranked.rule];
    if (known->rule == RULE_NONE || ranked.depth > known->depth)
        *known = ranked;
}

/* The test by which one rule outranks another, or -1 if it does not. */
static int deciding_test(const struct policy *policy, struct ranked_rule one,
                         struct ranked_rule other)
{
    if (one.depth != other.depth)
        return one.depth > other.depth ? 0 : -1;
    if (one.literals != other.literals)
        return one.literals > other.literals ? 1 : -1;
    return block_order(policy, one.rule) > block_order(policy, other.rule) ? 2 : -1;
}

/* Why a rule that ranks higher than the winner lost all the same. */
static const char *why_overruled(const struct sightings *sightings, struct rule rule)
{
    const struct decision *decision = &sightings->decision;
    struct rule winner = policy_rule(sightings->policy, decision->rule);
    if (decision->mandatory)
        return "the administrator's denials always hold";
    if (winner.group != GROUP_ALL && winner.group != rule.group)
        return winner.only_tightens ? "a file that only tightens is judged by itself"
                                    : "what the options deny by themselves stays denied";
    if (rule.exception)
        return sightings->request->makes_symlink
                   ? "git would write through a symlink here"
                   : "a built-in exception lifts only built-in denials";
    if (sightings->request->makes_symlink)
        return "no symlink may stand on the way to a denied name";
    if (rule.op == OP_HTTP)
        return "%2f is read both as a slash and as a character, and the stricter verdict holds";
    if (rule.op == OP_CONNECT || rule.op == OP_LISTEN)
        return "a denied address or port yields only to a rule that names it";
    return "its ** does not reach into a denied directory";
}

static const char *why_lost(const struct sightings *sightings, int number)
{
    const struct decision *decision = &sightings->decision;
    struct rule rule = policy_rule(sightings->policy, number);
    if (rule.ignored)
        return "its file may only tighten";
    if (rule.op != decision->section || decision->rule == RULE_NONE)
        return "another section decides";
    int test = deciding_test(sightings->policy, sightings->by_rule[decision->rule],
                             sightings->by_rule[number]);
    if (test >= 0)
        return wording_for(sightings->request, rule.op)->lost[test];
    if (rule.masks && decision->verdict == VERDICT_DENY && !decision->masked)
        return "a mask opens nothing that another rule objects to";
    if (rule.verdict == decision->verdict)
        return "another rule gives the same verdict";
    return rule.verdict > decision->verdict ? "another rule makes an exception to it"
                                            : why_overruled(sightings, rule);
}

static const char *why_won(const struct sightings *sightings)
{
    const struct policy *policy = sightings->policy;
    const struct decision *decision = &sightings->decision;
    if (decision->local_name)
        return "allows the name, but no rule allows its local address";
    if (sightings->by_rule[decision->rule].rule == RULE_NONE)
        return sightings->request->endpoint.any_port ? "allows a port of this host"
                                                     : "names a path beneath this one";
    int closest = -1;
    for (int number = 0; number < policy_rule_count(policy); number++) {
        struct rule rule = policy_rule(policy, number);
        if (number == decision->rule || sightings->by_rule[number].rule == RULE_NONE ||
            rule.op != decision->section || rule.ignored)
            continue;
        int test =
            deciding_test(policy, sightings->by_rule[decision->rule], sightings->by_rule[number]);
        if (test < 0 && rule.verdict < decision->verdict)
            return why_overruled(sightings, rule);
        closest = test > closest ? test : closest;
    }
    return closest < 0 ? "is the only rule of its section that applies"
                       : wording_for(sightings->request, decision->section)->won[closest];
}

static void gather(struct sightings *sightings)
{
    struct match_listener listener = {note, sightings};
    struct evaluation evaluation = {sightings->policy, sightings->request, .listener = &listener};
    for (int rule = 0; rule < policy_rule_count(evaluation.policy); rule++)
        sightings->by_rule[rule] = (struct ranked_rule){.rule = RULE_NONE};
    for (evaluation.section = 0; evaluation.section < OP_COUNT; evaluation.section++)
        if (sections_for(evaluation.request) & 1U << evaluation.section)
            for (evaluation.group = 0; evaluation.group < evaluation.policy->group_count;
                 evaluation.group++)
                match_section(&evaluation);
}

size_t policy_matches(const struct policy *policy, const struct request *request,
                      struct match *matches, size_t room)
{
    scoped_free struct ranked_rule *by_rule = calloc(policy->rule_count + 1, sizeof *by_rule);
    if (!by_rule)
        return 0;
    struct sightings sightings = {by_rule, policy, request, policy_decide(policy, request)};
    gather(&sightings);

    size_t count = 0;
    int winner = sightings.decision.rule;
    if (winner != RULE_NONE && count++ < room)
        matches[0] = (struct match){winner, true, why_won(&sightings)};
    for (int rule = policy_rule_count(policy) - 1; rule >= 0; rule--)
        if (rule != winner && by_rule[rule].rule != RULE_NONE && count++ < room)
            matches[count - 1] = (struct match){rule, false, why_lost(&sightings, rule)};
    return count;
}
