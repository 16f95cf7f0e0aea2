/* Finds the addresses of a host name: by a query, or from what this machine knows without one. */
#include "interpose/system/resolver.h"

#include "policy/base/scoped.h"

#include <ctype.h>
#include <netdb.h>
#include <string.h>
#include <strings.h>

#define WORD_LIMIT 40

/* A file of lines of words with `#` comments, as /etc/hosts and /etc/resolv.conf are. */
struct table {
    FILE *file;
    char *line;
    size_t room;
    char *words[WORD_LIMIT];
    size_t count;
};

#define scoped_table __attribute__((cleanup(table_close)))

static void table_close(struct table *table)
{
    scoped_fclose(&table->file);
    free(table->line);
}

/* Moves to the next line that has at least two words. */
static bool table_next(struct table *table)
{
    while (table->file && getline(&table->line, &table->room, table->file) > 0) {
        char *rest = NULL;
        table->line[strcspn(table->line, "#")] = '\0';
        table->count = 0;
        for (char *word = strtok_r(table->line, " \t\r\n", &rest);
             word && table->count < WORD_LIMIT; word = strtok_r(NULL, " \t\r\n", &rest))
            table->words[table->count++] = word;
        if (table->count >= 2)
            return true;
    }
    return false;
}

static bool spells_address(const char *text, const uint8_t address[16])
{
    union inet_address parsed;
    if (!address_from_text(text, &parsed))
        return false;
    struct endpoint endpoint = address_endpoint(&parsed);
    return memcmp(endpoint.address, address, sizeof endpoint.address) == 0;
}

bool host_normalize(const char *given, char name[HOST_NAME_SIZE])
{
    size_t length = strnlen(given, HOST_NAME_SIZE);
    if (length > 0 && given[length - 1] == '.')
        length--;
    if (length == 0 || length > 253)
        return false;
    for (size_t i = 0; i < length; i++) {
        unsigned char c = given[i];
        bool separates = c == '.' && i > 0 && i + 1 < length && given[i - 1] != '.';
        if (c > 127 || !(isalnum(c) || c == '-' || c == '_' || separates))
            return false;
        name[i] = (char)tolower(c);
    }
    name[length] = '\0';
    return true;
}

void host_resolve(const char *name, int family, int flags, struct host *host)
{
    const struct addrinfo hints = {
        .ai_family = family,
        .ai_socktype = SOCK_STREAM,
        .ai_flags = AI_CANONNAME | (flags & (AI_ADDRCONFIG | AI_V4MAPPED | AI_ALL)),
    };
    struct addrinfo *found;
    memset(host, 0, sizeof *host);
    host->error = getaddrinfo(name, NULL, &hints, &found);
    if (host->error)
        return;
    snprintf(host->name, sizeof host->name, "%s", found->ai_canonname ? found->ai_canonname : name);
    for (struct addrinfo *at = found; at && host->count < HOST_ADDRESS_LIMIT; at = at->ai_next)
        if (at->ai_addrlen <= sizeof host->addresses[0])
            memcpy(&host->addresses[host->count++], at->ai_addr, at->ai_addrlen);
    freeaddrinfo(found);
}

static void add_address(struct host *host, const char *name, const char *text, int family)
{
    union inet_address address;
    if (!host->name[0])
        snprintf(host->name, sizeof host->name, "%s", name);
    if (host->count < HOST_ADDRESS_LIMIT && address_from_text(text, &address) &&
        (family == AF_UNSPEC || family == address.any.sa_family))
        host->addresses[host->count++] = address;
}

bool host_is_localhost(const char *name)
{
    const char *last = strrchr(name, '.');
    return strcmp(last ? last + 1 : name, "localhost") == 0;
}

bool host_is_own_name(const char *name)
{
    char own[HOST_NAME_SIZE] = "";
    return gethostname(own, sizeof own - 1) == 0 && strcasecmp(own, name) == 0;
}

bool host_resolve_locally(const char *name, int family, struct host *host)
{
    scoped_table struct table hosts = {.file = fopen("/etc/hosts", "re")};
    memset(host, 0, sizeof *host);
    while (table_next(&hosts))
        for (size_t i = 1; i < hosts.count; i++)
            if (strcasecmp(hosts.words[i], name) == 0)
                add_address(host, hosts.words[1], hosts.words[0], family);
    if (!host->name[0] && (host_is_localhost(name) || host_is_own_name(name))) {
        add_address(host, name, "127.0.0.1", family);
        add_address(host, name, "::1", family);
    }
    host->error = host->count ? 0 : EAI_NONAME;
    return host->name[0] != '\0';
}

bool host_name_locally(const uint8_t address[16], char name[HOST_NAME_SIZE])
{
    scoped_table struct table hosts = {.file = fopen("/etc/hosts", "re")};
    while (table_next(&hosts))
        if (spells_address(hosts.words[0], address))
            return snprintf(name, HOST_NAME_SIZE, "%s", hosts.words[1]) < HOST_NAME_SIZE;
    return false;
}

bool host_is_name_server(const uint8_t address[16])
{
    scoped_table struct table settings = {.file = fopen("/etc/resolv.conf", "re")};
    while (table_next(&settings))
        if (strcmp(settings.words[0], "nameserver") == 0 &&
            spells_address(settings.words[1], address))
            return true;
    return false;
}
