/* The table of keys in the settings of srt, Claude Code and Cursor. */
#include "policy/base/scoped.h"
#include "tools/command.h"
#include "tools/project/import/imported_policy.h"

#include <string.h>

struct key;

/* Where a value stands: `name` is in full, with dots. */
struct place {
    struct imported_policy *imported_policy;
    const struct key *key;
    const char *name;
};

struct key {
    const char *name;
    enum { GROUP, LIST, FLAG, OTHER } shape;                /* OTHER is read elsewhere */
    void (*read)(const struct place *place, json_t *value); /* each item, or a flag that is true */
    enum op op;
    enum verdict verdict;
    bool yields;
    const char *if_true, *if_false; /* warnings */
};

static struct intent intent_of(const struct place *place)
{
    const struct key *key = place->key;
    return (struct intent){key->op, key->verdict, key->yields, place->name};
}

/* NULL if the item is no string, which has then been reported. */
static const char *string_of(const struct place *place, const json_t *item)
{
    if (json_is_object(item) && place->key->verdict == VERDICT_ALLOW)
        imported_warn(place->imported_policy,
                      "%s: a rule with conditions has no equivalent, and is left out", place->name);
    else if (json_is_object(item))
        imported_fail(place->imported_policy,
                      "%s: an entry names no target that Cordon knows; write a string",
                      place->name);
    else if (!json_is_string(item))
        imported_fail(place->imported_policy, "%s should be a list of strings", place->name);
    return json_string_value(item);
}

/* An entry is a string, or an object with one or more strings under "path" or "domain". Cordon
 * cannot test an object's conditions, so it drops such an allow and applies such a denial always.
 */
static void read_entry(const struct place *place, json_t *entry,
                       void (*add)(const struct place *place, const char *target, json_t *entry))
{
    json_t *targets = json_object_get(entry, "path");
    targets = targets ? targets : json_object_get(entry, "domain");
    size_t plain_keys =
        1 + !!json_object_get(entry, "literal") + !!json_object_get(entry, "reason");
    bool conditional = json_object_size(entry) > plain_keys;
    if (!targets || (conditional && place->key->verdict == VERDICT_ALLOW))
        targets = entry;
    else if (conditional)
        imported_warn(place->imported_policy,
                      "%s: Cordon cannot test a rule's conditions, so it always applies",
                      place->name);
    bool several = targets != entry && json_is_array(targets);
    for (size_t i = 0; i < (several ? json_array_size(targets) : 1); i++) {
        const char *target = string_of(place, several ? json_array_get(targets, i) : targets);
        if (target)
            add(place, target, entry);
    }
}

static void add_path(const struct place *place, const char *path, json_t *entry)
{
    /* These paths have no way to escape a wildcard, so a backslash stands for itself. */
    bool literal = json_is_true(json_object_get(entry, "literal"));
    scoped_free char *pattern = imported_escape(path, literal ? IMPORT_WILDCARDS : "\\");
    imported_add_path(place->imported_policy, intent_of(place), place->imported_policy->base,
                      pattern);
}

static void read_path(const struct place *place, json_t *item)
{
    read_entry(place, item, add_path);
}

static json_t *network_of(const struct imported_policy *imported_policy)
{
    json_t *root = imported_policy->root;
    return json_object_get(
        imported_policy->tool == TOOL_CLAUDE ? json_object_get(root, "sandbox") : root, "network");
}

/* False for a file's path in a list of hosts, which has then been reported. */
static bool is_host(const struct place *place, const char *target)
{
    if (!target[0] ||
        !(strchr("/~", target[0]) || !strncmp(target, "./", 2) || !strncmp(target, "../", 3)))
        return true;
    bool allows = place->key->verdict == VERDICT_ALLOW;
    (allows ? imported_warn : imported_fail)(
        place->imported_policy, "%s: '%.200s' is a file's path, but this list takes hosts; %s",
        place->name, target,
        place->imported_policy->tool == TOOL_CURSOR ? "remove it"
                                                    : "move it to a list under \"filesystem\"");
    return false;
}

static struct intent host_intent(const struct place *place, const char *host, json_t *entry)
{
    const json_t *reasons =
        json_object_get(network_of(place->imported_policy), "deniedDomainReasons");
    const json_t *reason = json_object_get(entry, "reason") ?: json_object_get(reasons, host);
    struct intent intent = intent_of(place);
    if (intent.verdict == VERDICT_DENY && json_is_string(reason))
        intent.reason = json_string_value(reason);
    return intent;
}

