/*
 * Chooses the hosts and sockets to list, for tools in which any denial beats every allow. The rules
 * part all endpoints into a few classes. One probe for each class finds the policy's verdict and
 * that of the lists, and each rule for which they differ is reported.
 */
#include "policy/base/file.h"
#include "policy/base/memory.h"
#include "policy/base/scoped.h"
#include "policy/compile/builder.h"
#include "tools/project/export/plan.h"
#include "tools/project/import/overlap.h"

#include <arpa/inet.h>
#include <string.h>

#define UNIX_PREFIX "unix:"
#define UNNAMED "\x01" /* a label that no rule can have */

enum { PORT_LIMIT = 100, ENTRIES_PER_RULE = 5, PROBES_PER_ENTRY = 2 };

struct cell {
    int decider;  /* the rule of the policy */
    int allower;  /* that of a listed allow, or RULE_NONE */
    bool allowed; /* by the policy */
    bool blocked; /* by a listed denial */
};

struct grid {
    struct plan *plan;
    struct host_pattern *probes; /* names and single addresses */
    size_t probe_count;
    uint16_t ports[PORT_LIMIT + 1]; /* the first, 0, stands for all that no rule names */
    size_t port_count;
    struct cell *cells;
};

static bool is_socket(const struct rule *rule)
{
    return !strncmp(rule->pattern, UNIX_PREFIX, strlen(UNIX_PREFIX));
}

char *host_text(const struct host_pattern *host, bool brackets)
{
    char address[INET6_ADDRSTRLEN], port[8] = "";
    if (host->port)
        snprintf(port, sizeof port, ":%u", host->port);
    if (host->kind != HOST_RANGE)
        return string_format("%s%s%s",
                             host->kind == HOST_ANY      ? "*"
                             : host->kind == HOST_SUFFIX ? "*."
                                                         : "",
                             host->name, port);
    bool ipv4 = address_is_ipv4(host->address) && host->bits >= IPV4_OFFSET;
    inet_ntop(ipv4 ? AF_INET : AF_INET6, host->address + (ipv4 ? 12 : 0), address, sizeof address);
    if (host->bits < ADDRESS_BITS)
        return string_format("%s/%u", address, host->bits - (ipv4 ? IPV4_OFFSET : 0));
    return string_format(brackets && !ipv4 ? "[%s]%s" : "%s%s", address, port);
}

static void add_entry(struct plan *plan, int rule, bool allows, struct host_pattern host)
{
    plan->hosts[plan->host_count++] = (struct host_entry){host, rule, allows, false};
}

static void add_rule(struct plan *plan, int rule, struct host_pattern host)
{
    static const char *const loopback[] = {"127.0.0.1", "::1", "127.0.0.0/8"};
    bool allows = plan->rules[rule].verdict == VERDICT_ALLOW;
    for (size_t i = 0; host.kind == HOST_LOOPBACK && i < COUNT(loopback) - allows; i++) {
        struct host_pattern address;
        host_parse(loopback[i], &address);
        address.port = host.port;
        /* A range cannot have a port, and every tool keeps names from resolving to this one. */
        if (address.bits == ADDRESS_BITS || !host.port)
            add_entry(plan, rule, allows, address);
    }
    if (host.kind == HOST_LOOPBACK)
        host.kind = HOST_NAME;
    add_entry(plan, rule, allows, host);
    if (host.kind == HOST_SUFFIX && allows && plan->format->suffix_has_apex) {
        host.kind = HOST_NAME;
        host.port = 0;
        add_entry(plan, RULE_NONE, false, host);
    }
}

static int collect(struct grid *grid, struct problem *problem)
{
    struct plan *plan = grid->plan;
    plan->hosts =
        memory_allocate((size_t)plan->rule_count * ENTRIES_PER_RULE + 1, sizeof *plan->hosts);
    for (int i = 0; i < plan->rule_count; i++) {
        struct host_pattern host;
        const struct rule *rule = &plan->rules[i];
        if (rule->op != OP_CONNECT || is_socket(rule) || host_parse(rule->pattern, &host) ||
            host.udp)
            continue;
        plan->handled[i] = true;
        add_rule(plan, i, host);
        size_t at = 0;
        while (at < grid->port_count && grid->ports[at] != host.port)
            at++;
        if (at > PORT_LIMIT)
            return problem_set(problem, E2BIG,
                               "[connect] names more than %d ports, the limit for an export; leave "
                               "the port out of some rules",
                               PORT_LIMIT);
        grid->ports[at] = host.port;
        grid->port_count += at == grid->port_count;
    }
    return 0;
}

