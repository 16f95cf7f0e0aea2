/* Writes the settings of srt, and those of Claude Code, which hold srt's under "sandbox". */
#include "policy/base/memory.h"
#include "policy/base/scoped.h"
#include "policy/base/text.h"
#include "policy/match/glob.h"
#include "tools/project/export/plan.h"

#include <string.h>

static bool is_range(const struct host_pattern *host)
{
    return host->kind == HOST_RANGE && host->bits < ADDRESS_BITS;
}

/* It refuses a name with no dot, and a pattern as broad as `*.com`. */
static bool claude_takes_host(const struct host_pattern *host, bool allows)
{
    if (host->kind == HOST_ANY || host->kind == HOST_RANGE)
        return host->kind == HOST_ANY ? !allows : !is_range(host);
    return strchr(host->name, '.') || (host->kind == HOST_NAME && !strcmp(host->name, "localhost"));
}

static bool srt_takes_host(const struct host_pattern *host, bool allows)
{
    return is_range(host) ? !allows : claude_takes_host(host, allows);
}

static json_t *list_paths(const struct plan *plan, enum op op, enum listing listing)
{
    json_t *list = json_array();
    for (const struct path_entry *entry = plan->paths; entry < plan->paths_end; entry++) {
        if (entry->listing[op] != listing)
            continue;
        bool marked = entry->literal && strpbrk(entry->text, plan->format->special);
        json_array_append_new(list, marked ? json_pack("{ss sb}", "path", entry->text, "literal", 1)
                                           : json_string(entry->text));
    }
    return list;
}

static void set_unless_empty(json_t *object, const char *key, json_t *value)
{
    if (json_array_size(value) || json_object_size(value))
        json_object_set(object, key, value);
    json_decref(value);
}

static json_t *describe_network(struct plan *plan)
{
    json_t *allowed = json_array(), *denied = json_array(), *ranges = json_array();
    json_t *reasons = json_object();
    for (const struct host_entry *entry = plan->hosts; entry < plan->hosts + plan->host_count;
         entry++) {
        if (!entry->listed)
            continue;
        scoped_free char *host = host_text(&entry->host, true);
        scoped_free char *reason = string_printable(plan->rules[entry->rule].reason);
        plan_append(entry->allows ? allowed : is_range(&entry->host) ? ranges : denied, host);
        if (*reason && !entry->allows && !is_range(&entry->host) && plan->format == &format_srt)
            json_object_set_new(reasons, host, json_string(reason));
    }
    json_t *network = json_pack("{so so}", "allowedDomains", allowed, "deniedDomains", denied);
    set_unless_empty(network, "deniedDomainReasons", reasons);
    set_unless_empty(network, "deniedResolvedAddresses", ranges);
    set_unless_empty(network, "allowUnixSockets", json_incref(plan->sockets));
    for (int i = 0; i < plan->rule_count; i++)
        if (plan->rules[i].op == OP_CONNECT && plan->rules[i].verdict == VERDICT_ALLOW &&
            !strncmp(plan->rules[i].pattern, "unix:/", strlen("unix:/")))
            plan_note(plan, i, EFFECT_STRICTER, "it allows a socket by its path only on macOS");
    return network;
}

static json_t *describe_credentials(struct plan *plan, json_t *network)
{
    json_auto_t *names = plan_variables(plan, false);
    json_t *variables = json_array(), *credentials = json_object();
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        json_t *hosts = plan->format == &format_srt ? requests_secret_hosts(plan, name) : NULL;
        bool masked = json_array_size(hosts);
        json_t *variable = json_pack("{ss ss}", "name", name, "mode", masked ? "mask" : "deny");
        set_unless_empty(variable, "injectHosts", hosts);
        json_array_append_new(variables, variable);
        if (masked)
            json_object_set_new(network, "tlsTerminate", json_object());
    }
    set_unless_empty(credentials, "envVars", variables);
    return credentials;
}

static json_t *describe_sandbox(struct plan *plan)
{
    json_t *sandbox = json_pack(
        "{s{so so so so} so}", "filesystem", "denyRead", list_paths(plan, OP_READ, LISTED_DENY),
        "allowRead", list_paths(plan, OP_READ, LISTED_ALLOW), "allowWrite",
        list_paths(plan, OP_WRITE, LISTED_ALLOW), "denyWrite",
        list_paths(plan, OP_WRITE, LISTED_DENY), "network", describe_network(plan));
    set_unless_empty(sandbox, "credentials",
                     describe_credentials(plan, json_object_get(sandbox, "network")));
    return sandbox;
}

static char *write_srt(struct plan *plan)
{
    json_t *settings = describe_sandbox(plan);
    requests_describe(plan, json_object_get(settings, "network"));
    return plan_dump(settings);
}

