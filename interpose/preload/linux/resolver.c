/* Has the supervisor resolve names, since no query can leave the sandbox. */
#include "interpose/lookup.h"
#include "interpose/preload/best_effort/network.h"
#include "interpose/preload/hook.h"
#include "interpose/preload/linux/gate.h"
#include "interpose/preload/network.h"
#include "interpose/protocol.h"

#include <arpa/inet.h>
#include <string.h>

#define ENTRY_ROOM (HOST_NAME_SIZE + (HOST_ADDRESS_LIMIT + 2) * (sizeof(char *) + 16))

/* The arguments that the _r functions share. */
struct entry_room {
    struct hostent *entry;
    char *buffer;
    size_t size;
    struct hostent **result;
    int *error;
};

/* Returns an EAI_ code. */
static int ask(struct call_site site, struct lookup *lookup)
{
    const struct system_call call = {SYS_ioctl, {-1, MESSAGE_LOOKUP, (long)lookup}};
    return syscall_to_supervisor(&call, site, true) < 0 ? EAI_AGAIN : lookup->answer.error;
}

int supervised_lookup(struct call_site site, const char *name, struct lookup *lookup)
{
    size_t length = strlen(name);
    if (length == 0 || length >= sizeof lookup->question.name)
        return EAI_NONAME;
    memcpy(lookup->question.name, name, length);
    return ask(site, lookup);
}

static void *bytes_of(union inet_address *address)
{
    return address->any.sa_family == AF_INET ? (void *)&address->v4.sin_addr
                                             : (void *)&address->v6.sin6_addr;
}

static size_t length_of(int family)
{
    return family == AF_INET ? sizeof(struct in_addr) : sizeof(struct in6_addr);
}

/* Has libc make the entries for one address, so that they are what its freeaddrinfo expects. */
static int make_entries(union inet_address *address, const char *service, struct addrinfo hints,
                        struct addrinfo **result)
{
    char text[INET6_ADDRSTRLEN] = "";
    hints.ai_family = address->any.sa_family;
    hints.ai_flags = (hints.ai_flags & AI_NUMERICSERV) | AI_NUMERICHOST;
    inet_ntop(hints.ai_family, bytes_of(address), text, sizeof text);
    int error = NEXT(getaddrinfo)(text, service, &hints, result);
    for (struct addrinfo *at = error ? NULL : *result; at; at = at->ai_next)
        if (at->ai_family == AF_INET6)
            ((struct sockaddr_in6 *)at->ai_addr)->sin6_scope_id = address->v6.sin6_scope_id;
    return error;
}

static int make_list(struct host *host, const char *service, const struct addrinfo *hints,
                     struct addrinfo **result)
{
    struct addrinfo *list = NULL, **end = &list;
    int error = EAI_NONAME;
    for (uint32_t i = 0; i < host->count; i++) {
        struct addrinfo *entries = NULL;
        error = make_entries(&host->addresses[i], service, *hints, &entries);
        for (*end = error ? NULL : entries; *end; end = &(*end)->ai_next)
            (*end)->ai_flags = hints->ai_flags;
    }
    if (!list)
        return error;
    if (hints->ai_flags & AI_CANONNAME)
        list->ai_canonname = strdup(host->name);
    *result = list;
    return 0;
}

/* Also finds what is wrong with the service or the hints, before the name can be denied. */
static int find_port(const char *service, const struct addrinfo *hints, uint16_t *port)
{
    union inet_address any = {.any.sa_family = AF_INET};
    struct addrinfo *found;
    int error = make_entries(&any, service, *hints, &found);
    if (!error) {
        *port = ntohs(((struct sockaddr_in *)found->ai_addr)->sin_port);
        NEXT(freeaddrinfo)(found);
    }
    return error;
}

static bool is_numeric(const char *name)
{
    struct in_addr address;
    return strchr(name, ':') || inet_aton(name, &address);
}

int supervised_getaddrinfo(struct call_site site, const char *name, const char *service,
                           const struct addrinfo *hints, struct addrinfo **result)
{
    struct addrinfo wanted = {.ai_flags = AI_V4MAPPED | AI_ADDRCONFIG};
    if (hints)
        wanted = *hints;
    if (!name || wanted.ai_flags & AI_NUMERICHOST || strcmp(name, "*") == 0)
        return NEXT(getaddrinfo)(name, service, hints, result);
    if (is_numeric(name)) {
        wanted.ai_flags |= AI_NUMERICHOST;
        return NEXT(getaddrinfo)(name, service, &wanted, result);
    }
    if (wanted.ai_family != AF_UNSPEC && wanted.ai_family != AF_INET &&
        wanted.ai_family != AF_INET6)
        return EAI_FAMILY;
    struct lookup lookup = {.question = {.family = wanted.ai_family, .flags = wanted.ai_flags}};
    int error = find_port(service, &wanted, &lookup.question.port);
    if (error || (error = supervised_lookup(site, name, &lookup)))
        return error;
    return make_list(&lookup.answer, service, &wanted, result);
}

/* musl takes a list for one block, and make_list joins several. */
void hook_freeaddrinfo(struct addrinfo *list)
{
    while (list) {
        struct addrinfo *rest = SUPERVISED ? list->ai_next : NULL;
        if (rest)
            list->ai_next = NULL;
        NEXT(freeaddrinfo)(list);
        list = rest;
    }
}

static int fail_entry(int error, const struct entry_room *room)
{
    *room->result = NULL;
    *room->error = error == EAI_AGAIN ? TRY_AGAIN : HOST_NOT_FOUND;
    return error == EAI_AGAIN ? EAGAIN : 0;
}

