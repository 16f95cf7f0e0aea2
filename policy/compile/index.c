/* Indexes a builder's rules, and packs them into the block that block.h describes. */
#include "policy/base/scoped.h"
#include "policy/compile/builder.h"

#define BUCKET_LIMIT 8 /* globs under one key, beyond which another key is sought */

struct index {
    struct policy head;
    struct buffer rules, groups, nodes, entries, slots;
    struct buffer *strings;
    /* Neighbouring rules mostly share their directory, so the last one is remembered. */
    struct {
        uint32_t root, node;
        size_t length;
        char pattern[256];
    } recent;
};

/* Good until the next node is added. */
static struct node *node_at(const struct index *index, uint32_t node)
{
    return (struct node *)index->nodes.data + node;
}

static uint32_t node_count(const struct index *index)
{
    return (uint32_t)(index->nodes.size / sizeof(struct node));
}

static bool has_failed(const struct index *index)
{
    return index->rules.failed || index->groups.failed || index->nodes.failed ||
           index->entries.failed || index->slots.failed || index->strings->failed;
}

static uint32_t *find_slot(const struct index *index, uint32_t parent, enum edge edge,
                           struct span key)
{
    uint32_t *slots = (uint32_t *)index->slots.data;
    struct edges edges = {node_at(index, 0), slots, index->head.slot_count, index->strings->data};
    return slots + edges_slot(&edges, parent, edge, key.data, key.length);
}

static void resize_slots(struct index *index, uint32_t count)
{
    index->slots.size = 0;
    buffer_add(&index->slots, NULL, count * sizeof(uint32_t));
    if (index->slots.failed)
        return;
    index->head.slot_count = count;
    for (uint32_t i = 1; i < node_count(index); i++) {
        const struct node *node = node_at(index, i);
        struct span key = {index->strings->data + node->key, node->key_length};
        if (node->edge != EDGE_ROOT)
            *find_slot(index, node->parent, node->edge, key) = i;
    }
}

static uint32_t add_node(struct index *index, struct node node)
{
    for (int verdict = 0; verdict < VERDICT_COUNT; verdict++)
        node.beneath[verdict] = RULE_NONE;
    return buffer_add(&index->nodes, &node, sizeof node) / sizeof node;
}

/* Finds or makes a child. The key must not lie among the strings, which may move. */
static uint32_t child_of(struct index *index, uint32_t parent, enum edge edge, struct span key)
{
    if (node_count(index) >= index->head.slot_count / 2)
        resize_slots(index, index->head.slot_count * 2);
    if (has_failed(index))
        return 0;
    uint32_t *slot = find_slot(index, parent, edge, key);
    if (*slot)
        return *slot;
    struct node *above = node_at(index, parent);
    *slot = add_node(index, (struct node){
                                .parent = parent,
                                .next_sibling = above->first_child,
                                .key = buffer_add(index->strings, key.data, key.length),
                                .key_length = (uint16_t)key.length,
                                .edge = edge,
                                .folded = above->folded || edge == EDGE_FOLDED,
                                .wild = above->wild || edge != EDGE_LITERAL,
                            });
    above = node_at(index, parent);
    above->first_child = *slot;
    if (edge < EDGE_LITERAL)
        above->jumps |= 1U << edge;
    return *slot;
}

/* Where one rule is being put. */
struct placing {
    struct index *index;
    int number;
    struct stored_rule rule;
    unsigned group;
};

static uint32_t root_of(const struct placing *placing, enum tree tree)
{
    struct roots *roots = (struct roots *)placing->index->groups.data + placing->group;
    uint32_t *root = &roots->of[placing->rule.op][tree];
    if (!*root)
        *root = add_node(placing->index, (struct node){.edge = EDGE_ROOT});
    return *root;
}

static void attach(const struct placing *placing, uint32_t node)
{
    struct index *index = placing->index;
    struct entry entry = {placing->number, node_at(index, node)->entry};
    node_at(index, node)->entry = buffer_add(&index->entries, &entry, sizeof entry) / sizeof entry;
}

static bool is_full(const struct index *index, uint32_t bucket)
{
    unsigned count = 0;
    for (uint32_t at = node_at(index, bucket)->first_child; at && count < BUCKET_LIMIT; count++)
        at = node_at(index, at)->next_sibling;
    return count == BUCKET_LIMIT;
}

