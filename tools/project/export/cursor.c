/* Writes Cursor's sandbox.json. */
#include "policy/base/scoped.h"
#include "policy/base/text.h"
#include "tools/project/export/plan.h"

#include <string.h>

static bool takes_host(const struct host_pattern *host, bool allows)
{
    return host->kind != HOST_ANY || allows;
}

static json_t *list_writable(struct plan *plan, bool read_only)
{
    json_t *list = json_array();
    for (const struct path_entry *entry = plan->paths; entry < plan->paths_end; entry++) {
        if (entry->listing[OP_WRITE] != LISTED_ALLOW || !strcmp(entry->literal, "/tmp") ||
            !strcmp(entry->literal, policy_workspace(plan->policy)))
            continue;
        if (read_only)
            plan_note_path(plan, entry, EFFECT_STRICTER,
                           "it takes no writable paths while the workspace is read-only");
        else if (!text_is_printable(entry->literal) ||
                 strpbrk(entry->literal, plan->format->special))
            plan_note_path(plan, entry, EFFECT_STRICTER, "its paths cannot hold these characters");
        else
            plan_append(list, entry->literal);
    }
    return list;
}

static json_t *describe_network(const struct plan *plan)
{
    json_t *allowed = json_array(), *denied = json_array();
    const char *otherwise = "deny";
    for (const struct host_entry *entry = plan->hosts; entry < plan->hosts + plan->host_count;
         entry++) {
        scoped_free char *host = host_text(&entry->host, false);
        if (entry->listed && entry->host.kind == HOST_ANY)
            otherwise = "allow";
        else if (entry->listed)
            plan_append(entry->allows ? allowed : denied, host);
    }
    return json_pack("{ss so so}", "default", otherwise, "allow", allowed, "deny", denied);
}

static char *write_cursor(struct plan *plan)
{
    bool read_only = !plan_allows(plan, OP_WRITE, policy_workspace(plan->policy));
    return plan_dump(
        json_pack("{ss so sb so}", "type", read_only ? "workspace_readonly" : "workspace_readwrite",
                  "additionalReadwritePaths", list_writable(plan, read_only), "disableTmpWrite",
                  !plan_allows(plan, OP_WRITE, "/tmp"), "networkPolicy", describe_network(plan)));
}

const struct format format_cursor = {
    .name = "cursor",
    .special = "*?[]\\",
    .writable = (const char *const[]){NULL},
    .suffix_has_apex = true,
    .takes_host = takes_host,
    .caveats = (const char *const[]){"Cursor adds its other sandbox.json, and hosts of its own "
                                     "unless its network access is set to \"sandbox.json Only\"",
                                     NULL},
    .write = write_cursor,
};