/* The buffer gets the pointers to the addresses, a NULL, the addresses and the name. */
static int fill_entry(struct host *host, int family, const struct entry_room *room)
{
    size_t length = length_of(family), name_size = strlen(host->name) + 1;
    size_t padding = -(uintptr_t)room->buffer % sizeof(char *);
    if (room->size < padding + (host->count + 1) * (sizeof(char *) + length) + name_size) {
        *room->result = NULL;
        *room->error = NETDB_INTERNAL;
        return errno = ERANGE;
    }
    char **list = (char **)(room->buffer + padding), *next = (char *)(list + host->count + 1);
    for (uint32_t i = 0; i < host->count; i++, next += length)
        list[i] = memcpy(next, bytes_of(&host->addresses[i]), length);
    list[host->count] = NULL;
    *room->entry = (struct hostent){
        .h_name = memcpy(next, host->name, name_size),
        .h_aliases = list + host->count,
        .h_addrtype = family,
        .h_length = (int)length,
        .h_addr_list = list,
    };
    *room->result = room->entry;
    *room->error = 0;
    return 0;
}

static bool is_inet(int family)
{
    return family == AF_INET || family == AF_INET6;
}

static int entry_by_name(struct call_site site, const char *name, int family,
                         const struct entry_room *room)
{
    if (!best_effort_may_look_up(site, name))
        return fail_entry(EAI_NONAME, room);
    if (!SUPERVISED || !is_inet(family) || is_numeric(name)) {
        int error = NEXT(gethostbyname2_r)(name, family, room->entry, room->buffer, room->size,
                                           room->result, room->error);
        best_effort_note_entry(name, error ? NULL : *room->result);
        return error;
    }
    struct lookup lookup = {.question.family = family};
    int error = supervised_lookup(site, name, &lookup);
    return error ? fail_entry(error, room) : fill_entry(&lookup.answer, family, room);
}

static int entry_by_address(struct call_site site, const void *address, socklen_t length,
                            int family, const struct entry_room *room)
{
    if (!SUPERVISED || !is_inet(family) || length != length_of(family))
        return NEXT(gethostbyaddr_r)(address, length, family, room->entry, room->buffer, room->size,
                                     room->result, room->error);
    struct lookup lookup = {.question.address.any.sa_family = family};
    memcpy(bytes_of(&lookup.question.address), address, length);
    int error = ask(site, &lookup);
    lookup.answer.addresses[0] = lookup.question.address;
    lookup.answer.count = 1;
    return error ? fail_entry(error, room) : fill_entry(&lookup.answer, family, room);
}

/* Like libc's own, these are overwritten by the next call. */
static struct entry_room shared_room(bool reverse, struct hostent **result)
{
    static struct hostent entries[2];
    static char buffers[2][ENTRY_ROOM];
    return (struct entry_room){&entries[reverse], buffers[reverse], ENTRY_ROOM, result, &h_errno};
}

struct hostent *supervised_gethostbyname(struct call_site site, const char *name, int family)
{
    struct hostent *result = NULL;
    struct entry_room room = shared_room(false, &result);
    entry_by_name(site, name, family, &room);
    return result;
}

int hook_gethostbyname_r(const char *name, struct hostent *entry, char *buffer, size_t size,
                         struct hostent **result, int *error)
{
    return entry_by_name(CALL_SITE, name, AF_INET,
                         &(struct entry_room){entry, buffer, size, result, error});
}

int hook_gethostbyname2_r(const char *name, int family, struct hostent *entry, char *buffer,
                          size_t size, struct hostent **result, int *error)
{
    return entry_by_name(CALL_SITE, name, family,
                         &(struct entry_room){entry, buffer, size, result, error});
}

struct hostent *hook_gethostbyaddr(const void *address, socklen_t length, int family)
{
    struct hostent *result = NULL;
    struct entry_room room = shared_room(true, &result);
    entry_by_address(CALL_SITE, address, length, family, &room);
    return result;
}

int hook_gethostbyaddr_r(const void *address, socklen_t length, int family, struct hostent *entry,
                         char *buffer, size_t size, struct hostent **result, int *error)
{
    return entry_by_address(CALL_SITE, address, length, family,
                            &(struct entry_room){entry, buffer, size, result, error});
}

int hook_getnameinfo(const struct sockaddr *address, socklen_t size, char *name,
                     socklen_t name_size, char *service, socklen_t service_size, int flags)
{
    __typeof__(getnameinfo) *next = NEXT(getnameinfo);
    if (!SUPERVISED || !address || size < sizeof(struct sockaddr_in) ||
        !is_inet(address->sa_family) || !name || !name_size || flags & NI_NUMERICHOST)
        return next(address, size, name, name_size, service, service_size, flags);
    struct lookup lookup = {0};
    union inet_address *asked = &lookup.question.address;
    memcpy(asked, address, size < sizeof *asked ? size : sizeof *asked);
    int error = ask(CALL_SITE, &lookup), numeric = (flags & ~NI_NAMEREQD) | NI_NUMERICHOST;
    if (error && flags & NI_NAMEREQD)
        return error;
    if (error)
        return next(address, size, name, name_size, service, service_size, numeric);
    size_t length = strlen(lookup.answer.name);
    if (length >= name_size)
        return EAI_OVERFLOW;
    memcpy(name, lookup.answer.name, length + 1);
    return service && service_size ? next(address, size, NULL, 0, service, service_size, numeric)
                                   : 0;
}