/* A bucket with room, keyed by literal text that follows one of the glob's wildcards, or else 0. */
static uint32_t infix_bucket(struct index *index, uint32_t parent, struct span glob)
{
    for (size_t at = glob_shape(glob).head; at < glob.length && glob.data[at] != '[';) {
        struct span key = {glob.data + at + 1, glob.length - at - 1};
        key.length = glob_shape(key).head;
        at += 1 + key.length;
        if (key.length == 0 || memchr(key.data, '\\', key.length))
            continue;
        key.length = key.length < AFFIX_LIMIT ? key.length : AFFIX_LIMIT;
        uint32_t infixes = child_of(index, parent, EDGE_INFIX, span_of(""));
        uint32_t bucket = child_of(index, infixes, EDGE_PREFIX, key);
        node_at(index, parent)->infixes = true;
        node_at(index, infixes)->prefixes |= 1U << key.length;
        if (!is_full(index, bucket))
            return bucket;
    }
    return 0;
}

/* Files a glob under its literal start or end, whichever says more, so that few are ever tried. */
static uint32_t child_for_name(struct index *index, uint32_t parent, struct span glob)
{
    struct glob_shape shape = glob_shape(glob);
    bool by_suffix = shape.head < glob.length && glob.length - shape.tail > shape.head;
    struct span key = by_suffix ? (struct span){glob.data + shape.tail, glob.length - shape.tail}
                                : (struct span){glob.data, shape.head};
    char buffer[PATTERN_ROOM];
    if (memchr(key.data, '\\', key.length)) {
        struct text literal = text_start(buffer, sizeof buffer);
        glob_add_unescaped(&literal, key);
        key = span_of(buffer);
    }
    if (shape.head == glob.length)
        return child_of(index, parent, EDGE_LITERAL, key);

    if (key.length > AFFIX_LIMIT)
        key = (struct span){key.data + (by_suffix ? key.length - AFFIX_LIMIT : 0), AFFIX_LIMIT};
    struct node *above = node_at(index, parent);
    *(by_suffix ? &above->suffixes : &above->prefixes) |= 1U << key.length;
    uint32_t bucket = child_of(index, parent, by_suffix ? EDGE_SUFFIX : EDGE_PREFIX, key);
    bool crowded =
        !has_failed(index) && is_full(index, bucket) && !*find_slot(index, bucket, EDGE_GLOB, glob);
    uint32_t other = crowded ? infix_bucket(index, parent, glob) : 0;
    return child_of(index, other ? other : bucket, EDGE_GLOB, glob);
}

/* Takes from a path the directories that the last one began with too, and returns their node. */
static uint32_t skip_recent(const struct index *index, uint32_t root, struct span *path)
{
    size_t length = index->recent.length;
    if (index->recent.root != root || length > path->length ||
        memcmp(index->recent.pattern, path->data, length) != 0)
        return root;
    *path = (struct span){path->data + length, path->length - length};
    return index->recent.node;
}

static void remember(struct index *index, uint32_t root, uint32_t node, struct span directory)
{
    if (directory.length > sizeof index->recent.pattern || node_at(index, node)->wild)
        return;
    index->recent.root = root;
    index->recent.node = node;
    index->recent.length = directory.length;
    memcpy(index->recent.pattern, directory.data, directory.length);
}

static uint32_t child_for_path(const struct placing *placing, uint32_t root, struct span path)
{
    struct index *index = placing->index;
    struct span rest = path;
    uint32_t node = skip_recent(index, root, &rest);
    while (rest.data) {
        struct span name = span_take(&rest, '/');
        if (!rest.data)
            remember(index, root, node, (struct span){path.data, (size_t)(name.data - path.data)});
        if (span_is(name, "**"))
            node = child_of(index, node, EDGE_STARS + placing->rule.verdict, span_of(""));
        else if (name.length > 0)
            node = child_for_name(index, node, name);
    }
    return node;
}

static void place_from(const struct placing *placing, uint32_t root, enum tree tree,
                       struct span pattern)
{
    attach(placing, tree == TREE_NAMES ? child_for_name(placing->index, root, pattern)
                                       : child_for_path(placing, root, pattern));
}

static void place_pattern(const struct placing *placing, enum tree tree, struct span pattern)
{
    uint32_t root = root_of(placing, tree);
    place_from(placing, root, tree, pattern);
    if (!(placing->rule.flags & RULE_FOLDS))
        return;
    char folded[PATTERN_ROOM];
    place_from(placing, child_of(placing->index, root, EDGE_FOLDED, span_of("")), tree,
               (struct span){folded, glob_fold(pattern, folded)});
}

/* Files a command under its program's name, and then under the first of its words that has no rule
 * yet. A command can match only if it has that word, so few rules are ever tried. */
