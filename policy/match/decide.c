/* The one decision function: asks each section and each group of rules, and takes the strictest. */
#include "policy/match/judge.h"

static bool is_explicit(const struct policy *policy, int rule)
{
    return rule != RULE_NONE && !(block_rule(policy, rule)->flags & RULE_FALLBACK);
}

static struct finding walk_finding(const struct walk *walk)
{
    return finding_of(walk->policy, walk_winner(walk).rule, walk->otherwise);
}

/* A missing parent of an allowed path may be made, unless a rule says otherwise. */
static struct finding open_parent(const struct walk *walk, struct finding finding)
{
    if (finding.verdict == VERDICT_ALLOW || is_explicit(walk->policy, finding.rule))
        return finding;
    for (unsigned i = 0; i < walk->count; i++) {
        const struct node *node = block_node(walk->policy, walk->states[i]);
        if (!node->wild && node->beneath[VERDICT_ALLOW] != RULE_NONE)
            return finding_of(walk->policy, node->beneath[VERDICT_ALLOW], VERDICT_ALLOW);
    }
    return finding;
}

/* A symlink on the way to a denied name would make that name resolve to an allowed place. */
static struct finding guard_way(const struct walk *walk, struct finding finding)
{
    if (finding.verdict == VERDICT_ALLOW && walk_symlink_objection(walk) != RULE_NONE)
        finding = finding_of(walk->policy, walk_symlink_objection(walk), VERDICT_ALLOW);
    for (unsigned i = 0; i < walk->count; i++) {
        const struct node *node = block_node(walk->policy, walk->states[i]);
        struct finding objection = finding_of(walk->policy, node_objection(node), VERDICT_ALLOW);
        if (!node_is_stars(node) && objection.verdict > finding.verdict)
            finding = objection;
    }
    return finding;
}

static struct finding judge_path(const struct hearing *hearing, const char *path)
{
    const struct request *request = hearing->request;
    struct walk walk;
    walk_start(&walk, hearing->policy, hearing->group, hearing->section, TREE_PATHS,
               hearing->witness);
    walk_path(&walk, path);
    struct finding finding = walk_finding(&walk);
    if (request->op != OP_WRITE)
        return finding;
    if (hearing->section == OP_DELETE)
        finding = finding_of(hearing->policy, RULE_NONE, VERDICT_ALLOW);
    if (request->makes_symlink)
        return guard_way(&walk, finding);
    if (request->makes_directory && hearing->section == OP_WRITE)
        return open_parent(&walk, finding);
    return finding;
}

static struct finding judge_name(const struct hearing *hearing, const char *name)
{
    struct walk walk;
    walk_start(&walk, hearing->policy, hearing->group, hearing->section, TREE_NAMES,
               hearing->witness);
    walk_step(&walk, span_of(name));
    return walk_finding(&walk);
}

struct finding judge_section(const struct hearing *hearing)
{
    const struct request *request = hearing->request;
    const char *socket = request->endpoint.unix_path;
    switch (hearing->section) {
    case OP_EXEC:
        return judge_program(hearing);
    case OP_ENV:
        return judge_name(hearing, request->variable);
    case OP_CONNECT:
    case OP_LISTEN:
        if (!socket)
            return judge_host(hearing);
        return socket[0] == '/' ? judge_path(hearing, socket) : judge_name(hearing, socket);
    default:
        return judge_path(hearing, request->op == OP_LISTEN ? socket : request->path);
    }
}

static bool makes_socket_file(const struct request *request)
{
    const char *socket = request->endpoint.unix_path;
    return request->op == OP_LISTEN && socket && socket[0] == '/';
}

unsigned judge_sections(const struct request *request)
{
    unsigned own = 1U << request->op, writing = 1U << OP_WRITE | 1U << OP_READ;
    if (request->op == OP_WRITE && request->makes_symlink)
        return writing | 1U << OP_DELETE;
    if (request->op == OP_WRITE || request->op == OP_DELETE || makes_socket_file(request))
        return own | writing;
    return request->op == OP_EXEC && request->path ? own | 1U << OP_READ : own;
}

