/* The one decision function: asks each section and each group of rules, and takes the strictest. */
#include "policy/match/evaluate.h"

static bool is_explicit(const struct policy *policy, int rule)
{
    return rule != RULE_NONE && !(block_rule(policy, rule)->flags & RULE_FALLBACK);
}

static struct group_result walk_result(const struct walk *walk)
{
    return result_of(walk->policy, walk_winner(walk).rule, walk->otherwise);
}

/* A missing parent of an allowed path may be made, unless a rule says otherwise. */
static struct group_result allow_missing_parent(const struct walk *walk, struct group_result result)
{
    if (result.verdict == VERDICT_ALLOW || is_explicit(walk->policy, result.rule))
        return result;
    for (unsigned i = 0; i < walk->count; i++) {
        const struct node *node = block_node(walk->policy, walk->states[i]);
        if (!node->wild && node->beneath[VERDICT_ALLOW] != RULE_NONE)
            return result_of(walk->policy, node->beneath[VERDICT_ALLOW], VERDICT_ALLOW);
    }
    return result;
}

/* A symlink on the way to a denied name would make that name resolve to an allowed place. */
static struct group_result check_symlink(const struct walk *walk, struct group_result result)
{
    if (result.verdict == VERDICT_ALLOW && walk_symlink_objection(walk) != RULE_NONE)
        result = result_of(walk->policy, walk_symlink_objection(walk), VERDICT_ALLOW);
    for (unsigned i = 0; i < walk->count; i++) {
        const struct node *node = block_node(walk->policy, walk->states[i]);
        struct group_result objection =
            result_of(walk->policy, node_objection(node), VERDICT_ALLOW);
        if (!node_is_stars(node) && objection.verdict > result.verdict)
            result = objection;
    }
    return result;
}

static struct group_result match_path(const struct evaluation *evaluation, const char *path)
{
    const struct request *request = evaluation->request;
    struct walk walk;
    walk_start_filtered(&walk, evaluation->policy, evaluation->group, evaluation->section,
                        evaluation->filter, evaluation->listener);
    walk_path(&walk, path);
    struct group_result result = walk_result(&walk);
    if (request->op != OP_WRITE)
        return result;
    if (evaluation->section == OP_DELETE)
        result = result_of(evaluation->policy, RULE_NONE, VERDICT_ALLOW);
    if (request->makes_symlink)
        return check_symlink(&walk, result);
    if (request->makes_directory && evaluation->section == OP_WRITE)
        return allow_missing_parent(&walk, result);
    return result;
}

static struct group_result match_name(const struct evaluation *evaluation, const char *name)
{
    struct walk walk;
    walk_start(&walk, evaluation->policy, evaluation->group, evaluation->section, TREE_NAMES,
               evaluation->listener);
    walk_step(&walk, span_of(name));
    return walk_result(&walk);
}

struct group_result match_section(const struct evaluation *evaluation)
{
    const struct request *request = evaluation->request;
    const char *socket = request->endpoint.unix_path;
    switch (evaluation->section) {
    case OP_EXEC:
        return match_program(evaluation);
    case OP_HTTP:
        return match_http(evaluation);
    case OP_ENV:
        return match_name(evaluation, request->variable);
    case OP_CONNECT:
    case OP_LISTEN:
        if (!socket)
            return match_host(evaluation);
        return socket[0] == '/' ? match_path(evaluation, socket) : match_name(evaluation, socket);
    default:
        return match_path(evaluation, request->op == OP_LISTEN ? socket : request->path);
    }
}

static bool makes_socket_file(const struct request *request)
{
    const char *socket = request->endpoint.unix_path;
    return request->op == OP_LISTEN && socket && socket[0] == '/';
}

unsigned sections_for(const struct request *request)
{
    unsigned own = 1U << request->op, writing = 1U << OP_WRITE | 1U << OP_READ;
    if (request->op == OP_WRITE && request->makes_symlink)
        return writing | 1U << OP_DELETE;
    if (request->op == OP_WRITE || request->op == OP_DELETE || makes_socket_file(request))
        return own | writing;
    return request->op == OP_EXEC && request->path ? own | 1U << OP_READ : own;
}

/* Among equal verdicts, the one that is hardest to lift explains the most. */
static unsigned strictness(const struct policy *policy, const struct decision *decision)
{
    return decision->verdict << 2 | (unsigned)decision->mandatory << 1 |
           is_explicit(policy, decision->rule);
}

static void keep_stricter(struct decision *decision, const struct evaluation *evaluation,
                          struct group_result result)
{
    const struct policy *policy = evaluation->policy;
    struct decision rival = {.verdict = result.verdict,
                             .section = evaluation->section,
                             .rule = result.rule,
                             .local_name = result.local_name};
    if (result.verdict == VERDICT_DENY && result.rule != RULE_NONE) {
        const struct stored_rule *rule = block_rule(policy, result.rule);
        rival.quiet = rule->flags & RULE_QUIET;
        rival.mandatory = evaluation->group != GROUP_ALL && rule->layer == LAYER_ADMIN;
    }
    /* That a file may be read is not why it may be deleted. */
    bool idle = result.verdict == VERDICT_ALLOW &&
                (evaluation->group != GROUP_ALL ||
                 (evaluation->section == OP_READ && evaluation->request->op != OP_READ));
    if (!idle && strictness(policy, &rival) > strictness(policy, decision))
        *decision = rival;
}