static void place_command(const struct placing *placing, struct span words)
{
    struct index *index = placing->index;
    struct span name = span_take(&words, ' ');
    /* In a whole command a `*` can span words, so only the program up to the first one is sure. */
    if (placing->rule.flags & RULE_WHOLE_COMMAND) {
        size_t head = glob_shape(name).head;
        name.length = head + (head < name.length);
        words.data = NULL;
    }
    uint32_t program = child_for_name(index, root_of(placing, TREE_NAMES), name);
    uint32_t node = program;
    while (words.data && (node == program || node_at(index, node)->entry))
        node = child_for_name(index, program, span_take(&words, ' '));
    attach(placing, node);
}

static void place_ports(const struct placing *placing, const struct host_pattern *host,
                        enum edge edge, struct span key)
{
    uint32_t node = child_of(placing->index, root_of(placing, TREE_HOSTS), edge, key);
    /* A denial that names no protocol is one of both. */
    bool both = placing->rule.verdict == VERDICT_DENY;
    for (int udp = host->udp; udp <= (host->udp || both); udp++) {
        struct port_key port = port_key(host->port, udp);
        attach(placing, child_of(placing->index, node, EDGE_LITERAL,
                                 (struct span){port.bytes, sizeof port.bytes}));
    }
}

static void place_range(const struct placing *placing, const struct host_pattern *host,
                        const uint8_t address[16], unsigned bits)
{
    struct range_key key = range_key(address, bits);
    placing->index->head.has_range[bits] = true;
    place_ports(placing, host, EDGE_PREFIX, (struct span){key.bytes, sizeof key.bytes});
}

static void place_host(const struct placing *placing, const char *pattern)
{
    static const enum edge edges[] = {
        [HOST_ANY] = EDGE_GLOB, [HOST_NAME] = EDGE_LITERAL, [HOST_SUFFIX] = EDGE_SUFFIX};
    struct host_pattern host;
    host_parse(pattern, &host);
    if (host.kind == HOST_RANGE) {
        if (host.bits == ADDRESS_BITS)
            address_settle(host.address, placing->rule.op);
        place_range(placing, &host, host.address, host.bits);
    } else if (host.kind == HOST_LOOPBACK) {
        place_range(placing, &host, loopback_ipv4, ADDRESS_BITS);
        place_range(placing, &host, loopback_ipv4, IPV4_OFFSET + 8);
        place_range(placing, &host, loopback_ipv6, ADDRESS_BITS);
    } else {
        place_ports(placing, &host, edges[host.kind], span_of(host.name));
    }

    const struct stored_rule *rule = &placing->rule;
    if (placing->group != GROUP_ALL || rule->verdict == VERDICT_DENY)
        return;
    if (rule->op == OP_CONNECT)
        placing->index->head.traits |= TRAIT_ALLOWS_HOSTS;
    if (host.udp && (rule->op == OP_CONNECT || rule->layer != LAYER_BUILTIN))
        placing->index->head.traits |= TRAIT_ALLOWS_UDP;
}

/* Files a rule of [http] or an `inject` under the host that is its second word. */
static void place_by_host(const struct placing *placing, char *pattern)
{
    if (placing->rule.op == OP_SECRET) {
        if (pattern[variable_name_length(pattern)] == '=' || placing->group != GROUP_ALL)
            return;
        placing->index->head.traits |= TRAIT_INJECTS;
    }
    char *host = strchr(pattern, ' ') + 1;
    host[strcspn(host, "/")] = '\0';
    place_host(placing, host);
}

static void place(const struct placing *placing)
{
    if (placing->rule.op == OP_QUIET) {
        placing->index->head.traits |= TRAIT_QUIETS;
        return;
    }
    char pattern[PATTERN_ROOM];
    struct text copy = text_start(pattern, sizeof pattern);
    text_add(&copy, placing->index->strings->data + placing->rule.pattern);
    enum op op = placing->rule.op;
    struct span path = target_path(op, pattern), whole = {pattern, copy.length};
    if (path.data)
        place_pattern(placing, TREE_PATHS, path);
    else if (op == OP_EXEC)
        place_command(placing, whole);
    else if (op == OP_HTTP || op == OP_SECRET)
        place_by_host(placing, pattern);
    else if (op == OP_ENV)
        place_pattern(placing, TREE_NAMES, whole);
    else if (strncmp(pattern, "unix:@", 6) == 0)
        place_pattern(placing, TREE_NAMES, span_of(strchr(pattern, '@')));
    else
        place_host(placing, pattern);
}

