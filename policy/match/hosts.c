/* Judges a host by the rules of [connect] or [listen]. */
#include "policy/match/hosts.h"

#include "policy/match/evaluate.h"

#include <arpa/inet.h>

#define EXACT 1000 /* ranks above any suffix or prefix */
#define MAPPED(a, b, c, d)            \
    {                                 \
        [10] = 0xff, 0xff, a, b, c, d \
    }

const uint8_t loopback_ipv4[16] = MAPPED(127, 0, 0, 1), loopback_ipv6[16] = {[15] = 1};
static const uint8_t unspecified_ipv4[16] = MAPPED(0, 0, 0, 0), unspecified_ipv6[16];

struct range_key range_key(const uint8_t address[16], unsigned bits)
{
    struct range_key key = {.bytes[16] = (char)bits};
    memcpy(key.bytes, address, bits / 8);
    if (bits % 8)
        key.bytes[bits / 8] = (char)(address[bits / 8] & 0xff00 >> bits % 8);
    return key;
}

struct port_key port_key(uint16_t port, bool udp)
{
    return (struct port_key){{(char)(port >> 8), (char)port, (char)udp}};
}

bool address_parse(const char *text, uint8_t address[16])
{
    memcpy(address, unspecified_ipv4, 16);
    return inet_pton(AF_INET, text, address + 12) == 1 || inet_pton(AF_INET6, text, address) == 1;
}

bool address_is_ipv4(const uint8_t address[16])
{
    return memcmp(address, unspecified_ipv4, 12) == 0;
}

void address_settle(uint8_t address[16], enum op op)
{
    if (memcmp(address, unspecified_ipv6, 16) == 0)
        memcpy(address, op == OP_LISTEN ? unspecified_ipv4 : loopback_ipv6, 16);
    else if (op == OP_CONNECT && memcmp(address, unspecified_ipv4, 16) == 0)
        memcpy(address, loopback_ipv4, 16);
}

static bool is_loopback(const uint8_t address[16])
{
    return address_is_ipv4(address) ? address[12] == 127 : !memcmp(address, loopback_ipv6, 16);
}

static bool is_local(const uint8_t address[16])
{
    if (address_is_ipv4(address))
        return address[12] == 127 || address[12] == 0 || (address[12] == 169 && address[13] == 254);
    return is_loopback(address) || (address[0] == 0xfe && (address[1] & 0xc0) == 0x80);
}

/* A request's host, in the form of the index's keys. */
struct subject {
    char buffer[HOST_NAME_LIMIT + 1];
    struct span name; /* no data if there is none */
    bool has_address;
    bool any_loopback; /* `localhost`, not yet resolved */
    uint8_t address[16];
};

static void read_name(struct subject *subject, const char *name)
{
    size_t length = strlen(name);
    length -= length > 0 && name[length - 1] == '.';
    /* No rule names a host this long, but a suffix may still match its end. */
    if (length > sizeof subject->buffer) {
        name += length - sizeof subject->buffer;
        length = sizeof subject->buffer;
    }
    for (size_t i = 0; i < length; i++)
        subject->buffer[i] = (char)(name[i] >= 'A' && name[i] <= 'Z' ? name[i] | 0x20 : name[i]);
    subject->name = (struct span){subject->buffer, length};
}

static void read_subject(struct subject *subject, const struct request *request)
{
    const struct endpoint *endpoint = &request->endpoint;
    *subject = (struct subject){.has_address = endpoint->has_address};
    if (endpoint->name && address_parse(endpoint->name, subject->address))
        subject->has_address = true;
    else if (endpoint->name)
        read_name(subject, endpoint->name);
    if (endpoint->has_address)
        memcpy(subject->address, endpoint->address, 16);
    address_settle(subject->address, request->op);

    if (span_is(subject->name, "localhost") &&
        (!subject->has_address || is_loopback(subject->address))) {
        subject->any_loopback = !subject->has_address;
        subject->name = (struct span){0};
    }
}

/* Visits the nodes of the hosts that match, with how closely each does. */
struct search {
    const struct policy *policy;
    uint32_t root;
    void (*visit)(struct search *search, uint32_t host, unsigned closeness);
};

static void search_key(struct search *search, enum edge edge, struct span key, unsigned closeness)
{
    uint32_t host = block_child(search->policy, search->root, edge, key.data, key.length);
    if (host)
        search->visit(search, host, closeness);
}

static void search_any(struct search *search)
{
    search_key(search, EDGE_GLOB, span_of(""), 0);
}

static void search_name(struct search *search, struct span name)
{
    if (!name.data)
        return;
    search_key(search, EDGE_LITERAL, name, EXACT);
    for (size_t i = 1; i < name.length; i++)
        if (name.data[i - 1] == '.')
            search_key(search, EDGE_SUFFIX, (struct span){name.data + i, name.length - i},
                       (unsigned)(name.length - i));
}

static void search_address(struct search *search, const uint8_t address[16])
{
    for (unsigned bits = address_is_ipv4(address) ? IPV4_OFFSET : 0; bits <= ADDRESS_BITS; bits++) {
        if (!search->policy->has_range[bits])
            continue;
        struct range_key key = range_key(address, bits);
        search_key(search, EDGE_PREFIX, (struct span){key.bytes, sizeof key.bytes},
                   bits == ADDRESS_BITS ? EXACT : bits + 1);
    }
}

struct contest {
    struct search search;
    const struct evaluation *evaluation;
    enum verdict bar; /* that of `*:PORT`: a rule without a port may not be looser */
    struct ranked_rule best;
};