static void add_probes(struct grid *grid, struct host_pattern host)
{
    struct host_pattern *probe = &grid->probes[grid->probe_count++];
    *probe = host;
    probe->kind = host.kind == HOST_RANGE ? HOST_RANGE : HOST_NAME;
    probe->bits = ADDRESS_BITS;
    if (host.kind == HOST_ANY || host.kind == HOST_SUFFIX) {
        scoped_free char *name = string_format(UNNAMED ".%s", *host.name ? host.name : UNNAMED);
        grid->probes[grid->probe_count++] = *probe;
        snprintf(probe->name, sizeof probe->name, "%.253s", name);
        grid->probe_count -= host.kind == HOST_ANY;
    } else if (host.kind == HOST_RANGE && host.bits < ADDRESS_BITS) {
        grid->probes[grid->probe_count++] = *probe;
        for (unsigned bit = host.bits; bit < ADDRESS_BITS; bit++)
            probe->address[bit / 8] |= 0x80 >> bit % 8;
    }
}

static void ask_policy(struct grid *grid)
{
    struct plan *plan = grid->plan;
    grid->probes = memory_allocate(plan->host_count * PROBES_PER_ENTRY + 1, sizeof *grid->probes);
    for (size_t i = 0; i < plan->host_count; i++)
        add_probes(grid, plan->hosts[i].host);
    grid->cells = memory_allocate(grid->probe_count * grid->port_count + 1, sizeof *grid->cells);
    for (size_t i = 0; i < grid->probe_count * grid->port_count; i++) {
        const struct host_pattern *probe = &grid->probes[i / grid->port_count];
        struct request request = {OP_CONNECT, .endpoint.port = grid->ports[i % grid->port_count]};
        request.endpoint.has_address = probe->kind == HOST_RANGE;
        request.endpoint.name = request.endpoint.has_address ? NULL : probe->name;
        memcpy(request.endpoint.address, probe->address, sizeof probe->address);
        struct decision decision = policy_decide(plan->policy, &request);
        grid->cells[i] =
            (struct cell){decision.rule, RULE_NONE, decision.verdict == VERDICT_ALLOW, false};
    }
}

/* What an entry covers, as the tool reads it. */
struct tally {
    bool allowed; /* something that the policy allows */
    bool leaked;  /* something that it denies, and a listed allow covers */
};

static struct tally visit(struct grid *grid, const struct host_entry *entry)
{
    struct tally tally = {0};
    const struct host_pattern *host = &entry->host;
    bool apex = host->kind == HOST_SUFFIX && grid->plan->format->suffix_has_apex;
    for (size_t p = 0; p < grid->probe_count; p++) {
        const struct host_pattern *probe = &grid->probes[p];
        if (!overlap_host(probe, host) && !(apex && !strcmp(probe->name, host->name)))
            continue;
        for (size_t i = 0; i < grid->port_count; i++) {
            struct cell *cell = &grid->cells[p * grid->port_count + i];
            if (host->port && host->port != grid->ports[i])
                continue;
            tally.allowed |= cell->allowed;
            tally.leaked |= !cell->allowed && cell->allower != RULE_NONE && !cell->blocked;
            if (entry->listed && entry->allows && cell->allower == RULE_NONE)
                cell->allower = entry->rule;
            cell->blocked |= entry->listed && !entry->allows;
        }
    }
    return tally;
}

static bool is_range(const struct host_pattern *host)
{
    return host->kind == HOST_RANGE && host->bits < ADDRESS_BITS;
}

static void list_entry(struct grid *grid, struct host_entry *entry, bool even_if_harmful)
{
    const struct plan *plan = grid->plan;
    struct host_entry wider = *entry;
    if (!plan->format->ports || is_range(&entry->host))
        wider.host.port = 0;
    if (entry->listed || !plan->format->takes_host(&wider.host, entry->allows))
        return;
    struct tally own = visit(grid, entry);
    if (entry->allows) {
        wider.listed = own.allowed && !plan->rules[entry->rule].ignored;
    } else if (!even_if_harmful) {
        wider.listed = !visit(grid, &wider).allowed;
    } else if (entry->rule != RULE_NONE) {
        /* One port of every host must not become all of them. */
        wider.listed =
            own.leaked && (entry->host.kind != HOST_ANY || wider.host.port == entry->host.port);
    }
    if (wider.listed) {
        *entry = wider;
        visit(grid, entry);
    }
}

