/* Writes [http] and [secret] as srt's rules on requests and its masked variables. */
#include "policy/base/memory.h"
#include "policy/base/scoped.h"
#include "policy/compile/builder.h"
#include "tools/project/export/plan.h"

#include <string.h>

/* Whether an allow makes an exception for GET of all that a rule names. */
static bool spares_reads(const struct plan *plan, const struct host_pattern *host, const char *path)
{
    struct request request = {OP_HTTP, .endpoint = {.name = host->name, .port = host->port},
                              .method = "GET", .url_path = *path ? path : "/"};
    return host->kind == HOST_NAME && !strpbrk(path, "*[%") &&
           policy_decide(plan->policy, &request).verdict == VERDICT_ALLOW;
}

/* srt parts requests into reads and writes, and a denial of reads covers both. */
static void add_denial(struct plan *plan, int index, json_t *network)
{
    const char *pattern = plan->rules[index].pattern, *target = strchr(pattern, ' ') + 1;
    const char *path = target + strcspn(target, "/");
    scoped_free char *methods = string_format(",%.*s,", (int)(target - pattern - 1), pattern);
    struct host_pattern host;
    if (http_host_parse((struct span){target, (size_t)(path - target)}, &host) ||
        !plan->format->takes_host(&host, false) || strpbrk(path, "[]\\%") ||
        !text_is_printable(path))
        return;
    bool all = !strcmp(methods, ",*,");
    bool reads = all ? !spares_reads(plan, &host, path)
                     : strstr(methods, ",GET,") || strstr(methods, ",HEAD,");
    const char *key = reads ? "denyRead" : "denyWrite";
    if (!json_object_get(network, key))
        json_object_set_new(network, key, json_array());
    scoped_free char *name = host_text(&host, true);
    scoped_free char *entry = string_format("%s%s", name, path);
    plan_append(json_object_get(network, key), entry);
    json_object_set_new(network, "tlsTerminate", json_object());
    plan->handled[index] = true;
    if (!all)
        plan_note(plan, index, EFFECT_STRICTER,
                  "it tells reads from writes, but no single methods");
}

void requests_describe(struct plan *plan, json_t *network)
{
    for (int i = 0; i < plan->rule_count; i++) {
        if (plan->rules[i].op != OP_HTTP)
            continue;
        if (plan->rules[i].verdict != VERDICT_ALLOW) {
            add_denial(plan, i, network);
            continue;
        }
        plan->handled[i] = true;
        plan_note(plan, i, EFFECT_STRICTER, "a denied request can have no exception but for reads");
    }
}

static bool is_listed(const struct plan *plan, const struct host_pattern *host)
{
    for (const struct host_entry *entry = plan->hosts; entry < plan->hosts + plan->host_count;
         entry++)
        if (entry->listed && entry->allows && entry->host.kind == host->kind &&
            !strcmp(entry->host.name, host->name))
            return true;
    return false;
}

json_t *requests_secret_hosts(struct plan *plan, const char *variable)
{
    json_t *hosts = json_array();
    size_t length = strlen(variable);
    for (int i = 0; i < plan->rule_count; i++) {
        const struct rule *rule = &plan->rules[i];
        struct host_pattern host;
        if (rule->op != OP_SECRET || rule->ignored ||
            strncmp(rule->pattern, variable, length) != 0 || rule->pattern[length] != ' ' ||
            host_parse(rule->pattern + length + 1, &host) || host.port || host.kind == HOST_RANGE ||
            !is_listed(plan, &host))
            continue;
        scoped_free char *name = host_text(&host, true);
        plan_append(hosts, name);
        plan->handled[i] = true;
    }
    return hosts;
}
