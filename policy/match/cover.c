/*
 * Says what holds for whole trees. Beneath a path, a verdict is either the path's own or that of a
 * rule which is still part-way through matching, so it is enough to look at those rules.
 */
#include "policy/match/walk.h"

#define BIT(verdict) (1U << (verdict))
#define PARENT_LIMIT 256

/* Goes through every tree that bears on an operation, each walked as far as one path. */
struct tree_iterator {
    const struct policy *policy;
    enum op op;
    const char *path;
    unsigned next;
    struct walk walk;
};

static void tree_iterator_start(struct tree_iterator *tree_iterator, const struct policy *policy,
                                enum op op, const char *path)
{
    tree_iterator->policy = policy;
    tree_iterator->op = op;
    tree_iterator->path = path;
    tree_iterator->next = 0;
}

static bool tree_iterator_next(struct tree_iterator *tree_iterator)
{
    /* Reading comes last: most paths may be read, so it seldom ends an iteration early. */
    static const enum op sections[] = {OP_UNDO, OP_DELETE, OP_WRITE, OP_READ};
    const struct policy *policy = tree_iterator->policy;
    while (tree_iterator->next < policy->group_count * (sizeof sections / sizeof *sections)) {
        unsigned group = tree_iterator->next % policy->group_count;
        enum op section = sections[tree_iterator->next++ / policy->group_count];
        if (!op_needs(tree_iterator->op, section) ||
            (group != GROUP_ALL && !block_root(policy, group, section, TREE_PATHS)))
            continue;
        walk_start(&tree_iterator->walk, policy, group, section, TREE_PATHS, NULL);
        walk_path(&tree_iterator->walk, tree_iterator->path);
        return true;
    }
    return false;
}

static unsigned verdicts_beneath(const struct node *node)
{
    unsigned verdicts = 0;
    for (unsigned verdict = 0; verdict < VERDICT_COUNT; verdict++)
        if (node->beneath[verdict] != RULE_NONE)
            verdicts |= BIT(verdict);
    return verdicts;
}

/* Every verdict that the path or a name beneath it may have. */
static unsigned verdicts_ahead(const struct walk *walk, bool by_stars_only)
{
    unsigned verdicts = BIT(walk_verdict(walk));
    for (unsigned i = 0; i < walk->count; i++) {
        const struct node *node = block_node(walk->policy, walk->states[i]);
        if (!by_stars_only || node_is_stars(node))
            verdicts |= verdicts_beneath(node);
    }
    return verdicts;
}

static enum cover cover_of_verdicts(unsigned verdicts)
{
    if (verdicts == BIT(VERDICT_ALLOW))
        return COVER_ALL;
    return verdicts & BIT(VERDICT_ALLOW) ? COVER_MIXED : COVER_NONE;
}

static enum cover cover_of_walk(const struct walk *walk)
{
    if (cover_of_verdicts(verdicts_ahead(walk, true)) == COVER_MIXED)
        return COVER_DEEP;
    return cover_of_verdicts(verdicts_ahead(walk, false));
}

static enum cover cover_of_both(enum cover one, enum cover other)
{
    if (one == COVER_NONE || other == COVER_NONE)
        return COVER_NONE;
    if (one == COVER_ALL)
        return other;
    return other == COVER_DEEP ? COVER_DEEP : one;
}

/* The COVER_ALL of OP_DELETE vouches for symlinks too. */
static enum cover cover_of_symlinks(const struct tree_iterator *tree_iterator)
{
    bool objects =
        tree_iterator->op == OP_DELETE && walk_symlink_objection(&tree_iterator->walk) != RULE_NONE;
    return objects ? COVER_DEEP : COVER_ALL;
}

enum cover policy_cover(const struct policy *policy, enum op op, const char *path)
{
    enum cover cover = COVER_ALL;
    struct tree_iterator tree_iterator;
    tree_iterator_start(&tree_iterator, policy, op, path);
    while (cover != COVER_NONE && tree_iterator_next(&tree_iterator))
        cover = cover_of_both(cover_of_both(cover, cover_of_symlinks(&tree_iterator)),
                              cover_of_walk(&tree_iterator.walk));
    return cover;
}

/* The verdicts to which a node's wildcards may lead some of its children and not others. */
static unsigned verdicts_by_wildcard(const struct policy *policy, const struct node *node)
{
    if (node->folded)
        return verdicts_beneath(node);
    unsigned verdicts = 0;
    for (uint32_t at = node->prefixes || node->suffixes ? node->first_child : 0; at;) {
        const struct node *child = block_node(policy, at);
        const struct node *first = block_node(policy, child->first_child);
        bool just_star = !first->next_sibling && span_is(node_key(policy, first), "*");
        if (child->edge == EDGE_INFIX ||
            ((child->edge == EDGE_PREFIX || child->edge == EDGE_SUFFIX) && !just_star))
            verdicts |= verdicts_beneath(child);
        at = child->next_sibling;
    }
    return verdicts;
}