const struct format format_srt = {
    .name = "srt",
    .special = "*?[]\\",
    .literal_paths = true,
    .denies_paths = true,
    .wild_write_denials = true,
    .wildcards_yield = true,
    .writable = (const char *const[]){"/tmp/claude", "~/.npm/_logs", "~/.claude/debug", NULL},
    .ports = true,
    .checks_addresses = true,
    .sockets = true,
    .takes_host = srt_takes_host,
    .caveats = (const char *const[]){NULL},
    .write = write_srt,
};

static void add_permission(json_t *list, const char *tool, const char *specifier)
{
    scoped_free char *rule = string_format("%s(%s)", tool, specifier);
    plan_append(list, rule);
}

static bool is_reopened(const struct plan *plan, const struct path_entry *denial)
{
    for (size_t i = 0; denial->literal && plan->paths + i < plan->paths_end; i++)
        if (plan->paths[i].listing[OP_READ] == LISTED_ALLOW &&
            path_beneath(plan->paths[i].literal, denial->literal))
            return true;
    return false;
}

/* The sandbox confines only commands. In these rules, `/` is the project and `//` the root. */
static void deny_file_tools(struct plan *plan, json_t *denials)
{
    for (enum op op = OP_READ; op <= OP_WRITE; op++) {
        for (const struct path_entry *entry = plan->paths; entry < plan->paths_end; entry++) {
            if (entry->listing[op] != LISTED_DENY || entry->op == OP_COUNT)
                continue;
            const char *text = entry->text;
            scoped_free char *path =
                string_format("%s%s%s", text[0] == '/' ? "/" : "", text + (text[0] == '.'),
                              text[1]          ? ""
                              : text[0] == '/' ? "**"
                                               : "/**");
            if (op == OP_READ && is_reopened(plan, entry))
                plan_note_path(plan, entry, EFFECT_LOOSER,
                               "only commands are denied, since a rule for its Read tool would "
                               "cover the workspace too");
            else
                add_permission(denials, op == OP_READ ? "Read" : "Edit", path);
        }
    }
}

static void deny_fetch_tool(const struct plan *plan, json_t *denials)
{
    for (const struct host_entry *entry = plan->hosts; entry < plan->hosts + plan->host_count;
         entry++) {
        if (!entry->listed || entry->allows || entry->host.port)
            continue;
        scoped_free char *host = host_text(&entry->host, true);
        scoped_free char *specifier = string_format("domain:%s", host);
        add_permission(denials, "WebFetch", specifier);
    }
}

/* An allow would spare a prompt, which is more than the policy says, so none is written. */
static void limit_commands(struct plan *plan, json_t *denials, json_t *questions)
{
    for (int i = 0; i < plan->rule_count; i++) {
        const struct rule *rule = &plan->rules[i];
        const char *pattern = rule->pattern;
        if (rule->op != OP_EXEC)
            continue;
        plan->handled[i] = true;
        if (rule->verdict == VERDICT_ALLOW) {
            plan_note(plan, i, EFFECT_STRICTER, "a denial wins over any allow");
        } else if (strpbrk(pattern, "?[\\()|&;<>$`\"'") || !text_is_printable(pattern)) {
            plan_note(plan, i, EFFECT_LOOSER,
                      "its rules for commands cannot hold these characters");
        } else {
            bool open = rule->whole_command || pattern[strlen(pattern) - 1] == '*';
            scoped_free char *command = string_format("%s%s", pattern, open ? "" : " *");
            add_permission(rule->verdict == VERDICT_ASK ? questions : denials, "Bash", command);
            plan_note(plan, i, EFFECT_LOOSER,
                      "it matches only what the model types, with no other words between");
        }
    }
}

static char *write_claude(struct plan *plan)
{
    json_t *sandbox = json_pack("{sb sb sb}", "enabled", 1, "failIfUnavailable", 1,
                                "allowUnsandboxedCommands", 0);
    json_object_update_new(sandbox, describe_sandbox(plan));
    json_object_set_new(json_object_get(sandbox, "network"), "strictAllowlist", json_true());
    json_t *denials = json_array(), *questions = json_array();
    deny_file_tools(plan, denials);
    deny_fetch_tool(plan, denials);
    limit_commands(plan, denials, questions);
    return plan_dump(json_pack("{so s{so so}}", "sandbox", sandbox, "permissions", "deny", denials,
                               "ask", questions));
}

const struct format format_claude = {
    .name = "claude",
    .special = "*?[]\\()",
    .denies_paths = true,
    .wild_write_denials = true,
    .denies_own_tools = true,
    .writable = (const char *const[]){".", "/tmp", "~/.npm/_logs", "~/.claude/debug", NULL},
    .ports = true,
    .checks_addresses = true,
    .sockets = true,
    .takes_host = claude_takes_host,
    .caveats = (const char *const[]){"Claude Code adds the allows of its other settings files, and "
                                     "may ask about what no rule names",
                                     NULL},
    .write = write_claude,
};
