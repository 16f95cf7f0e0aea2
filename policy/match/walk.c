/* Follows a path down one tree of rules, trying every pattern at once. */
#include "policy/match/walk.h"

#define NAME_ROOM 256

static enum verdict verdict_of(const struct walk *walk, int rule)
{
    return rule == RULE_NONE ? walk->otherwise : block_rule(walk->policy, rule)->verdict;
}

static void keep_better_match(const struct policy *policy, struct ranked_rule *holder,
                              struct ranked_rule rival)
{
    bool wins = holder->rule == RULE_NONE || rival.depth > holder->depth ||
                rival.literals > holder->literals ||
                (rival.literals == holder->literals &&
                 block_order(policy, rival.rule) > block_order(policy, holder->rule));
    if (wins)
        *holder = rival;
}

static bool is_filtered_out(const struct walk *walk, const struct stored_rule *rule)
{
    if (rule->flags & RULE_MASKS)
        return walk->filter == RULES_BUT_MASKS;
    return walk->filter == RULES_MASKS_AND_ALLOWS && rule->verdict != VERDICT_ALLOW;
}

static void match_rules(struct walk *walk, const struct node *node)
{
    const struct policy *policy = walk->policy;
    struct ranked_rule ranked = {.depth = walk->depth};
    struct span key = node_key(policy, node);
    if (node->edge == EDGE_GLOB)
        ranked.literals = (unsigned)glob_shape(key).literals;
    else
        for (size_t i = 0; i < key.length; i++)
            ranked.literals += (key.data[i] & 0xc0) != 0x80;

    for (uint32_t at = node->entry; at; at = block_entry(policy, at)->earlier) {
        ranked.rule = block_entry(policy, at)->rule;
        if (is_filtered_out(walk, block_rule(policy, ranked.rule)))
            continue;
        keep_better_match(policy, &walk->best, ranked);
        bool contained = block_rule(policy, ranked.rule)->flags & RULE_CONTAINED;
        if (!contained)
            keep_better_match(policy, &walk->outer, ranked);
        if (!(block_rule(policy, ranked.rule)->flags & RULE_NO_SYMLINKS))
            keep_better_match(policy, &walk->symlink, ranked);
        if (walk->listener)
            walk->listener->saw(walk->listener->context, ranked);
        else if (!contained)
            break;
    }
}

static void keep(struct walk *walk, uint32_t state)
{
    const struct node *node = block_node(walk->policy, state);
    for (unsigned i = 0; node_is_stars(node) && i < walk->count; i++)
        if (walk->states[i] == state)
            return;
    if (walk->count < WALK_WIDTH) {
        walk->states[walk->count++] = state;
        return;
    }
    /* Losing an allow only tightens; a denial must not be lost. */
    int objection = node_objection(node);
    if (objection != RULE_NONE &&
        (walk->forced == RULE_NONE || verdict_of(walk, objection) == VERDICT_DENY))
        walk->forced = objection;
}

static void enter(struct walk *walk, uint32_t state)
{
    const struct node *node = block_node(walk->policy, state);
    if (node->entry)
        match_rules(walk, node);
    if (node->first_child)
        keep(walk, state);
    for (unsigned edge = EDGE_STARS; node->jumps && edge < EDGE_FOLDED; edge++)
        if (node->jumps & 1U << edge)
            keep(walk, block_child(walk->policy, state, edge, "", 0));
}

static void start(struct walk *walk, const struct policy *policy, unsigned group, enum op op,
                  enum tree tree, const struct match_listener *listener)
{
    bool closed = group == GROUP_ALL &&
                  (op == OP_UNDO || (!policy->allows_by_default &&
                                     (op == OP_WRITE || op == OP_CONNECT || op == OP_LISTEN)));
    walk->policy = policy;
    walk->listener = listener;
    walk->otherwise = closed ? VERDICT_DENY : VERDICT_ALLOW;
    walk->depth = walk->count = 0;
    walk->best = walk->outer = walk->symlink = (struct ranked_rule){.rule = RULE_NONE};
    walk->forced = RULE_NONE;

    uint32_t root = block_root(policy, group, op, tree);
    enter(walk, root);
    if (block_node(policy, root)->jumps & 1U << EDGE_FOLDED)
        enter(walk, block_child(policy, root, EDGE_FOLDED, "", 0));
}

void walk_start(struct walk *walk, const struct policy *policy, unsigned group, enum op op,
                enum tree tree, const struct match_listener *listener)
{
    walk->filter = RULES_ALL;
    start(walk, policy, group, op, tree, listener);
}

void walk_start_filtered(struct walk *walk, const struct policy *policy, unsigned group, enum op op,
                         enum rule_filter filter, const struct match_listener *listener)
{
    walk->filter = filter;
    start(walk, policy, group, op, TREE_PATHS, listener);
}

static void enter_bucket(struct walk *walk, uint32_t bucket, struct span name)
{
    const struct policy *policy = walk->policy;
    for (uint32_t glob = block_node(policy, bucket)->first_child; glob;
         glob = block_node(policy, glob)->next_sibling)
        if (glob_match(node_key(policy, block_node(policy, glob)), name))
            enter(walk, glob);
}

