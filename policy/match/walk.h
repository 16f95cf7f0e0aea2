/*
 * Follows a path down one tree of rules, a component at a time, trying every pattern at once.
 * It needs about 2 KB of stack and nothing else.
 */
#pragma once

#include "policy/match/block.h"
#include "policy/match/glob.h"

/* Patterns that are part-way through matching. Past this many, their denials apply at once. */
#define WALK_WIDTH 128

/* A rule that has matched, with what ranks it. */
struct ranked_rule {
    int rule;
    unsigned depth;
    unsigned literals; /* in the pattern's last component */
};

/* Told of every rule that matches, whether or not it could win. */
struct match_listener {
    void (*saw)(void *context, struct ranked_rule ranked);
    void *context;
};

enum rule_filter { RULES_ALL, RULES_BUT_MASKS, RULES_MASKS_AND_ALLOWS };

struct walk {
    const struct policy *policy;
    const struct match_listener *listener; /* may be NULL; with one, `**` reaches everywhere */
    enum rule_filter filter;
    enum verdict otherwise;
    unsigned depth;
    struct ranked_rule best;
    struct ranked_rule outer;   /* the best that is not RULE_CONTAINED */
    struct ranked_rule symlink; /* the best that is not RULE_NO_SYMLINKS */
    int forced;                 /* the strictest rule of the patterns that did not fit */
    unsigned count;
    uint32_t states[WALK_WIDTH];
};

/* Starts at the root of a group's tree, which `group` and `op` also give a default verdict. */
void walk_start(struct walk *walk, const struct policy *policy, unsigned group, enum op op,
                enum tree tree, const struct match_listener *listener);

/* The same for a path, as if the policy had only some of its rules. */
void walk_start_filtered(struct walk *walk, const struct policy *policy, unsigned group, enum op op,
                         enum rule_filter filter, const struct match_listener *listener);

/* A name with no data stands for one that only `*` matches. */
void walk_step(struct walk *walk, struct span name);
void walk_path(struct walk *walk, const char *path);

struct ranked_rule walk_winner(const struct walk *walk);
enum verdict walk_verdict(const struct walk *walk);

/* For a path that may be written: the rule against making it a symlink, or RULE_NONE. */
int walk_symlink_objection(const struct walk *walk);

/* What an exception met further down would yield to: VERDICT_ALLOW if nothing. */
enum verdict walk_outer_verdict(const struct walk *walk);

static inline bool node_is_stars(const struct node *node)
{
    return node->edge < EDGE_FOLDED;
}

static inline struct span node_key(const struct policy *policy, const struct node *node)
{
    return (struct span){block_string(policy, node->key), node->key_length};
}

/* The strictest rule further down that is no allow, or RULE_NONE. */
static inline int node_objection(const struct node *node)
{
    int denial = node->beneath[VERDICT_DENY];
    return denial != RULE_NONE ? denial : node->beneath[VERDICT_ASK];
}

/* Writing needs reading too, and deleting needs both. */
static inline bool op_needs(enum op op, enum op section)
{
    return section == op || (op != OP_UNDO && section == OP_READ) ||
           (op == OP_DELETE && section == OP_WRITE);
}
