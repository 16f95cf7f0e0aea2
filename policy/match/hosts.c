/* Judges a host by the rules of [connect] or [listen]. */
#include "policy/match/hosts.h"

#include "policy/match/judge.h"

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
    const struct hearing *hearing;
    enum verdict bar; /* that of `*:PORT`: a rule without a port may not be looser */
    struct standing best;
};

static void enter_port(struct contest *contest, uint32_t host, unsigned closeness, uint16_t port)
{
    const struct policy *policy = contest->search.policy;
    const struct witness *witness = contest->hearing->witness;
    struct port_key key = port_key(port, contest->hearing->request->endpoint.udp);
    uint32_t node = block_child(policy, host, EDGE_LITERAL, key.bytes, sizeof key.bytes);
    struct standing standing = {block_rule_at(policy, node), closeness, port != 0};
    if (standing.rule == RULE_NONE)
        return;
    for (uint32_t at = block_node(policy, node)->entry; witness && at;
         at = block_entry(policy, at)->earlier)
        witness->saw(witness->context,
                     (struct standing){block_entry(policy, at)->rule, closeness, port != 0});

    if (!port && block_rule(policy, standing.rule)->verdict < contest->bar)
        return;
    if (contest->best.rule == RULE_NONE || closeness > contest->best.depth ||
        (closeness == contest->best.depth && port))
        contest->best = standing;
}

static void enter_host(struct search *search, uint32_t host, unsigned closeness)
{
    struct contest *contest = (struct contest *)search;
    uint16_t port = contest->hearing->request->endpoint.port;
    enter_port(contest, host, closeness, 0);
    if (port)
        enter_port(contest, host, closeness, port);
}

static struct finding take_winner(struct contest *contest, enum verdict otherwise)
{
    int rule = contest->best.rule;
    contest->best = (struct standing){.rule = RULE_NONE};
    return finding_of(contest->search.policy, rule, otherwise);
}

static struct finding judge_subject(const struct hearing *hearing, struct span name,
                                    const uint8_t *address)
{
    const struct policy *policy = hearing->policy;
    uint32_t root = block_root(policy, hearing->group, hearing->section, TREE_HOSTS);
    struct contest contest = {{policy, root, enter_host}, hearing, .best.rule = RULE_NONE};
    bool alone = hearing->group != GROUP_ALL;

    search_any(&contest.search);
    bool names_port = contest.best.literals;
    struct finding finding = take_winner(&contest, alone ? VERDICT_ALLOW : VERDICT_DENY);
    contest.bar = names_port ? finding.verdict : VERDICT_ALLOW;

    search_name(&contest.search, name);
    struct finding by_name = take_winner(&contest, VERDICT_ALLOW);
    if (address)
        search_address(&contest.search, address);
    struct finding by_address = take_winner(&contest, VERDICT_ALLOW);

    if (by_address.rule != RULE_NONE)
        return by_name.rule != RULE_NONE && by_name.verdict >= by_address.verdict ? by_name
                                                                                  : by_address;
    if (by_name.rule != RULE_NONE)
        finding = by_name;
    /* Whoever controls a name can point it at this host. */
    if (!alone && name.data && address && finding.verdict != VERDICT_DENY &&
        (is_local(address) || hearing->request->endpoint.own_address))
        return (struct finding){VERDICT_DENY, finding.rule, .local_name = true};
    return finding;
}

struct finding judge_host(const struct hearing *hearing)
{
    struct subject subject;
    read_subject(&subject, hearing->request);
    if (!subject.any_loopback)
        return judge_subject(hearing, subject.name, subject.has_address ? subject.address : NULL);
    struct finding ipv4 = judge_subject(hearing, subject.name, loopback_ipv4);
    struct finding ipv6 = judge_subject(hearing, subject.name, loopback_ipv6);
    return ipv6.verdict < ipv4.verdict ? ipv6 : ipv4;
}

struct port_hunt {
    struct search search;
    struct request request;
    struct decision best;
    decide_function *decide;
};

static void try_ports(struct search *search, uint32_t host, unsigned closeness)
{
    (void)closeness;
    struct port_hunt *hunt = (struct port_hunt *)search;
    const struct policy *policy = search->policy;
    for (uint32_t node = block_node(policy, host)->first_child;
         node && hunt->best.verdict != VERDICT_ALLOW;
         node = block_node(policy, node)->next_sibling) {
        if (block_rule(policy, block_rule_at(policy, node))->verdict == VERDICT_DENY)
            continue;
        const uint8_t *key = (const uint8_t *)block_string(policy, block_node(policy, node)->key);
        hunt->request.endpoint.port = (uint16_t)(key[0] << 8 | key[1]);
        hunt->request.endpoint.udp = key[2];
        struct decision decision = hunt->decide(policy, &hunt->request);
        /* The administrator's denial holds for the name only if it holds on every port. */
        if (decision.verdict < hunt->best.verdict || (hunt->best.binding && !decision.binding))
            hunt->best = decision;
    }
}

/* Port 0 stands for all those that no rule names, so only the named ones need trying as well. */
struct decision decide_any_port(const struct policy *policy, const struct request *request,
                                decide_function *decide)
{
    struct port_hunt hunt = {
        .search = {policy, 0, try_ports}, .request = *request, .decide = decide};
    hunt.request.endpoint.any_port = hunt.request.endpoint.udp = false;
    hunt.request.endpoint.port = 0;
    hunt.best = decide(policy, &hunt.request);

    struct subject subject;
    read_subject(&subject, request);
    for (unsigned group = 0; group < policy->group_count; group++) {
        hunt.search.root = block_root(policy, group, request->op, TREE_HOSTS);
        search_name(&hunt.search, subject.name);
        if (subject.has_address)
            search_address(&hunt.search, subject.address);
        if (subject.any_loopback) {
            search_address(&hunt.search, loopback_ipv4);
            search_address(&hunt.search, loopback_ipv6);
        }
        search_any(&hunt.search);
    }
    return hunt.best;
}