static void add_host(const struct place *place, const char *host, json_t *entry)
{
    if (!is_host(place, host))
        return;
    imported_add(place->imported_policy, host_intent(place, host, entry), host);
    /* Cursor's wildcard includes the domain itself. */
    if (place->imported_policy->tool == TOOL_CURSOR && !strncmp(host, "*.", 2))
        imported_add(place->imported_policy, intent_of(place), host + 2);
}

static void read_host(const struct place *place, json_t *item)
{
    read_entry(place, item, add_host);
}

static void add_requests(const struct place *place, const char *requests, json_t *entry)
{
    if (is_host(place, requests))
        requests_read(place->imported_policy, host_intent(place, requests, entry),
                      strstr(place->key->name, "Write"), requests);
}

static void read_requests(const struct place *place, json_t *item)
{
    read_entry(place, item, add_requests);
}

static void read_socket(const struct place *place, json_t *item)
{
    const char *path = json_is_true(item) ? "/" : string_of(place, item);
    if (!path)
        return;
    scoped_free char *target = string_format("unix:%s%s", strchr("/~", *path) ? "" : "./", path);
    imported_add(place->imported_policy, intent_of(place), target);
}

/* False unless all of the value is masked, and some host may receive it. */
static bool add_secret(const struct place *place, const char *name, const json_t *item)
{
    struct imported_policy *imported_policy = place->imported_policy;
    const json_t *hosts = json_object_get(item, "injectHosts")
                              ?: json_object_get(network_of(imported_policy), "allowedDomains");
    size_t before = imported_policy->count;
    if (json_object_get(item, "extract") || json_object_get(item, "decode"))
        return false;
    for (size_t i = 0; i < json_array_size(hosts); i++) {
        const char *host = string_of(place, json_array_get(hosts, i));
        scoped_free char *target = string_format("%s %s", name, host ?: "");
        imported_add(imported_policy,
                     (struct intent){OP_SECRET, VERDICT_ALLOW, .reason = place->name}, target);
    }
    return imported_policy->count > before;
}

/* Cordon's `mask` shows the rest of a file, and srt's does not, so a masked file is denied. A
 * secret's variable is denied too, for where [secret] is not trusted. */
static void read_credential(const struct place *place, json_t *item)
{
    const char *field = place->key->op == OP_ENV ? "name" : "path";
    const char *target = json_string_value(json_object_get(item, field));
    const char *mode = json_string_value(json_object_get(item, "mode"));
    if (!target) {
        imported_fail(place->imported_policy, "%s: each entry needs a \"%s\"", place->name, field);
        return;
    }
    bool secret = place->key->op == OP_ENV && mode && !strcmp(mode, "mask") &&
                  add_secret(place, target, item);
    if (mode && strcmp(mode, "deny") != 0 && !secret)
        imported_warn(place->imported_policy,
                      "%s: Cordon cannot mask %.200s in the same way, so it is denied", place->name,
                      target);
    if (place->key->op == OP_ENV)
        imported_add(place->imported_policy, intent_of(place), target);
    else
        add_path(place, target, item);
}

static void read_permission(const struct place *place, json_t *item)
{
    const char *rule = string_of(place, item);
    if (rule)
        permission_read(place->imported_policy, place->key->verdict, place->name, rule);
}

static void allow_git_config(const struct place *place, json_t *flag)
{
    (void)flag;
    imported_add_path(place->imported_policy, intent_of(place),
                      place->imported_policy->dirs->workspace, ".git/config");
    imported_add_path(place->imported_policy, intent_of(place),
                      place->imported_policy->dirs->workspace, ".git/config.lock");
}

#define STAYS_CONFINED "Cordon confines commands all the same"

