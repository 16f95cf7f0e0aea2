/* Writes a permission profile for Codex's config.toml. */
#include "policy/base/file.h"
#include "policy/base/memory.h"
#include "policy/base/scoped.h"
#include "policy/base/text.h"
#include "tools/project/export/plan.h"
#include "tools/project/import/overlap.h"

#include <string.h>

#define PROFILE "permissions.cordon"

static bool takes_host(const struct host_pattern *host, bool allows)
{
    return host->kind == HOST_ANY ? allows : host->kind != HOST_RANGE || host->bits == ADDRESS_BITS;
}

/* For printable text, a JSON string or a list of them is TOML too. */
static void write_value(FILE *out, const json_t *value)
{
    json_dumpf(value, out, JSON_ENCODE_ANY);
}

static void write_table(FILE *out, const char *name, json_t *table)
{
    if (json_object_size(table))
        fprintf(out, "\n[" PROFILE ".%s]\n", name);
    const char *key;
    json_t *value;
    json_object_foreach(table, key, value)
    {
        json_auto_t *quoted = json_string(key);
        write_value(out, quoted);
        fprintf(out, " = \"%s\"\n", json_string_value(value));
    }
}

static const char *access_to(const struct plan *plan, const char *path)
{
    if (!path || !plan_allows(plan, OP_READ, path))
        return "deny";
    return plan_allows(plan, OP_WRITE, path) ? "write" : "read";
}

static bool is_in_writable_tree(const struct plan *plan, const char *path)
{
    for (size_t i = 0; plan->paths + i < plan->paths_end; i++)
        if (plan->paths[i].listing[OP_WRITE] == LISTED_ALLOW &&
            path_beneath(path, plan->paths[i].literal))
            return true;
    return false;
}

/* The length of the path as far as its first missing name, if that name could be made. */
static size_t first_missing(const struct plan *plan, const char *path)
{
    scoped_free char *parent = file_parent(path);
    if (access(parent, F_OK) == 0 || errno != ENOENT)
        return strlen(path);
    scoped_free char *above = file_parent(parent);
    bool covered = plan_allows(plan, OP_WRITE, parent) && plan_allows(plan, OP_WRITE, above) &&
                   !path_beneath(policy_workspace(plan->policy), parent);
    return covered ? first_missing(plan, parent) : strlen(path);
}

static void note_nested(struct plan *plan, const struct path_entry *wildcard)
{
    for (const struct path_entry *entry = plan->paths; entry < plan->paths_end; entry++)
        if (entry->literal && entry->listing[OP_READ] == LISTED_DENY &&
            overlap_within(wildcard->pattern, entry->pattern))
            plan_note_path(plan, wildcard, EFFECT_STRICTER,
                           "on Linux no command starts if it matches inside a denied directory");
}

/* On Linux, Codex mounts a file on the first missing name of each denied path in a writable tree.
 * It fails to start if two paths share that name, or if another denial has made its directory
 * read-only. So the one is listed once, and a denial that adds nothing is left out. */
static void add_path(struct plan *plan, json_t *table, const struct path_entry *entry)
{
    const char *path = entry->literal, *access = access_to(plan, path);
    scoped_free char *text = string_format("%s", entry->text);
    scoped_free char *parent = path && path[1] ? file_parent(path) : NULL;
    if (!path)
        note_nested(plan, entry);
    if (parent && !strcmp(access, "deny") && !strcmp(access_to(plan, parent), "deny"))
        return;
    if (parent && strcmp(access, "write") != 0 && is_in_writable_tree(plan, path)) {
        size_t cut = strlen(path) - first_missing(plan, path);
        if (!strcmp(access, access_to(plan, parent)) && strcmp(text, ".") != 0)
            return;
        if (cut && cut < strlen(text)) {
            text[strlen(text) - cut] = '\0';
            plan_note_path(plan, entry, EFFECT_STRICTER,
                           "its directory is missing, and is denied as a whole");
        }
    }
    const char *key = !strcmp(text, "/") ? ":root" : !strncmp(text, "./", 2) ? text + 2 : text;
    if (strcmp(json_string_value(json_object_get(table, key)) ?: "", "deny") != 0)
        json_object_set_new(table, key, json_string(access));
}

static void write_paths(FILE *out, struct plan *plan)
{
    json_auto_t *outside = json_pack("{ss}", ":root", "read"), *inside = json_object();
    for (const struct path_entry *entry = plan->paths; entry < plan->paths_end; entry++)
        if (entry->listing[OP_READ] || entry->listing[OP_WRITE])
            add_path(plan, entry->text[0] == '.' ? inside : outside, entry);
    write_table(out, "filesystem", outside);
    write_table(out, "filesystem.\":workspace_roots\"", inside);
}

static void write_network(FILE *out, const struct plan *plan)
{
    json_auto_t *domains = json_object(), *sockets = json_object();
    bool enabled = json_array_size(plan->sockets);
    for (int allows = 1; allows >= 0; allows--) {
        for (const struct host_entry *entry = plan->hosts; entry < plan->hosts + plan->host_count;
             entry++) {
            if (!entry->listed || entry->allows != allows)
                continue;
            scoped_free char *host = host_text(&entry->host, false);
            json_object_set_new(domains, host, json_string(allows ? "allow" : "deny"));
            enabled |= allows;
        }
    }
    for (size_t i = 0; i < json_array_size(plan->sockets); i++)
        json_object_set_new(sockets, json_string_value(json_array_get(plan->sockets, i)),
                            json_string("allow"));
    fprintf(out, "\n[" PROFILE ".network]\nenabled = %s\n", enabled ? "true" : "false");
    write_table(out, "network.domains", domains);
    write_table(out, "network.unix_sockets", sockets);
    if (enabled)
        fputs("\n# Without the proxy, every host is allowed.\n[features]\nnetwork_proxy = true\n",
              out);
}

static char *write_codex(struct plan *plan)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return NULL;
    fputs("default_permissions = \"cordon\"\n", out);
    write_paths(out, plan);
    write_network(out, plan);
    json_auto_t *variables = plan_variables(plan, true);
    fputs("\n[shell_environment_policy]\nexclude = ", out);
    write_value(out, variables);
    fputc('\n', out);
    if (fclose(out) == 0)
        return text;
    free(text);
    return NULL;
}

const struct format format_codex = {
    .name = "codex",
    .special = "*?[]\\{}",
    .denies_paths = true,
    .reopens_writes = true,
    .reads_stay_denied = true,
    .writable = (const char *const[]){NULL},
    .sockets = true,
    .takes_host = takes_host,
    .caveats = (const char *const[]){"Codex ignores this profile if any of its settings has "
                                     "sandbox_mode, and runs outside it what you approve",
                                     NULL},
    .write = write_codex,
};
