/* The grammar of hosts: [udp:]HOST[:PORT]. */
#include "policy/compile/builder.h"

#include <stdlib.h>
#include <strings.h>

#define DIGITS "0123456789"

static long parse_number(const char *text, long limit)
{
    size_t length = strlen(text);
    long number =
        length >= 1 && length <= 5 && !text[strspn(text, DIGITS)] ? strtol(text, NULL, 10) : -1;
    return number <= limit ? number : -1;
}

/* Cuts the port off. The colons of an IPv6 address come before its `]` or its `/`. */
static const char *take_port(char *text, struct host_pattern *host)
{
    char *colon = strrchr(text, ':'), *end = strpbrk(text, "]/");
    if (!colon || (end ? colon < end : colon != strchr(text, ':')))
        return NULL;
    long port = parse_number(colon + 1, UINT16_MAX);
    if (port < 1 && strcmp(colon + 1, "*") != 0)
        return "has a bad port; write one number from 1 to 65535, or leave it out for all";
    host->port = port < 1 ? 0 : (uint16_t)port;
    *colon = '\0';
    return NULL;
}

static const char *parse_range(char *text, struct host_pattern *host)
{
    char *slash = strchr(text, '/');
    if (slash)
        *slash = '\0';
    if (!address_parse(text, host->address))
        return slash ? "has a path, but rules name whole hosts; write the host alone"
                     : "is not an address; write one such as 10.0.0.1, 10.0.0.0/8 or [::1]:53";
    unsigned offset = strchr(text, ':') ? 0 : IPV4_OFFSET;
    long bits = slash ? parse_number(slash + 1, ADDRESS_BITS - offset) : ADDRESS_BITS - offset;
    if (bits < 0)
        return "has a bad prefix length; write a range such as 10.0.0.0/8";
    host->kind = HOST_RANGE;
    host->bits = offset + (unsigned)bits;
    return NULL;
}

static const char *parse_name(char *text, struct host_pattern *host)
{
    host->kind = strncmp(text, "*.", 2) == 0 ? HOST_SUFFIX : HOST_NAME;
    text += host->kind == HOST_SUFFIX ? 2 : 0;
    size_t length = strlen(text);
    if (length > 0 && text[length - 1] == '.')
        text[--length] = '\0';
    if (length == 0)
        return "names no host; write localhost:PORT, or *:PORT for every host";
    if (strchr(text, '*') || text[0] == '.')
        return "has a wildcard that hosts do not take; write *.NAME, * or a range like 10.0.0.0/8";
    if (length > HOST_NAME_LIMIT || strstr(text, "..") || text[length - 1] == '.' ||
        text[strspn(text, "abcdefghijklmnopqrstuvwxyz" DIGITS "._-")])
        return "is not a host name; use letters, digits, '-' and '.', and the xn-- form for others";
    const char *last = strrchr(text, '.') ? strrchr(text, '.') + 1 : text;
    if (!last[strspn(last, DIGITS)])
        return "is neither a name nor an address; write one such as 10.0.0.1 or localhost:8080";
    if (host->kind == HOST_NAME && strcmp(text, "localhost") == 0)
        host->kind = HOST_LOOPBACK;
    memcpy(host->name, text, length + 1);
    return NULL;
}

const char *host_parse(const char *text, struct host_pattern *host)
{
    char buffer[HOST_NAME_LIMIT + 32] = "";
    *host = (struct host_pattern){.udp = strncasecmp(text, "udp:", 4) == 0};
    text += host->udp ? 4 : 0;
    size_t length = strlen(text);
    if (strstr(text, "://"))
        return "is a URL; write its host and port alone, as in example.com:443";
    if (strncasecmp(text, "tcp:", 4) == 0 && text[4 + strspn(text + 4, DIGITS)])
        return "starts with tcp:, which is the default; leave it out";
    if (text[0] == '/' || text[0] == '~' || text[0] == '@' || strncmp(text, "./", 2) == 0)
        return "looks like a socket; write unix: before it";
    if (length >= sizeof buffer)
        return "is longer than a host name can be; shorten it to 253 bytes";
    for (size_t i = 0; i <= length; i++)
        buffer[i] = (char)(text[i] >= 'A' && text[i] <= 'Z' ? text[i] | 0x20 : text[i]);

    const char *fault = take_port(buffer, host);
    if (fault || strcmp(buffer, "*") == 0)
        return fault;
    char *close = strchr(buffer, ']');
    if (buffer[0] == '[' && close && (!close[1] || close[1] == '/')) {
        memmove(close, close + 1, strlen(close));
        return parse_range(buffer + 1, host);
    }
    if (strpbrk(buffer, ":/") || address_parse(buffer, host->address))
        return parse_range(buffer, host);
    return parse_name(buffer, host);
}