static const struct key keys[] = {
    {"filesystem", .shape = GROUP},
    {"filesystem.denyRead", LIST, read_path, OP_READ, VERDICT_DENY, .yields = true},
    {"filesystem.allowRead", LIST, read_path, OP_READ, .verdict = VERDICT_ALLOW},
    {"filesystem.allowWrite", LIST, read_path, OP_WRITE, .verdict = VERDICT_ALLOW},
    {"filesystem.denyWrite", LIST, read_path, OP_WRITE, .verdict = VERDICT_DENY},
    {"filesystem.allow", LIST, read_path, OP_WRITE, .verdict = VERDICT_ALLOW},
    {"filesystem.ask", LIST, read_path, OP_WRITE, .verdict = VERDICT_ASK},
    /* Writing needs reading too, so this denies both. */
    {"filesystem.deny", LIST, read_path, OP_READ, .verdict = VERDICT_DENY},
    {"filesystem.allowGitConfig", FLAG, allow_git_config, OP_WRITE, .verdict = VERDICT_ALLOW},
    {"filesystem.disabled", FLAG, .if_true = STAYS_CONFINED},
    {"network", .shape = GROUP},
    {"network.allowedDomains", LIST, read_host, OP_CONNECT, .verdict = VERDICT_ALLOW},
    {"network.deniedDomains", LIST, read_host, OP_CONNECT, .verdict = VERDICT_DENY},
    {"network.allow", LIST, read_host, OP_CONNECT, .verdict = VERDICT_ALLOW},
    {"network.ask", LIST, read_host, OP_CONNECT, .verdict = VERDICT_ASK},
    {"network.deny", LIST, read_host, OP_CONNECT, .verdict = VERDICT_DENY},
    {"network.allowRead", LIST, read_requests, OP_CONNECT, .verdict = VERDICT_ALLOW},
    {"network.allowWrite", LIST, read_requests, OP_CONNECT, .verdict = VERDICT_ALLOW},
    {"network.denyRead", LIST, read_requests, OP_CONNECT, .verdict = VERDICT_DENY},
    {"network.denyWrite", LIST, read_requests, OP_CONNECT, .verdict = VERDICT_DENY},
    {"network.askRead", LIST, read_requests, OP_CONNECT, .verdict = VERDICT_ASK},
    {"network.askWrite", LIST, read_requests, OP_CONNECT, .verdict = VERDICT_ASK},
    {"network.deniedResolvedAddresses", LIST, read_host, OP_CONNECT, .verdict = VERDICT_DENY},
    {"network.allowUnixSockets", LIST, read_socket, OP_CONNECT, .verdict = VERDICT_ALLOW},
    {"network.allowAllUnixSockets", FLAG, read_socket, OP_CONNECT, .verdict = VERDICT_ALLOW},
    {"network.allowLocalBinding", FLAG, .if_false = "Cordon lets commands listen on loopback"},
    {"network.strictAllowlist", .shape = FLAG},
    {"credentials", .shape = GROUP},
    {"credentials.files", LIST, read_credential, OP_READ, .verdict = VERDICT_DENY},
    {"credentials.envVars", LIST, read_credential, OP_ENV, .verdict = VERDICT_DENY},
    {"enabled", FLAG, .if_false = STAYS_CONFINED},
    {"failIfUnavailable", .shape = FLAG},
    {"allowUnsandboxedCommands", FLAG, .if_true = STAYS_CONFINED},
    {"cursor.type", .shape = OTHER},
    {"cursor.readBoundary", .shape = OTHER},
    {"cursor.additionalReadwritePaths", LIST, read_path, OP_WRITE, .verdict = VERDICT_ALLOW},
    {"cursor.additionalReadonlyPaths", LIST, read_path, OP_READ, .verdict = VERDICT_ALLOW},
    {"cursor.disableTmpWrite", .shape = FLAG},
    {"cursor.enableSharedBuildCache", FLAG, .if_true = "include a preset such as node or rust"},
    {"cursor.networkPolicy", .shape = GROUP},
    {"cursor.networkPolicy.default", .shape = OTHER},
    {"cursor.networkPolicy.version", .shape = OTHER},
    {"cursor.networkPolicy.allow", LIST, read_host, OP_CONNECT, .verdict = VERDICT_ALLOW},
    {"cursor.networkPolicy.deny", LIST, read_host, OP_CONNECT, .verdict = VERDICT_DENY},
    {"permissions.allow", LIST, read_permission, .verdict = VERDICT_ALLOW},
    {"permissions.ask", LIST, read_permission, .verdict = VERDICT_ASK},
    {"permissions.deny", LIST, read_permission, .verdict = VERDICT_DENY},
    {"permissions.additionalDirectories", LIST, read_path, OP_WRITE, .verdict = VERDICT_ALLOW},
};

static const struct key *find_key(const char *name)
{
    for (size_t i = 0; i < COUNT(keys); i++)
        if (!strcmp(keys[i].name, name))
            return &keys[i];
    return NULL;
}

static void read_flag(const struct place *place, json_t *value)
{
    const char *warning = json_is_true(value) ? place->key->if_true : place->key->if_false;
    if (!json_is_boolean(value))
        imported_fail(place->imported_policy, "%s should be true or false", place->name);
    else if (warning)
        imported_warn(place->imported_policy, "%s has no equivalent: %s", place->name, warning);
    else if (json_is_true(value) && place->key->read)
        place->key->read(place, value);
}

static void read_list(const struct place *place, json_t *value)
{
    if (!json_is_array(value))
        imported_fail(place->imported_policy, "%s should be a list, in [ ]", place->name);
    for (size_t i = 0; i < json_array_size(value) && !place->imported_policy->error; i++)
        place->key->read(place, json_array_get(value, i));
}

