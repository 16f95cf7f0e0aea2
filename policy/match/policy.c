/* Reads the parts of a compiled policy. */
#include "policy/base/hash.h"
#include "policy/match/block.h"

static const char *const op_names[OP_COUNT] = {
    [OP_READ] = "read",       [OP_WRITE] = "write",   [OP_DELETE] = "delete", [OP_EXEC] = "exec",
    [OP_CONNECT] = "connect", [OP_LISTEN] = "listen", [OP_ENV] = "env",       [OP_UNDO] = "undo",
    [OP_QUIET] = "quiet",     [OP_HTTP] = "http",     [OP_SECRET] = "secret",
};

static const struct {
    const char *name;
    uint64_t usual;
} limits[LIMIT_COUNT] = {
    [LIMIT_UNDO_SIZE] = {"undo-size", UINT64_C(2) << 30},
    [LIMIT_UNDO_FILE] = {"undo-file", UINT64_C(256) << 20},
    [LIMIT_TIME] = {"time", 0},
    [LIMIT_MEMORY] = {"memory", 0},
    [LIMIT_PROCESSES] = {"processes", 0},
};

const char *op_name(enum op op)
{
    return op_names[op];
}

int op_parse(const char *name)
{
    for (int op = 0; op < OP_UNDO; op++)
        if (strcmp(name, op_names[op]) == 0)
            return op;
    return -1;
}

uint32_t edges_slot(const struct edges *edges, uint32_t parent, enum edge edge, const char *key,
                    size_t length)
{
    uint64_t hash = hash_add(((uint64_t)parent << 4 | edge) * 0x9e3779b97f4a7c15U, key, length);
    for (uint32_t slot = (hash * 0x9e3779b97f4a7c15U) >> 32;; slot++) {
        slot &= edges->slot_count - 1;
        const struct node *node = &edges->nodes[edges->slots[slot]];
        if (edges->slots[slot] == 0 ||
            (node->parent == parent && node->edge == edge && node->key_length == length &&
             memcmp(edges->strings + node->key, key, length) == 0))
            return slot;
    }
}

uint32_t block_child(const struct policy *policy, uint32_t parent, enum edge edge, const char *key,
                     size_t length)
{
    struct edges edges = {block_node(policy, 0), block_at(policy, policy->slots),
                          policy->slot_count, block_string(policy, 0)};
    if (!edges.nodes[parent].first_child)
        return 0;
    return edges.slots[edges_slot(&edges, parent, edge, key, length)];
}

size_t policy_size(const struct policy *policy)
{
    return policy->enforced + policy->size;
}

const struct policy *policy_enforced(const struct policy *policy)
{
    return block_at(policy, policy->enforced);
}

const struct policy *policy_from_block(const void *block, size_t size)
{
    const struct policy *policy = block;
    if (!block || (uintptr_t)block % _Alignof(struct policy) != 0 || size < sizeof *policy)
        return NULL;
    bool whole = policy->magic == BLOCK_MAGIC && policy->rules == sizeof *policy &&
                 policy_size(policy) <= size && policy->strings < policy->size;
    return whole ? policy : NULL;
}

int policy_rule_count(const struct policy *policy)
{
    return (int)policy->rule_count;
}

struct rule policy_rule(const struct policy *policy, int index)
{
    const struct stored_rule *rule = block_rule(policy, index);
    return (struct rule){
        .op = rule->op,
        .verdict = rule->verdict,
        .quiet = rule->flags & RULE_QUIET,
        .fallback = rule->flags & RULE_FALLBACK,
        .derived = rule->flags & RULE_DERIVED,
        .ignored = (rule->flags & RULE_TIGHTENS) && rule->verdict == VERDICT_ALLOW,
        .only_tightens = rule->flags & RULE_TIGHTENS,
        .exception = (rule->flags & RULE_CONTAINED) && rule->verdict == VERDICT_ALLOW,
        .sets = rule->flags & RULE_SETS,
        .masks = rule->flags & RULE_MASKS,
        .fold_case = rule->flags & RULE_FOLDS,
        .whole_command = rule->flags & RULE_WHOLE_COMMAND,
        .group = rule->group,
        .layer = rule->layer,
        .file = block_string(policy, rule->file),
        .line = rule->line,
        .text = block_string(policy, rule->text),
        .reason = block_string(policy, rule->reason),
        .pattern = block_string(policy, rule->pattern),
    };
}

bool policy_sets_variable(const struct policy *policy, const char *name)
{
    size_t length = strlen(name);
    for (int i = 0; i < policy_rule_count(policy); i++) {
        const struct stored_rule *rule = block_rule(policy, i);
        const char *assignment = block_string(policy, rule->pattern);
        if ((rule->flags & (RULE_SETS | RULE_TIGHTENS)) == RULE_SETS &&
            strncmp(assignment, name, length) == 0 && assignment[length] == '=')
            return true;
    }
    return false;
}

const char *policy_workspace(const struct policy *policy)
{
    return block_string(policy, policy->workspace);
}

const char *policy_home(const struct policy *policy)
{
    return block_string(policy, policy->home);
}

bool policy_audits(const struct policy *policy)
{
    return policy->audits;
}

bool policy_keeps_denials(const struct policy *policy)
{
    /* Else a command could find a masked file in the journal, or rewrite the policy. */
    return policy->keeps_denials || policy_has(policy, TRAIT_MASKS);
}

const char *policy_limit_capped_by(const struct policy *policy, enum limit limit)
{
    const struct stored_limit *stored = &policy->limits[limit];
    bool capped = stored->ceiling && (!stored->value || stored->ceiling <= stored->value);
    return capped ? block_string(policy, stored->ceiling_file) : NULL;
}

uint64_t policy_limit(const struct policy *policy, enum limit limit)
{
    if (policy_limit_capped_by(policy, limit))
        return policy->limits[limit].ceiling;
    return policy->limits[limit].value ? policy->limits[limit].value : limits[limit].usual;
}

bool policy_sets_limit(const struct policy *policy, enum limit limit)
{
    return policy->limits[limit].value || policy->limits[limit].ceiling;
}

const char *limit_name(enum limit limit)
{
    return limits[limit].name;
}

const char *policy_container(const struct policy *policy)
{
    return policy->container ? block_string(policy, policy->container) : NULL;
}

bool policy_has(const struct policy *policy, enum policy_trait trait)
{
    return policy->traits & trait;
}