/* The cover of the children that no rule names literally. It uses the walk up. */
static enum cover cover_of_others(struct walk *walk)
{
    enum cover whole = cover_of_walk(walk);
    if (whole == COVER_ALL || whole == COVER_NONE)
        return whole;
    unsigned by_wildcard = 0, by_stars = 0;
    for (unsigned i = 0; i < walk->count; i++) {
        const struct node *node = block_node(walk->policy, walk->states[i]);
        by_wildcard |= verdicts_by_wildcard(walk->policy, node);
        by_stars |= node_is_stars(node) ? verdicts_beneath(node) : 0;
    }
    walk_step(walk, (struct span){0});
    enum cover others = cover_of_walk(walk);
    if (others == COVER_DEEP || !by_wildcard)
        return others;
    /* A wildcard that matches may also let a `**` through that was stopped here. */
    return cover_of_verdicts(verdicts_ahead(walk, false) | by_wildcard | by_stars);
}

static void visit_new_children(const struct policy *policy, const uint32_t *parents, size_t last,
                               void (*visit)(const char *name, void *context), void *context)
{
    for (uint32_t at = block_node(policy, parents[last])->first_child; at;
         at = block_node(policy, at)->next_sibling) {
        const struct node *child = block_node(policy, at);
        struct span key = node_key(policy, child);
        char name[256]; /* no file has a longer one */
        bool skipped = child->edge != EDGE_LITERAL || key.length >= sizeof name;
        for (size_t i = 0; i < last && !skipped; i++)
            skipped = block_child(policy, parents[i], EDGE_LITERAL, key.data, key.length);
        if (skipped)
            continue;
        memcpy(name, key.data, key.length);
        name[key.length] = '\0';
        visit(name, context);
    }
}

enum cover policy_cover_children(const struct policy *policy, enum op op, const char *directory,
                                 void (*visit)(const char *name, void *context), void *context)
{
    uint32_t parents[PARENT_LIMIT];
    size_t count = 0;
    bool complete = true;
    enum cover cover = COVER_ALL;
    struct tree_iterator tree_iterator;
    tree_iterator_start(&tree_iterator, policy, op, directory);
    while (tree_iterator_next(&tree_iterator)) {
        for (unsigned i = 0; i < tree_iterator.walk.count && complete; i++) {
            if (block_node(policy, tree_iterator.walk.states[i])->folded)
                continue;
            parents[count] = tree_iterator.walk.states[i];
            visit_new_children(policy, parents, count++, visit, context);
            complete = count < PARENT_LIMIT;
        }
        cover = cover_of_both(cover, cover_of_symlinks(&tree_iterator));
        cover = cover_of_both(cover, cover_of_others(&tree_iterator.walk));
    }
    return complete ? cover : COVER_MIXED;
}

static bool has_state(const struct walk *walk, uint32_t state)
{
    for (unsigned i = 0; i < walk->count; i++)
        if (walk->states[i] == state)
            return true;
    return false;
}

static bool same_ahead(const struct walk *one, const struct walk *other)
{
    unsigned verdict = BIT(walk_verdict(one));
    if (verdict != BIT(walk_verdict(other)) ||
        (walk_symlink_objection(one) == RULE_NONE) != (walk_symlink_objection(other) == RULE_NONE))
        return false;
    /* An exception may turn into the verdict of a rule above it, but only where that is stricter
     * than an allow, and then two verdicts are ahead. */
    if (verdicts_ahead(one, false) == verdict && verdicts_ahead(other, false) == verdict)
        return true;
    if (one->count != other->count || walk_outer_verdict(one) != walk_outer_verdict(other) ||
        one->forced != other->forced)
        return false;
    for (unsigned i = 0; i < one->count; i++)
        if (!has_state(other, one->states[i]))
            return false;
    return true;
}

/* Whether the first walk differs from the second only by having more allows ahead. */
static bool only_more_allows_ahead(const struct walk *one, const struct walk *other)
{
    bool only = walk_verdict(one) == walk_verdict(other) && one->forced == other->forced;
    for (unsigned i = 0; only && i < other->count; i++)
        only = has_state(one, other->states[i]);
    for (unsigned i = 0; only && i < one->count; i++)
        only = has_state(other, one->states[i]) ||
               !(verdicts_beneath(block_node(one->policy, one->states[i])) & ~BIT(VERDICT_ALLOW));
    return only;
}

/* Whether `test` is true of the two paths, in every section and group that bears on `op`. */
static bool all_ahead(const struct policy *policy, enum op op, const char *from, const char *to,
                      bool (*test)(const struct walk *one, const struct walk *other))
{
    struct tree_iterator source, target;
    tree_iterator_start(&source, policy, op, from);
    tree_iterator_start(&target, policy, op, to);
    while (tree_iterator_next(&source) && tree_iterator_next(&target))
        if (!test(&source.walk, &target.walk))
            return false;
    return true;
}

bool policy_same_beneath(const struct policy *policy, const char *from, const char *to)
{
    return all_ahead(policy, OP_DELETE, from, to, same_ahead);
}

static bool no_new_skip_ahead(const struct walk *from, const struct walk *to)
{
    return same_ahead(from, to) || only_more_allows_ahead(from, to);
}

bool policy_journals_alike(const struct policy *policy, const char *from, const char *to)
{
    return all_ahead(policy, OP_UNDO, from, to, no_new_skip_ahead);
}