static void enter_globs(struct walk *walk, uint32_t state, enum edge edge, uint32_t lengths,
                        struct span name)
{
    for (; lengths; lengths &= lengths - 1) {
        size_t length = (size_t)__builtin_ctz(lengths);
        if (length > name.length)
            return;
        const char *affix = edge == EDGE_PREFIX ? name.data : name.data + name.length - length;
        enter_bucket(walk, block_child(walk->policy, state, edge, affix, length), name);
    }
}

/* Looks back only as far as the previous occurrence, which keeps a long name's cost linear. */
static bool occurs_earlier(struct span name, size_t at, size_t length)
{
    for (size_t earlier = at; earlier-- > 0;)
        if (memcmp(name.data + earlier, name.data + at, length) == 0)
            return true;
    return false;
}

static void enter_infixes(struct walk *walk, uint32_t state, struct span name)
{
    const struct policy *policy = walk->policy;
    uint32_t infixes = block_child(policy, state, EDGE_INFIX, "", 0);
    for (uint32_t left = block_node(policy, infixes)->prefixes; left; left &= left - 1) {
        size_t length = (size_t)__builtin_ctz(left);
        for (size_t at = 0; at + length <= name.length; at++) {
            uint32_t bucket = block_child(policy, infixes, EDGE_PREFIX, name.data + at, length);
            if (bucket && !occurs_earlier(name, at, length))
                enter_bucket(walk, bucket, name);
        }
    }
}

static void advance(struct walk *walk, uint32_t state, struct span name)
{
    const struct policy *policy = walk->policy;
    const struct node *node = block_node(policy, state);
    if (!name.data) {
        uint32_t bucket = block_child(policy, state, EDGE_PREFIX, "", 0);
        enter(walk, block_child(policy, bucket, EDGE_GLOB, "*", 1));
        return;
    }
    char folded[NAME_ROOM];
    if (node->folded && name.length <= sizeof folded)
        name = (struct span){folded, glob_fold(name, folded)};
    enter(walk, block_child(policy, state, EDGE_LITERAL, name.data, name.length));
    enter_globs(walk, state, EDGE_PREFIX, node->prefixes, name);
    enter_globs(walk, state, EDGE_SUFFIX, node->suffixes, name);
    if (node->infixes)
        enter_infixes(walk, state, name);
}

void walk_step(struct walk *walk, struct span name)
{
    uint32_t before[WALK_WIDTH];
    unsigned count = walk->count;
    for (unsigned i = 0; i < count; i++)
        before[i] = walk->states[i];
    walk->count = 0;
    walk->depth++;
    for (unsigned i = 0; i < count; i++)
        advance(walk, before[i], name);

    /* A `**` takes this component too, unless a stricter rule than its own has just claimed it. */
    for (unsigned i = 0; i < count; i++) {
        const struct node *node = block_node(walk->policy, before[i]);
        if (!node_is_stars(node))
            continue;
        struct ranked_rule winner = walk_winner(walk);
        if (walk->listener || winner.rule == RULE_NONE || winner.depth != walk->depth ||
            (unsigned)(node->edge - EDGE_STARS) >= verdict_of(walk, winner.rule))
            keep(walk, before[i]);
    }
}

void walk_path(struct walk *walk, const char *path)
{
    for (;;) {
        while (*path == '/')
            path++;
        if (!*path)
            return;
        if (walk->count == 0) {
            walk->depth++; /* only to show that no rule matched the whole path */
            return;
        }
        const char *start = path;
        while (*path && *path != '/')
            path++;
        walk_step(walk, (struct span){start, (size_t)(path - start)});
    }
}

int walk_symlink_objection(const struct walk *walk)
{
    int rule = walk->symlink.rule;
    return rule != walk->best.rule && verdict_of(walk, rule) != VERDICT_ALLOW ? rule : RULE_NONE;
}

enum verdict walk_outer_verdict(const struct walk *walk)
{
    int outer = walk->outer.rule;
    if (outer == RULE_NONE || block_rule(walk->policy, outer)->flags & RULE_FALLBACK)
        return VERDICT_ALLOW;
    return verdict_of(walk, outer);
}

struct ranked_rule walk_winner(const struct walk *walk)
{
    struct ranked_rule winner = walk->best;
    if (winner.rule != walk->outer.rule && verdict_of(walk, winner.rule) == VERDICT_ALLOW &&
        walk_outer_verdict(walk) != VERDICT_ALLOW)
        winner = walk->outer;
    if (walk->forced != RULE_NONE && verdict_of(walk, walk->forced) > verdict_of(walk, winner.rule))
        winner = (struct ranked_rule){.rule = walk->forced, .depth = walk->depth};
    return winner;
}

enum verdict walk_verdict(const struct walk *walk)
{
    return verdict_of(walk, walk_winner(walk).rule);
}
