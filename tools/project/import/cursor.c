/* What Cursor's sandbox.json implies beyond its lists: its type, its defaults and its protections.
 */
#include "policy/base/scoped.h"
#include "tools/project/import/imported_policy.h"

#include <string.h>

bool cursor_recognises(const char *file, const json_t *root)
{
    static const char *const keys[] = {"networkPolicy", "additionalReadwritePaths",
                                       "additionalReadonlyPaths", "disableTmpWrite"};
    static const char *const types[] = {"workspace_readwrite", "workspace_readonly",
                                        "insecure_none"};
    const char *type = json_string_value(json_object_get(root, "type"));
    for (size_t i = 0; i < COUNT(keys); i++)
        if (json_object_get(root, keys[i]) || (type && i < COUNT(types) && !strcmp(type, types[i])))
            return true;
    return !strcmp(strrchr(file, '/') ? strrchr(file, '/') + 1 : file, "sandbox.json");
}

/* The index of a key's value among `choices`, which end in NULL and start with its default. */
static size_t choose(struct imported_policy *imported_policy, const json_t *value, const char *name,
                     const char *const *choices)
{
    for (size_t i = 0; json_is_string(value) && choices[i]; i++)
        if (!strcmp(json_string_value(value), choices[i]))
            return i;
    if (value && !json_is_null(value))
        imported_fail(imported_policy, "%s should be \"%s\" or \"%s\"", name, choices[0],
                      choices[1]);
    return 0;
}

static void read_type(struct imported_policy *imported_policy)
{
    enum { READ_WRITE, READ_ONLY, NONE };
    static const char *const types[] = {"workspace_readwrite", "workspace_readonly",
                                        "insecure_none", NULL};
    size_t type =
        choose(imported_policy, json_object_get(imported_policy->root, "type"), "type", types);
    if (type == NONE)
        imported_warn(
            imported_policy,
            "type insecure_none has no equivalent: Cordon confines commands all the same");
    if (type != READ_ONLY)
        return;
    for (size_t i = 0; i < imported_policy->count; i++)
        imported_policy->rules[i].overruled |= imported_policy->rules[i].op == OP_WRITE;
    imported_add_path(imported_policy,
                      (struct intent){OP_WRITE, VERDICT_DENY, true, "type workspace_readonly"},
                      imported_policy->dirs->workspace, ".");
}

static void close_temporary(struct imported_policy *imported_policy)
{
    if (!json_is_true(json_object_get(imported_policy->root, "disableTmpWrite")))
        return;
    precedence_close(imported_policy, NULL, "/tmp", "disableTmpWrite");
    const char *tmpdir = imported_policy->dirs->tmpdir;
    if (tmpdir && tmpdir[1] && strcmp(tmpdir, imported_policy->dirs->workspace) != 0) {
        scoped_free char *pattern = imported_escape(tmpdir, IMPORT_WILDCARDS);
        precedence_close(imported_policy, NULL, pattern, "disableTmpWrite");
    }
}

static bool is_listed(const struct imported_policy *imported_policy, const char *host)
{
    for (size_t i = 0; i < imported_policy->count; i++)
        if (!strcmp(imported_policy->rules[i].target, host))
            return true;
    return false;
}

static void read_network_default(struct imported_policy *imported_policy)
{
    static const char *const ranges[] = {
        "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "169.254.0.0/16",
        "fc00::/7",   "fe80::/10",     "127.0.0.0/8",    "::1"};
    enum { LOOPBACK_RANGES = 2 };
    const json_t *network = json_object_get(imported_policy->root, "networkPolicy");
    if (choose(imported_policy, json_object_get(network, "default"), "networkPolicy.default",
               (const char *const[]){"deny", "allow", NULL}))
        imported_add(imported_policy,
                     (struct intent){OP_CONNECT, VERDICT_ALLOW, .reason = "networkPolicy.default"},
                     "*");
    /* Only `*` could open loopback, and a needless denial would shut out the sandbox's servers. */
    bool any = is_listed(imported_policy, "*");
    if (!any && !json_array_size(json_object_get(network, "allow")))
        return;
    struct intent intent = {OP_CONNECT, VERDICT_DENY, true, "Cursor denies private addresses"};
    for (size_t i = 0; i < COUNT(ranges) - (any ? 0 : LOOPBACK_RANGES); i++)
        if (!is_listed(imported_policy, ranges[i]))
            imported_add(imported_policy, intent, ranges[i]);
}

void cursor_add_defaults(struct imported_policy *imported_policy)
{
    static const char *const protected[] = {
        ".cursor/**/*.json", ".claude/**/*.json", ".vscode",     "*.code-workspace",
        ".cursorignore",     ".git/hooks",        ".git/config", ".git/info/attributes"};
    if (choose(imported_policy, json_object_get(imported_policy->root, "readBoundary"),
               "readBoundary", (const char *const[]){"system", "workspace", NULL}))
        imported_fail(imported_policy,
                      "readBoundary cannot be kept, as Cursor's list of system paths is not "
                      "known; remove it in a copy of the file, and write 'deny = ~' and "
                      "'allow = .' under [read] in a policy");
    read_type(imported_policy);
    close_temporary(imported_policy);
    read_network_default(imported_policy);
    struct intent intent = {OP_WRITE, VERDICT_DENY, .reason = "Cursor always denies this"};
    for (size_t i = 0; i < COUNT(protected); i++)
        imported_add_path(imported_policy, intent, imported_policy->dirs->workspace, protected[i]);
}
