/* Turns srt's rules on requests into [http], and keeps their precedence: deny, ask, allow. */
#include "policy/base/memory.h"
#include "policy/base/scoped.h"
#include "policy/compile/builder.h"
#include "tools/project/import/imported_policy.h"
#include "tools/project/import/overlap.h"

#include <ctype.h>
#include <string.h>

#define READS "GET"
#define WRITES                                                                                    \
    "POST,PUT,PATCH,DELETE,OPTIONS,TRACE,CONNECT,QUERY,PURGE,PROPFIND,PROPPATCH,MKCOL,COPY,MOVE," \
    "LOCK,UNLOCK,REPORT,SEARCH"

/* In srt's denials a `*` matches slashes too. Where no pattern says that, the rest is covered. */
static char *widen_stars(const char *path)
{
    scoped_free char *copy = string_format("%s", path);
    size_t size = 4 * strlen(path) + 1;
    struct text wider = text_start(memory_allocate(size, 1), size);
    char *rest = copy + (*copy == '/');
    for (char *name; *copy && (name = strsep(&rest, "/"));) {
        char *star = strcmp(name, "**") ? strchr(name, '*') : NULL;
        bool leads = star == name && !strchr(star + 1, '*'), inside = star && !leads && star[1];
        if (inside)
            star[1] = '\0';
        text_add(&wider, leads && (rest || star[1]) ? "/**/" : "/");
        text_add(&wider, name);
        if (inside)
            break;
        if (star && !leads && rest)
            text_add(&wider, "/**");
    }
    return wider.data;
}

static void add(struct imported_policy *imported_policy, struct intent intent, const char *methods,
                const char *host, const char *path)
{
    scoped_free char *target = string_format("%s %s%s", methods, host, path);
    intent.op = OP_HTTP;
    imported_add(imported_policy, intent, target);
}

void requests_read(struct imported_policy *imported_policy, struct intent intent, bool writes,
                   const char *requests)
{
    bool is_url = strstr(requests, "://"); /* left whole, to be refused */
    const char *path = requests + strcspn(requests, is_url ? "" : "/");
    scoped_free char *host = string_format("%.*s", (int)(path - requests), requests);
    bool allows = intent.verdict == VERDICT_ALLOW;
    if (writes != allows && !imported_policy->parts_requests) {
        imported_policy->parts_requests = true;
        imported_warn(imported_policy,
                      "reads and writes are told apart by method: a GET with a body is a read, "
                      "and a method that [http] does not know is no write");
    }
    if (allows) {
        imported_add(imported_policy, intent, host);
        struct intent otherwise = {OP_HTTP, VERDICT_ASK, true, "srt asks about what is not listed"};
        struct host_pattern parsed;
        if (!host_parse(host, &parsed))
            add(imported_policy, otherwise, "*", host, "");
        if (strpbrk(path, "*?["))
            imported_warn(imported_policy,
                          "%s: '%.200s' is left out: in [http] it would cover all beneath it too",
                          intent.reason, requests);
        else
            add(imported_policy, intent, writes ? "*" : READS, host, path);
    } else if (!writes && !*path) {
        imported_add(imported_policy, intent, host);
    } else {
        scoped_free char *wider = widen_stars(path);
        add(imported_policy, intent, writes ? WRITES : "*", host, wider);
    }
}

/* Returns the path in lower case, for the caller to free. */
static char *parse(const char *target, struct host_pattern *host)
{
    const char *start = strchr(target, ' ') + 1, *path = start + strcspn(start, "/");
    http_host_parse((struct span){start, (size_t)(path - start)}, host);
    char *lower = string_format("%s", path);
    for (char *at = lower; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return lower;
}

bool requests_outrank(const struct imported_rule *strict, const struct imported_rule *loose)
{
    if (!strncmp(loose->target, READS " ", strlen(READS " ")) && strict->target[0] != '*')
        return false;
    struct host_pattern outer, inner;
    scoped_free char *above = parse(strict->target, &outer), *below = parse(loose->target, &inner);
    if ((outer.port && inner.port && outer.port != inner.port) ||
        !(overlap_host(&inner, &outer) || overlap_host(&outer, &inner)))
        return false;
    /* A path with more segments wins as it is, but `**` counts for none. */
    return overlap_within(below, above) ||
           (*below && strstr(above, "**") && overlap_within(above, below));
}