static bool has_rules(const struct evaluation *evaluation)
{
    bool any = evaluation->group == GROUP_ALL;
    for (enum tree tree = 0; tree < TREE_COUNT && !any; tree++)
        any = block_root(evaluation->policy, evaluation->group, evaluation->section, tree);
    return any;
}

/* For a socket's file, a [listen] rule replaces the default of [write], and the reverse. */
static bool default_is_replaced(const struct evaluation *evaluation, const struct decision *so_far,
                                struct group_result result)
{
    if (!makes_socket_file(evaluation->request) || is_explicit(evaluation->policy, result.rule))
        return false;
    if (evaluation->section == OP_LISTEN)
        return true;
    return so_far->section == OP_LISTEN && so_far->rule != RULE_NONE &&
           !(block_rule(evaluation->policy, so_far->rule)->flags & RULE_TIGHTENS);
}

typedef struct decision filtered_function(const struct policy *policy,
                                          const struct request *request, enum rule_filter filter);

static bool is_by_mask(const struct policy *policy, struct decision decision)
{
    return decision.rule != RULE_NONE && decision.section == OP_READ &&
           block_rule(policy, decision.rule)->flags & RULE_MASKS;
}

/* A mask opens nothing that another rule objects to, however the two rank, and no answer to an
 * `ask` rule lifts it. So where both apply, that rule denies. */
static struct decision decide_with_masks(const struct policy *policy, const struct request *request,
                                         filtered_function *decide_by)
{
    struct decision decision = decide_by(policy, request, RULES_ALL);
    if (decision.verdict == VERDICT_ALLOW || !(policy->traits & TRAIT_MASKS))
        return decision;
    if (is_by_mask(policy, decision)) {
        struct decision other = decide_by(policy, request, RULES_BUT_MASKS);
        bool alone = other.verdict == VERDICT_ALLOW;
        decision.masked = alone && !request->makes_symlink;
        other.verdict = VERDICT_DENY;
        return alone || decision.mandatory ? decision : other;
    }
    if (decision.verdict == VERDICT_ASK &&
        is_by_mask(policy, decide_by(policy, request, RULES_MASKS_AND_ALLOWS)))
        decision.verdict = VERDICT_DENY;
    return decision;
}

static struct decision decide_sections(const struct policy *policy, const struct request *request,
                                       enum rule_filter filter)
{
    struct decision decision = {.section = request->op, .rule = RULE_NONE};
    struct evaluation evaluation = {.policy = policy, .request = request, .filter = filter};
    unsigned sections = sections_for(request);
    for (int section = OP_COUNT - 1; section >= 0; section--) {
        if (!(sections & 1U << section))
            continue;
        evaluation.section = section;
        for (evaluation.group = 0; evaluation.group < policy->group_count; evaluation.group++) {
            if (!has_rules(&evaluation))
                continue;
            struct group_result result = match_section(&evaluation);
            if (!default_is_replaced(&evaluation, &decision, result))
                keep_stricter(&decision, &evaluation, result);
        }
    }
    return decision;
}

static struct decision decide(const struct policy *policy, const struct request *request)
{
    bool network = request->op == OP_CONNECT || request->op == OP_LISTEN;
    if (network && request->endpoint.any_port && !request->endpoint.unix_path)
        return decide_any_port(policy, request, decide);
    return decide_with_masks(policy, request, decide_sections);
}

struct decision policy_decide(const struct policy *policy, const struct request *request)
{
    struct decision decision = decide(policy, request);
    if (decision.verdict == VERDICT_ALLOW || !policy->enforced)
        return decision;
    struct decision enforced = decide(policy_enforced(policy), request);
    decision.waived = true;
    return enforced.verdict == VERDICT_ALLOW ? decision : enforced;
}

bool policy_journals(const struct policy *policy, const char *path)
{
    return decide(policy, &(struct request){.op = OP_UNDO, .path = path}).verdict != VERDICT_ALLOW;
}

static struct decision decide_link(const struct policy *policy, const struct request *request,
                                   enum rule_filter filter)
{
    enum op op = request->op;
    struct decision decision = {.section = op, .rule = RULE_NONE};
    struct evaluation evaluation = {.policy = policy, .request = request};
    for (int section = OP_DELETE; section >= 0; section--) {
        if (!op_needs(op, section))
            continue;
        evaluation.section = section;
        for (evaluation.group = 0; evaluation.group < policy->group_count; evaluation.group++) {
            struct walk walk;
            walk_start_filtered(&walk, policy, evaluation.group, section, filter, NULL);
            walk_path(&walk, request->path);
            struct ranked_rule winner = walk_winner(&walk);
            if (winner.rule != RULE_NONE && winner.depth == walk.depth &&
                block_rule(policy, winner.rule)->flags & RULE_WILD)
                keep_stricter(&decision, &evaluation, walk_result(&walk));
        }
    }
    return decision;
}

struct decision policy_decide_link(const struct policy *policy, enum op op, const char *path)
{
    return decide_with_masks(policy, &(struct request){.op = op, .path = path}, decide_link);
}
