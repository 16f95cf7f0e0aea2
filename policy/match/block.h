/*
 * The layout of a compiled policy, for the files in this folder alone.
 *
 * Rules are indexed by trees of nodes, one edge for each component of a pattern. All the edges
 * share one hash table, so the cost of a step does not depend on the number of rules.
 */
#pragma once

#include "policy/match/policy.h"

#include <string.h>

#define BLOCK_MAGIC 0x03706463U /* "cdp" and the layout's version */
#define VERDICT_COUNT 3
#define AFFIX_LIMIT 31 /* the longest start or end of a wildcard name that is indexed */

/* The sets of rules that are evaluated. The strictest of their verdicts holds. */
enum group {
    GROUP_ALL, /* every rule that may loosen */
    GROUP_ADMIN,
    GROUP_OPTIONS,
    GROUP_LINKS, /* what `ask` rules say of the targets of symlinks that may have been planted */
    GROUP_FIRST_FREE, /* then one for each source that only tightens */
    GROUP_LIMIT = 256,
};

enum rule_flag {
    RULE_QUIET = 1 << 0,
    RULE_FALLBACK = 1 << 1,
    RULE_DERIVED = 1 << 2,
    RULE_TIGHTENS = 1 << 3,    /* kept out of GROUP_ALL */
    RULE_FOLDS = 1 << 4,       /* matches in any letter case */
    RULE_CONTAINED = 1 << 5,   /* of a preset whose allows are exceptions to its own denials only */
    RULE_WILD = 1 << 6,        /* has a wildcard */
    RULE_SETTLED = 1 << 7,     /* its symlinks need not be looked at again */
    RULE_NO_SYMLINKS = 1 << 8, /* an exception that does not extend to making symlinks */
    RULE_OPTIONAL = 1 << 13,   /* a preset's `inject`, until it is known whether there is a value */
    RULE_MASKS = 1 << 14,      /* `mask` in [read] or [env], whose verdict is VERDICT_DENY */
    RULE_SETS = 1 << 15,       /* `set` in [env]: its pattern is NAME=VALUE, and is not indexed */
    RULE_WHOLE_COMMAND = 1 << 20, /* `^COMMAND$` in [exec]; its pattern has neither mark */
};

struct stored_rule {
    uint32_t file, text, reason, pattern; /* offsets of strings */
    uint32_t line;
    uint8_t op, verdict, layer;
    uint8_t group; /* where it is evaluated alone, or GROUP_ALL */
    uint32_t flags;
};

enum edge {
    /* These take no component. A `**` has an edge for each verdict, since they reach unequally. */
    EDGE_STARS,
    EDGE_FOLDED = EDGE_STARS + VERDICT_COUNT, /* to the rules that ignore letter case */

    EDGE_LITERAL,
    EDGE_PREFIX, /* to the globs that start with the key */
    EDGE_SUFFIX,
    EDGE_GLOB,
    EDGE_ROOT,
    EDGE_INFIX, /* to a node whose EDGE_PREFIX keys may stand anywhere in a name */
};

/* Node 0 stands for none: it has no children and no rules. */
struct node {
    uint32_t parent, first_child, next_sibling;
    uint32_t key;
    uint16_t key_length;
    uint8_t edge;
    uint8_t jumps : EDGE_LITERAL; /* a bit for each edge that takes no component */
    uint8_t folded : 1;
    uint8_t wild : 1;    /* there is a wildcard on the way here */
    uint8_t infixes : 1; /* it has an EDGE_INFIX child */
    uint32_t entry;      /* the latest rule that ends here, or 0 */
    uint32_t prefixes;   /* a bit for each length of key among the EDGE_PREFIX children */
    uint32_t suffixes;
    int32_t beneath[VERDICT_COUNT]; /* a rule with that verdict further down, or RULE_NONE */
};

struct entry {
    int32_t rule;
    uint32_t earlier;
};

enum tree { TREE_PATHS, TREE_NAMES, TREE_HOSTS, TREE_COUNT };

struct roots {
    uint32_t of[OP_COUNT][TREE_COUNT];
};

/* Each number is 0 if it is not set. */
struct stored_limit {
    uint64_t value;        /* from the last trusted layer */
    uint64_t ceiling;      /* the lowest from an administrator or an untrusted file */
    uint32_t ceiling_file; /* the offset of that file's name */
};

struct policy {
    uint32_t magic, size;
    uint32_t rule_count, group_count, slot_count;
    uint32_t rules, groups, nodes, entries, slots, strings; /* offsets in the block */
    uint32_t workspace, home, cwd, tmpdir, container;       /* offsets of strings; 0 is "" */
    uint32_t traits;
    uint32_t enforced; /* the offset of the copy that policy_waive_defaults adds, or 0 */
    struct stored_limit limits[LIMIT_COUNT];
    bool audits, keeps_denials, fold_case;
    bool allows_by_default; /* set in that copy */
    bool has_range[129];    /* by the length of an address's prefix */
};

/* The parts of a policy that finding an edge needs, also while it is being built. */
struct edges {
    const struct node *nodes;
    const uint32_t *slots;
    uint32_t slot_count; /* a power of two, and never full */
    const char *strings;
};

static inline const void *block_at(const struct policy *policy, uint32_t offset)
{
    return (const char *)policy + offset;
}

static inline const char *block_string(const struct policy *policy, uint32_t offset)
{
    return block_at(policy, policy->strings + offset);
}

static inline const struct stored_rule *block_rule(const struct policy *policy, int index)
{
    return (const struct stored_rule *)block_at(policy, policy->rules) + index;
}

static inline const struct node *block_node(const struct policy *policy, uint32_t index)
{
    return (const struct node *)block_at(policy, policy->nodes) + index;
}

static inline const struct entry *block_entry(const struct policy *policy, uint32_t index)
{
    return (const struct entry *)block_at(policy, policy->entries) + index;
}

static inline uint32_t block_root(const struct policy *policy, unsigned group, enum op op,
                                  enum tree tree)
{
    return ((const struct roots *)block_at(policy, policy->groups))[group].of[op][tree];
}

/* The latest rule that ends at a node, or RULE_NONE. */
static inline int block_rule_at(const struct policy *policy, uint32_t node)
{
    return block_entry(policy, block_node(policy, node)->entry)->rule;
}

/* Greater for a later rule. */
static inline uint32_t block_order(const struct policy *policy, int rule)
{
    return (uint32_t)block_rule(policy, rule)->layer << 24 | (uint32_t)rule;
}

/* The slot that holds a child, or else the empty one where it belongs. */
uint32_t edges_slot(const struct edges *edges, uint32_t parent, enum edge edge, const char *key,
                    size_t length);
uint32_t block_child(const struct policy *policy, uint32_t parent, enum edge edge, const char *key,
                     size_t length);