/* Keys that are read along with another, and ones that are switched off or empty. */
static bool needs_no_warning(const char *name, const char *key, const json_t *value)
{
    return !strcmp(name, "network.deniedDomainReasons") ||
           (!strcmp(name, "network.tlsTerminate") && !json_object_size(value)) ||
           !strcmp(key, "$schema") ||
           (json_is_false(value) && !strncmp(key, "enableWeaker", strlen("enableWeaker"))) ||
           (json_is_array(value) && !json_array_size(value));
}

/* Whether an unknown key, or one inside it, lists things to deny or ask about, by its name. */
static bool holds_denials(const char *key, json_t *value)
{
    bool lists = json_array_size(value) || json_object_size(value) || json_string_length(value);
    if (lists &&
        (strcasestr(key, "deny") || strcasestr(key, "denied") || strcasestr(key, "block") ||
         strcasestr(key, "disallow") || !strncasecmp(key, "ask", strlen("ask"))))
        return true;
    const char *inner_key;
    json_t *inner;
    json_object_foreach(value, inner_key, inner)
    {
        if (holds_denials(inner_key, inner))
            return true;
    }
    return false;
}

static void report_unknown(struct imported_policy *imported_policy, const char *name,
                           const char *key, json_t *value)
{
    if (holds_denials(key, value))
        imported_fail(imported_policy,
                      "%s looks like a denial, but has no equivalent; correct its name, or "
                      "remove it and write the rule in a policy file",
                      name);
    else
        imported_warn(imported_policy, "%s has no equivalent, and is left out", name);
}

/* `shown` names the group for the user, and `known_as` in the table. */
static void read_group(struct imported_policy *imported_policy, const char *shown,
                       const char *known_as, json_t *group)
{
    if (group && !json_is_object(group))
        imported_fail(imported_policy, "%s should be an object, in { }", shown);
    const char *key;
    json_t *value;
    json_object_foreach(group, key, value)
    {
        scoped_free char *name = string_format("%s%s%.200s", shown, *shown ? "." : "", key);
        scoped_free char *row = string_format("%s%s%s", known_as, *known_as ? "." : "", key);
        struct place place = {imported_policy, strchr(key, '.') ? NULL : find_key(row), name};
        if (!place.key && !needs_no_warning(row, key, value))
            report_unknown(imported_policy, name, key, value);
        if (!place.key || place.key->shape == OTHER || json_is_null(value))
            continue;
        if (place.key->shape == GROUP)
            read_group(imported_policy, name, row, value);
        else
            (place.key->shape == LIST ? read_list : read_flag)(&place, value);
    }
}

/* What srt never lets a command write in its directory, beyond git's hooks and configuration. */
static void add_srt_protections(struct imported_policy *imported_policy)
{
    static const char *const names[] = {
        ".gitconfig",       ".gitmodules", ".bashrc",        ".bash_profile", ".zshrc",
        ".zprofile",        ".profile",    ".ripgreprc",     ".vscode",       ".mcp.json",
        ".claude/commands", ".idea",       ".claude/agents", ".git/hooks"};
    struct intent intent = {OP_WRITE, VERDICT_DENY, .reason = "srt always denies this"};
    for (size_t i = 0; i < COUNT(names); i++)
        imported_add_path(imported_policy, intent, imported_policy->cwd, names[i]);
}

/* srt denies what is not listed, where Cordon starts with more places writable. */
static void add_srt_defaults(struct imported_policy *imported_policy)
{
    static const char *const writable[] = {"/tmp/claude", "~/.npm/_logs", "~/.claude/debug"};
    struct intent intent = {OP_WRITE, VERDICT_ALLOW, .reason = "srt always allows this"};
    for (size_t i = 0; i < COUNT(writable); i++)
        imported_add_path(imported_policy, intent, NULL, writable[i]);
    precedence_close(imported_policy, imported_policy->dirs->workspace, ".",
                     "not in filesystem.allowWrite");
    precedence_close(imported_policy, NULL, "/tmp",
                     "not in filesystem.allowWrite; srt sets TMPDIR=/tmp/claude");
}

void keys_read(struct imported_policy *imported_policy)
{
    if (imported_policy->tool == TOOL_CURSOR) {
        read_group(imported_policy, "", "cursor", imported_policy->root);
        cursor_add_defaults(imported_policy);
        return;
    }
    if (imported_policy->tool == TOOL_CLAUDE) {
        read_group(imported_policy, "sandbox", "",
                   json_object_get(imported_policy->root, "sandbox"));
        read_group(imported_policy, "permissions", "permissions",
                   json_object_get(imported_policy->root, "permissions"));
        return;
    }
    read_group(imported_policy, "", "", imported_policy->root);
    add_srt_protections(imported_policy);
    add_srt_defaults(imported_policy);
}
