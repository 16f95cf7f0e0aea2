/* Finds the user's own proxy, from the variables that curl and most other programs read. */
#include "interpose/gateway/upstream.h"

#include "interpose/gateway/base64.h"
#include "interpose/gateway/url.h"
#include "interpose/system/address.h"
#include "policy/base/scoped.h"
#include "policy/base/text.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#define URL_LIMIT 1024

/* The value of the first of the names that is set and not empty; `*name` is left at it. */
static const char *first_set(char *const *environment, const char *const **name)
{
    for (; **name; ++*name) {
        size_t length = strlen(**name);
        for (char *const *entry = environment; *entry; entry++)
            if (strncmp(*entry, **name, length) == 0 && (*entry)[length] == '=' &&
                (*entry)[length + 1])
                return *entry + length + 1;
    }
    return NULL;
}

static bool range_covers(char *range, const union inet_address *address)
{
    union inet_address base;
    char *slash = strchr(range, '/');
    if (slash)
        *slash = '\0';
    if (!address_from_text(range, &base))
        return false;
    long bits = slash ? strtol(slash + 1, NULL, 10) : 128;
    if (bits < 0 || bits > 128)
        return false;
    bits += base.any.sa_family == AF_INET ? 96 : 0;
    struct endpoint a = address_endpoint(&base), b = address_endpoint(address);
    for (long bit = 0; bit < bits && bit < 128; bit++)
        if ((a.address[bit / 8] ^ b.address[bit / 8]) & (0x80 >> bit % 8))
            return false;
    return true;
}

/* An entry of NO_PROXY is `*`, a domain, an address or a range, and may have a port. */
static bool entry_covers(char *entry, const char *host, uint16_t port)
{
    char *colon = strrchr(entry, ':');
    if (colon && colon > entry && (colon == strchr(entry, ':') || colon[-1] == ']')) {
        if (strtol(colon + 1, NULL, 10) != port)
            return false;
        *colon = '\0';
    }
    if (strcmp(entry, "*") == 0)
        return true;
    entry += strspn(entry, "*.[");
    entry[strcspn(entry, "]")] = '\0';
    union inet_address address;
    if (address_from_text(host, &address))
        return range_covers(entry, &address);
    size_t length = strlen(entry), whole = strlen(host);
    return length <= whole && strcasecmp(host + whole - length, entry) == 0 &&
           (length == whole || host[whole - length - 1] == '.');
}

static bool is_exempt(char *const *environment, const char *host, uint16_t port)
{
    const char *const *name = (const char *const[]){"no_proxy", "NO_PROXY", NULL};
    const char *value = first_set(environment, &name);
    scoped_free char *list = value ? strdup(value) : NULL;
    char *rest = NULL;
    for (char *entry = list ? strtok_r(list, ", \t", &rest) : NULL; entry;
         entry = strtok_r(NULL, ", \t", &rest))
        if (entry_covers(entry, host, port))
            return true;
    return false;
}

static void authorize(struct upstream *upstream, const char *credentials, size_t length)
{
    char plain[URL_LIMIT + 1];
    size_t size = url_decode(credentials, length, plain);
    if (!memchr(credentials, ':', length))
        plain[size++] = ':';
    struct text line = text_start(upstream->authorization, sizeof upstream->authorization);
    text_add(&line, "Proxy-Authorization: Basic ");
    base64_encode(&line, plain, size);
    text_add(&line, "\r\n");
}

static bool parse_proxy(const char *value, struct upstream *upstream)
{
    char url[URL_LIMIT];
    struct authority authority;
    int length = snprintf(url, sizeof url, "%s%s", strstr(value, "://") ? "" : "http://", value);
    if (length >= URL_LIMIT || strncasecmp(url, "http://", 7) != 0 ||
        !url_read_authority(url + 7, &authority))
        return false;
    *upstream = (struct upstream){.port = authority.port ? authority.port : 80};
    strcpy(upstream->host, authority.host);
    if (authority.userinfo)
        authorize(upstream, authority.userinfo, authority.userinfo_length);
    return true;
}

int upstream_find(char *const *environment, bool tunnel, const char *host, uint16_t port,
                  struct upstream *upstream, struct problem *problem)
{
    static const char *const names[2][5] = {
        {"http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"},
        {"https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"},
    };
    const char *const *name = names[tunnel];
    const char *value = first_set(environment, &name);
    if (!value || is_exempt(environment, host, port))
        return 0;
    if (!parse_proxy(value, upstream))
        return problem_set(problem, EINVAL,
                           "cannot reach %s through the proxy in $%s: write it as "
                           "http://[USER:PASSWORD@]HOST:PORT, or list the host in $NO_PROXY",
                           host, *name);
    return 1;
}