/* Among equal verdicts, the one that is hardest to lift explains the most. */
static unsigned weight(const struct policy *policy, const struct decision *decision)
{
    return decision->verdict << 2 | (unsigned)decision->binding << 1 |
           is_explicit(policy, decision->rule);
}

static void weigh(struct decision *decision, const struct hearing *hearing, struct finding finding)
{
    const struct policy *policy = hearing->policy;
    struct decision rival = {.verdict = finding.verdict,
                             .section = hearing->section,
                             .rule = finding.rule,
                             .local_name = finding.local_name};
    if (finding.verdict == VERDICT_DENY && finding.rule != RULE_NONE) {
        const struct stored_rule *rule = block_rule(policy, finding.rule);
        rival.quiet = rule->flags & RULE_QUIET;
        rival.binding = hearing->group != GROUP_ALL && rule->layer == LAYER_ADMIN;
    }
    /* That a file may be read is not why it may be deleted. */
    bool idle = finding.verdict == VERDICT_ALLOW &&
                (hearing->group != GROUP_ALL ||
                 (hearing->section == OP_READ && hearing->request->op != OP_READ));
    if (!idle && weight(policy, &rival) > weight(policy, decision))
        *decision = rival;
}

static bool has_say(const struct hearing *hearing)
{
    bool any = hearing->group == GROUP_ALL;
    for (enum tree tree = 0; tree < TREE_COUNT && !any; tree++)
        any = block_root(hearing->policy, hearing->group, hearing->section, tree);
    return any;
}

/* For a socket's file, a [listen] rule replaces the default of [write], and the reverse. */
static bool yields_default(const struct hearing *hearing, const struct decision *so_far,
                           struct finding finding)
{
    if (!makes_socket_file(hearing->request) || is_explicit(hearing->policy, finding.rule))
        return false;
    if (hearing->section == OP_LISTEN)
        return true;
    return so_far->section == OP_LISTEN && so_far->rule != RULE_NONE &&
           !(block_rule(hearing->policy, so_far->rule)->flags & RULE_TIGHTENS);
}

static struct decision decide(const struct policy *policy, const struct request *request)
{
    bool network = request->op == OP_CONNECT || request->op == OP_LISTEN;
    if (network && request->endpoint.any_port && !request->endpoint.unix_path)
        return decide_any_port(policy, request, decide);

    struct decision decision = {.section = request->op, .rule = RULE_NONE};
    struct hearing hearing = {.policy = policy, .request = request};
    unsigned sections = judge_sections(request);
    for (int section = OP_COUNT - 1; section >= 0; section--) {
        if (!(sections & 1U << section))
            continue;
        hearing.section = section;
        for (hearing.group = 0; hearing.group < policy->group_count; hearing.group++) {
            if (!has_say(&hearing))
                continue;
            struct finding finding = judge_section(&hearing);
            if (!yields_default(&hearing, &decision, finding))
                weigh(&decision, &hearing, finding);
        }
    }
    return decision;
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

struct decision policy_decide_link(const struct policy *policy, enum op op, const char *path)
{
    struct request request = {.op = op, .path = path};
    struct decision decision = {.section = op, .rule = RULE_NONE};
    struct hearing hearing = {.policy = policy, .request = &request};
    for (int section = OP_DELETE; section >= 0; section--) {
        if (!op_needs(op, section))
            continue;
        hearing.section = section;
        for (hearing.group = 0; hearing.group < policy->group_count; hearing.group++) {
            struct walk walk;
            walk_start(&walk, policy, hearing.group, section, TREE_PATHS, NULL);
            walk_path(&walk, path);
            struct standing winner = walk_winner(&walk);
            if (winner.rule != RULE_NONE && winner.depth == walk.depth &&
                block_rule(policy, winner.rule)->flags & RULE_WILD)
                weigh(&decision, &hearing, walk_finding(&walk));
        }
    }
    return decision;
}
