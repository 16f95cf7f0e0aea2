/*
 * The grammar of [http]: `METHOD[,METHOD...] HOST[:PORT][/PATH]`. The compiled pattern has the same
 * form, with one space, methods in upper case and no trailing slash or `**`.
 */
#include "policy/compile/builder.h"

#include "policy/base/scoped.h"
#include "policy/match/http.h"

#define BLANKS " \t"

static const char *const methods[] = {
    "GET",   "HEAD",    "POST",  "PUT",    "PATCH",    "DELETE",    "OPTIONS",
    "TRACE", "CONNECT", "QUERY", "PURGE",  "PROPFIND", "PROPPATCH", "MKCOL",
    "COPY",  "MOVE",    "LOCK",  "UNLOCK", "REPORT",   "SEARCH",    NULL};

static int reject(const char *target, const char *fault, struct problem *problem)
{
    return problem_set(problem, EINVAL, "'%.200s' %s", target, fault);
}

bool http_method_is_known(const char *method)
{
    int index = spelling_find(method, methods);
    return index >= 0 && strcmp(methods[index], method) == 0;
}

/* Takes the methods from the start of `*rest`, and the blanks after them. */
static int add_methods(const char **rest, struct text *pattern, struct problem *problem)
{
    for (const char *separator = ""; separator;) {
        char name[32];
        size_t length = strcspn(*rest, BLANKS ",");
        snprintf(name, sizeof name, "%.*s", (int)length, *rest);
        *rest += length + strspn(*rest + length, BLANKS);
        bool any = strcmp(name, "*") == 0 && !*separator && **rest != ',';
        int index = spelling_find(name, methods);
        if (index < 0 && !any)
            return spelling_reject("method", name, methods, problem);
        text_add(pattern, separator);
        text_add(pattern, any ? "*" : methods[index]);
        separator = **rest == ',' ? "," : NULL;
        if (separator)
            *rest += 1 + strspn(*rest + 1, BLANKS);
    }
    return 0;
}

const char *http_host_parse(struct span text, struct host_pattern *host)
{
    char buffer[HOST_NAME_LIMIT + 64];
    snprintf(buffer, sizeof buffer, "%.*s", (int)text.length, text.data);
    const char *fault = host_parse(buffer, host);
    if (!fault && host->udp)
        return "starts with udp:, but HTTP goes over TCP; leave it out";
    return fault;
}

static const char *path_fault(const char *path)
{
    if (strpbrk(path, "?#"))
        return "has a query or a fragment, but rules see only the path; leave it out";
    if (strpbrk(path, "\"'$,{}<>|`") || strstr(path, "/:") || strchr(";)", path[strlen(path) - 1]))
        return "has a character that would match only itself; write * for any name, one rule for "
               "each path, and %XX for the character";
    for (const char *at = path; *at; at++)
        if (*at & 0x80)
            return "has a character outside ASCII; write it as a client sends it, as in %C3%A9";
    if (!http_path_is_plain(path))
        return "has a dot segment or a backslash, or is longer than a path can be; write the path "
               "as a client sends it";
    const char *fault = NULL;
    for (struct span rest = span_of(path); rest.data && !fault;)
        fault = glob_fault(span_take(&rest, '/'));
    return fault;
}

static bool looks_like_range(const struct host_pattern *host, struct span path)
{
    return host->kind == HOST_RANGE && path.length > 1 &&
           strspn(path.data + 1, "0123456789") == path.length - 1;
}

static int compile_unquoted(const char *target, struct text *pattern, struct problem *problem)
{
    const char *rest = target + strspn(target, BLANKS);
    if (!strpbrk(rest, BLANKS))
        return reject(target,
                      "needs a method, or * for all, and then a host; write one such as "
                      "'DELETE api.example.com' or '* example.com/admin'",
                      problem);
    int result = add_methods(&rest, pattern, problem);
    if (result < 0)
        return result;
    if (strstr(rest, "://"))
        return reject(target, "has a URL's scheme; leave it out, as in 'GET example.com/docs'",
                      problem);
    if (strpbrk(rest, BLANKS))
        return reject(target,
                      "has more than a method and a host; join methods with commas, and the path "
                      "to the host, as in 'PUT,POST example.com/docs'",
                      problem);
    struct span host = {rest, strcspn(rest, "/")};
    const char *path = rest + host.length;
    struct host_pattern parsed;
    const char *fault = http_host_parse(host, &parsed) ?: *path ? path_fault(path) : NULL;
    if (!fault && looks_like_range(&parsed, span_of(path)))
        fault = "looks like a range, but [http] takes single addresses; end a path with a slash";
    if (fault)
        return reject(target, fault, problem);

    size_t length = strlen(rest);
    while (length > host.length &&
           (rest[length - 1] == '/' || (length >= 3 && memcmp(rest + length - 3, "/**", 3) == 0)))
        length -= rest[length - 1] == '/' ? 1 : 3;
    text_add(pattern, " ");
    text_add_bytes(pattern, rest, length);
    text_add(pattern,
             looks_like_range(&parsed, (struct span){path, length - host.length}) ? "/" : "");
    return 0;
}

int http_compile(const char *target, struct text *pattern, struct problem *problem)
{
    size_t length = strlen(target);
    bool quoted = length >= 2 && target[0] == '"' && target[length - 1] == '"';
    scoped_free char *bare = strndup(target + quoted, length - (quoted ? 2 : 0));
    return bare ? compile_unquoted(bare, pattern, problem)
                : problem_set(problem, ENOMEM, "out of memory");
}