static void enter_port(struct contest *contest, uint32_t host, unsigned closeness, uint16_t port)
{
    const struct policy *policy = contest->search.policy;
    const struct match_listener *listener = contest->evaluation->listener;
    struct port_key key = port_key(port, contest->evaluation->request->endpoint.udp);
    uint32_t node = block_child(policy, host, EDGE_LITERAL, key.bytes, sizeof key.bytes);
    struct ranked_rule ranked = {block_rule_at(policy, node), closeness, port != 0};
    if (ranked.rule == RULE_NONE)
        return;
    for (uint32_t at = block_node(policy, node)->entry; listener && at;
         at = block_entry(policy, at)->earlier)
        listener->saw(listener->context,
                      (struct ranked_rule){block_entry(policy, at)->rule, closeness, port != 0});

    if (!port && block_rule(policy, ranked.rule)->verdict < contest->bar)
        return;
    if (contest->best.rule == RULE_NONE || closeness > contest->best.depth ||
        (closeness == contest->best.depth && port))
        contest->best = ranked;
}

static void enter_host(struct search *search, uint32_t host, unsigned closeness)
{
    struct contest *contest = (struct contest *)search;
    uint16_t port = contest->evaluation->request->endpoint.port;
    enter_port(contest, host, closeness, 0);
    if (port)
        enter_port(contest, host, closeness, port);
}

static struct group_result take_winner(struct contest *contest, enum verdict otherwise)
{
    int rule = contest->best.rule;
    contest->best = (struct ranked_rule){.rule = RULE_NONE};
    return result_of(contest->search.policy, rule, otherwise);
}

static struct group_result match_subject(const struct evaluation *evaluation, struct span name,
                                         const uint8_t *address)
{
    const struct policy *policy = evaluation->policy;
    uint32_t root = block_root(policy, evaluation->group, evaluation->section, TREE_HOSTS);
    struct contest contest = {{policy, root, enter_host}, evaluation, .best.rule = RULE_NONE};
    bool alone = evaluation->group != GROUP_ALL;

    search_any(&contest.search);
    bool names_port = contest.best.literals;
    struct group_result result =
        take_winner(&contest, alone || policy->allows_by_default ? VERDICT_ALLOW : VERDICT_DENY);
    contest.bar = names_port ? result.verdict : VERDICT_ALLOW;

    search_name(&contest.search, name);
    struct group_result by_name = take_winner(&contest, VERDICT_ALLOW);
    if (address)
        search_address(&contest.search, address);
    struct group_result by_address = take_winner(&contest, VERDICT_ALLOW);

    if (by_address.rule != RULE_NONE)
        return by_name.rule != RULE_NONE && by_name.verdict >= by_address.verdict ? by_name
                                                                                  : by_address;
    if (by_name.rule != RULE_NONE)
        result = by_name;
    /* Whoever controls a name can point it at this host. */
    if (!alone && name.data && address && result.verdict != VERDICT_DENY &&
        (is_local(address) || evaluation->request->endpoint.own_address))
        return (struct group_result){VERDICT_DENY, result.rule, .local_name = true};
    return result;
}

struct group_result match_host(const struct evaluation *evaluation)
{
    struct subject subject;
    read_subject(&subject, evaluation->request);
    if (!subject.any_loopback)
        return match_subject(evaluation, subject.name,
                             subject.has_address ? subject.address : NULL);
    struct group_result ipv4 = match_subject(evaluation, subject.name, loopback_ipv4);
    struct group_result ipv6 = match_subject(evaluation, subject.name, loopback_ipv6);
    return ipv6.verdict < ipv4.verdict ? ipv6 : ipv4;
}

struct port_search {
    struct search search;
    struct request request;
    struct decision best;
    decide_function *decide;
};

static void try_ports(struct search *search, uint32_t host, unsigned closeness)
{
    (void)closeness;
    struct port_search *ports = (struct port_search *)search;
    const struct policy *policy = search->policy;
    for (uint32_t node = block_node(policy, host)->first_child;
         node && ports->best.verdict != VERDICT_ALLOW;
         node = block_node(policy, node)->next_sibling) {
        if (block_rule(policy, block_rule_at(policy, node))->verdict == VERDICT_DENY)
            continue;
        const uint8_t *key = (const uint8_t *)block_string(policy, block_node(policy, node)->key);
        ports->request.endpoint.port = (uint16_t)(key[0] << 8 | key[1]);
        ports->request.endpoint.udp = key[2];
        struct decision decision = ports->decide(policy, &ports->request);
        /* The administrator's denial holds for the name only if it holds on every port. */
        if (decision.verdict < ports->best.verdict ||
            (ports->best.mandatory && !decision.mandatory))
            ports->best = decision;
    }
}

/* Port 0 stands for all those that no rule names, so only the named ones need trying as well. */
struct decision decide_any_port(const struct policy *policy, const struct request *request,
                                decide_function *decide)
{
    struct port_search ports = {
        .search = {policy, 0, try_ports}, .request = *request, .decide = decide};
    ports.request.endpoint.any_port = ports.request.endpoint.udp = false;
    ports.request.endpoint.port = 0;
    ports.best = decide(policy, &ports.request);

    struct subject subject;
    read_subject(&subject, request);
    for (unsigned group = 0; group < policy->group_count; group++) {
        ports.search.root = block_root(policy, group, request->op, TREE_HOSTS);
        search_name(&ports.search, subject.name);
        if (subject.has_address)
            search_address(&ports.search, subject.address);
        if (subject.any_loopback) {
            search_address(&ports.search, loopback_ipv4);
            search_address(&ports.search, loopback_ipv6);
        }
        search_any(&ports.search);
    }
    return ports.best;
}
