/* Compares patterns of paths, and of hosts, with each other. */
#include "tools/project/import/overlap.h"

#include "policy/base/memory.h"
#include "policy/base/scoped.h"
#include "policy/match/glob.h"

#include <limits.h>
#include <string.h>

static bool has_wildcard(const char *pattern)
{
    return glob_shape(span_of(pattern)).head < strlen(pattern);
}

static bool matches(const char *pattern, const char *escaped)
{
    char buffer[PATH_MAX];
    struct text name = text_start(buffer, sizeof buffer);
    glob_add_unescaped(&name, span_of(escaped));
    return glob_match(span_of(pattern), span_of(buffer));
}

/* Two wildcards are taken to meet, which errs on the side of the denial. */
static bool names_meet(const char *one, const char *other)
{
    if (has_wildcard(one))
        return has_wildcard(other) || matches(one, other);
    return matches(other, one);
}

enum { DEPTH_LIMIT = 64 };

/* Deeper names are dropped, which again errs on the side of the denial. */
static size_t split(char *pattern, const char *names[DEPTH_LIMIT])
{
    size_t count = 0;
    for (const char *name; count < DEPTH_LIMIT && (name = strsep(&pattern, "/"));)
        if (*name)
            names[count++] = name;
    return count;
}

bool overlap_within(const char *inner, const char *outer)
{
    scoped_free char *inner_copy = string_format("%s", inner);
    scoped_free char *outer_copy = string_format("%s", outer);
    const char *inners[DEPTH_LIMIT], *outers[DEPTH_LIMIT];
    size_t inner_count = split(inner_copy, inners), outer_count = split(outer_copy, outers);

    /* reached[i]: the names of `outer` so far can use up the first i names of `inner`. */
    bool reached[DEPTH_LIMIT + 1] = {true};
    for (size_t o = 0; o < outer_count; o++) {
        bool any_depth = !strcmp(outers[o], "**"), before = reached[0];
        reached[0] &= any_depth;
        for (size_t i = 1; i <= inner_count; i++) {
            if (before && !strcmp(inners[i - 1], "**"))
                return true;
            bool now = before && names_meet(outers[o], inners[i - 1]);
            before = reached[i];
            reached[i] = any_depth ? reached[i] || reached[i - 1] : now;
        }
    }
    return memchr(reached, true, inner_count + 1);
}

bool overlap_either_way(const char *one, const char *other)
{
    return overlap_within(one, other) || overlap_within(other, one);
}

static bool is_in_range(const struct host_pattern *inner, const uint8_t address[16], unsigned bits)
{
    struct range_key own = range_key(inner->address, bits), other = range_key(address, bits);
    return inner->kind == HOST_RANGE && inner->bits >= bits && !memcmp(&own, &other, sizeof own) &&
           (bits >= IPV4_OFFSET || !address_is_ipv4(inner->address));
}

bool overlap_host(const struct host_pattern *inner, const struct host_pattern *outer)
{
    if (outer->kind == HOST_ANY)
        return true;
    if (outer->kind == HOST_RANGE)
        return is_in_range(inner, outer->address, outer->bits);
    if (outer->kind == HOST_LOOPBACK && (is_in_range(inner, loopback_ipv4, IPV4_OFFSET + 8) ||
                                         is_in_range(inner, loopback_ipv6, ADDRESS_BITS)))
        return true;
    size_t length = strlen(inner->name), own = strlen(outer->name);
    if (outer->kind == HOST_SUFFIX && length > own && inner->name[length - own - 1] == '.')
        return !strcmp(inner->name + length - own, outer->name);
    return inner->kind == outer->kind && !strcmp(inner->name, outer->name);
}