static void report_cells(struct grid *grid)
{
    struct plan *plan = grid->plan;
    for (const struct cell *cell = grid->cells;
         cell < grid->cells + grid->probe_count * grid->port_count; cell++) {
        const char *loose = plan->format->ports ? "its patterns cannot name this host or range"
                                                : "its patterns have no ports";
        bool by_denial =
            cell->decider != RULE_NONE && plan->rules[cell->decider].verdict != VERDICT_ALLOW;
        if (!cell->allowed && cell->allower != RULE_NONE && !cell->blocked)
            plan_note(plan, by_denial ? cell->decider : cell->allower, EFFECT_LOOSER, loose);
        else if (cell->allowed && cell->blocked)
            plan_note(plan, cell->decider, EFFECT_STRICTER, "a denial wins over any allow");
        else if (cell->allowed && cell->allower == RULE_NONE)
            plan_note(plan, cell->decider, EFFECT_STRICTER,
                      "its patterns cannot name this host or range");
    }
}

/* The policy denies an address by whatever name it is reached. */
static void report_addresses(struct plan *plan)
{
    const struct host_entry *end = plan->hosts + plan->host_count;
    bool allows_names = false;
    for (const struct host_entry *entry = plan->hosts; entry < end; entry++)
        allows_names |= entry->listed && entry->allows && entry->host.kind != HOST_RANGE;
    for (const struct host_entry *entry = plan->hosts; allows_names && entry < end; entry++)
        if (entry->host.kind == HOST_RANGE && !entry->allows &&
            !(entry->listed && plan->format->checks_addresses))
            plan_note(plan, entry->rule, EFFECT_LOOSER,
                      "an allowed name may still resolve to this address");
}

int plan_hosts(struct plan *plan, struct problem *problem)
{
    struct grid grid = {plan, .port_count = 1};
    int result = collect(&grid, problem);
    if (result < 0)
        return result;
    ask_policy(&grid);
    /* The allows, then the denials that cost nothing, then those that are still needed. */
    for (int turn = 0; turn < 3; turn++)
        for (size_t i = 0; i < plan->host_count; i++)
            if (plan->hosts[i].allows == (turn == 0))
                list_entry(&grid, &plan->hosts[i], turn == 2);
    report_cells(&grid);
    report_addresses(plan);
    free(grid.probes);
    free(grid.cells);
    return 0;
}

static bool holds_denied_socket(const struct plan *plan, const char *path)
{
    for (const struct rule *rule = plan->rules; rule < plan->rules + plan->rule_count; rule++)
        if (rule->op == OP_CONNECT && is_socket(rule) && rule->verdict != VERDICT_ALLOW &&
            overlap_within(rule->pattern + strlen(UNIX_PREFIX), path))
            return true;
    return false;
}

/* The tools that have a list of sockets deny all others. */
void plan_sockets(struct plan *plan)
{
    plan->sockets = json_array();
    for (int i = 0; plan->format->sockets && i < plan->rule_count; i++) {
        const struct rule *rule = &plan->rules[i];
        if (rule->op != OP_CONNECT || !is_socket(rule))
            continue;
        const char *path = rule->pattern + strlen(UNIX_PREFIX);
        struct request request = {OP_CONNECT, .endpoint.unix_path = path};
        plan->handled[i] = true;
        if (rule->verdict != VERDICT_ALLOW || rule->ignored)
            continue;
        scoped_free char *resolved = path[0] == '/' ? file_resolve(path) : NULL;
        if (rule->layer == LAYER_BUILTIN || !resolved || strcmp(resolved, path) != 0 ||
            strpbrk(path, "*?[]\\") || !text_is_printable(path) || holds_denied_socket(plan, path))
            plan_note(plan, i, EFFECT_STRICTER, "only sockets that you name plainly are listed");
        else if (policy_decide(plan->policy, &request).verdict == VERDICT_ALLOW)
            plan_append(plan->sockets, path);
    }
}