static unsigned traits_of(const struct stored_rule *rule)
{
    if (rule->verdict == VERDICT_ALLOW || rule->op == OP_UNDO)
        return 0;
    unsigned traits = rule->op == OP_EXEC ? TRAIT_LIMITS_EXEC : 0;
    traits |= rule->op == OP_HTTP ? TRAIT_LIMITS_HTTP : 0;
    traits |= rule->op == OP_READ && rule->flags & RULE_MASKS ? TRAIT_MASKS : 0;
    if (rule->layer == LAYER_ADMIN && rule->verdict == VERDICT_DENY)
        traits |= TRAIT_ADMIN_LIMITS | (rule->op == OP_READ ? TRAIT_ADMIN_LIMITS_READS : 0);
    return traits;
}

/* By layer, so that each node's latest rule is also that of the latest layer. */
static void place_rules(struct index *index)
{
    for (unsigned layer = LAYER_BUILTIN; layer <= LAYER_OPTIONS; layer++) {
        for (size_t i = 0; i < rules_count(&index->rules) && !has_failed(index); i++) {
            if (rules_at(&index->rules, i)->layer != layer ||
                rules_at(&index->rules, i)->flags & RULE_SETS)
                continue;
            struct placing placing = {index, (int)i, *rules_at(&index->rules, i), GROUP_ALL};
            index->head.traits |= traits_of(&placing.rule);
            if (!(placing.rule.flags & RULE_TIGHTENS))
                place(&placing);
            placing.group = placing.rule.group;
            if (placing.group != GROUP_ALL)
                place(&placing);
        }
    }
}

/* Tells each node which verdicts lie beneath it. A child always comes after its parent. */
static void summarise(struct index *index)
{
    const struct entry *entries = (const struct entry *)index->entries.data;
    for (uint32_t i = node_count(index) - 1; i > 0; i--) {
        const struct node *node = node_at(index, i);
        if (node->edge == EDGE_ROOT)
            continue;
        int32_t *beneath = node_at(index, node->parent)->beneath;
        for (int verdict = 0; verdict < VERDICT_COUNT; verdict++)
            if (node->beneath[verdict] != RULE_NONE)
                beneath[verdict] = node->beneath[verdict];
        /* An earlier rule at the same node can count only against an exception. */
        for (uint32_t at = node->entry; at; at = entries[at].earlier) {
            const struct stored_rule *rule = rules_at(&index->rules, (size_t)entries[at].rule);
            beneath[rule->verdict] = entries[at].rule;
            if (!(rule->flags & RULE_CONTAINED))
                break;
        }
    }
}

static struct policy *pack(struct index *index)
{
    struct policy *head = &index->head;
    const struct {
        uint32_t *offset;
        const struct buffer *part;
    } parts[] = {
        {&head->rules, &index->rules}, {&head->groups, &index->groups},
        {&head->nodes, &index->nodes}, {&head->entries, &index->entries},
        {&head->slots, &index->slots}, {&head->strings, index->strings},
    };
    head->magic = BLOCK_MAGIC;
    head->rule_count = (uint32_t)rules_count(&index->rules);
    head->size = sizeof *head;
    for (size_t i = 0; i < COUNT(parts); i++) {
        *parts[i].offset = head->size;
        head->size += (uint32_t)parts[i].part->size;
    }
    char *block = malloc(head->size);
    if (!block)
        return NULL;
    memcpy(block, head, sizeof *head);
    for (size_t i = 0; i < COUNT(parts); i++)
        if (parts[i].part->size > 0)
            memcpy(block + *parts[i].offset, parts[i].part->data, parts[i].part->size);
    return (struct policy *)block;
}

int builder_finish(struct builder *builder, struct policy **policy, struct problem *problem)
{
    struct index index = {.head = builder->head, .strings = &builder->strings};
    builder->finish = builder_finish;
    size_t strings_size = builder->strings.size;
    buffer_reserve(&index.rules, builder->rules.size + 16 * sizeof(struct stored_rule));
    buffer_reserve(&index.nodes, (2 * rules_count(&builder->rules) + 16) * sizeof(struct node));
    int error = links_derive(builder, &index.rules, problem);
    secret_drop_unused(builder, &index.rules);
    buffer_add(&index.groups, NULL, index.head.group_count * sizeof(struct roots));
    buffer_add(&index.entries, &(struct entry){.rule = RULE_NONE}, sizeof(struct entry));
    add_node(&index, (struct node){.edge = EDGE_ROOT});
    resize_slots(&index, 1024);
    place_rules(&index);

    *policy = NULL;
    if (!error && !has_failed(&index) && !builder->rules.failed) {
        summarise(&index);
        *policy = pack(&index);
    }
    builder->strings.size = strings_size;
    free(index.rules.data);
    free(index.groups.data);
    free(index.nodes.data);
    free(index.entries.data);
    free(index.slots.data);
    if (error || *policy)
        return error;
    return problem_set(problem, ENOMEM, "the policy does not fit in memory; shorten it");
}
