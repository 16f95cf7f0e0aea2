/* Turns a hooked network call into a request, where no supervisor will. */
#include "interpose/preload/best_effort/network.h"

#include "interpose/preload/best_effort/collector.h"
#include "interpose/preload/best_effort/resolve.h"
#include "interpose/system/address.h"

#include <errno.h>
#include <fcntl.h>
#include <stddef.h>
#include <string.h>
#include <sys/un.h>

#define BEST_EFFORT (sandbox_mode() == MODE_BEST_EFFORT)

union any_address {
    union inet_address inet;
    struct sockaddr_un local;
    struct sockaddr_storage storage; /* longer than any path, which so ends in a NUL */
};

static bool copy_address(union any_address *copy, const struct sockaddr *address, socklen_t length)
{
    if (!address || length >= sizeof *copy)
        return false;
    memset(copy, 0, sizeof *copy);
    memcpy(copy, address, length);
    return true;
}

static bool is_inet(const struct sockaddr *address)
{
    return address->sa_family == AF_INET || address->sa_family == AF_INET6;
}

static int authorize(struct call_site site, enum op op, struct endpoint endpoint)
{
    return best_effort_authorize(
        &(struct collector_request){site, NULL, {.op = op, .endpoint = endpoint}, false});
}

static struct endpoint inet_endpoint(int fd, const union inet_address *address)
{
    int type = 0;
    getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type});
    struct endpoint endpoint = address_endpoint(address);
    endpoint.udp = type == SOCK_DGRAM;
    return endpoint;
}

/* `making` says whether the call needs the socket's file to be absent or present. */
static int authorize_unix(struct call_site site, enum op op, struct sockaddr_un *address,
                          bool making)
{
    char *name = address->sun_path;
    if (!name[0]) {
        name[0] = '@';
        return name[1] ? authorize(site, op, (struct endpoint){.unix_path = name}) : 0;
    }
    if (strcmp(name, best_effort_socket()) == 0)
        return 0;
    struct resolved_path resolved = {.site = site, .op = OP_READ, .follows = !making};
    int error = resolved_path_find(&resolved, (struct path_at){AT_FDCWD, name});
    if (error || resolved.exists == making)
        return error == -EACCES ? error : 0;
    return authorize(site, op, (struct endpoint){.unix_path = resolved.path});
}

static int authorize_address(struct call_site site, enum op op, int fd, union any_address *address,
                             bool making)
{
    int saved = errno, refusal = 0;
    if (is_inet(&address->inet.any))
        refusal = authorize(site, op, inet_endpoint(fd, &address->inet));
    else if (address->local.sun_family == AF_UNIX)
        refusal = authorize_unix(site, op, &address->local, making);
    errno = saved;
    return refusal;
}

int best_effort_connect(struct call_site site, int fd, const struct sockaddr *address,
                        socklen_t length)
{
    union any_address copy;
    return BEST_EFFORT && copy_address(&copy, address, length)
               ? authorize_address(site, OP_CONNECT, fd, &copy, false)
               : 0;
}

int best_effort_listen(struct call_site site, int fd)
{
    union any_address own = {.storage = {0}};
    if (!BEST_EFFORT || getsockname(fd, &own.inet.any, &(socklen_t){sizeof own - 1}) != 0)
        return 0;
    return authorize_address(site, OP_LISTEN, fd, &own, false);
}

int best_effort_bind(struct call_site site, int fd, const struct sockaddr **address,
                     socklen_t length, struct sockaddr_storage *room)
{
    union any_address copy;
    if (!BEST_EFFORT || !copy_address(&copy, *address, length))
        return 0;
    if (!is_inet(&copy.inet.any))
        return authorize_address(site, OP_LISTEN, fd, &copy, true);
    /* A client may bind too, so all else is checked by listen. */
    struct request request = {.op = OP_LISTEN, .endpoint = inet_endpoint(fd, &copy.inet)};
    bool serves = request.endpoint.port || !request.endpoint.udp;
    if (serves && address_is_wildcard(request.endpoint.address) && !best_effort_audits() &&
        policy_decide(best_effort_policy(), &request).verdict == VERDICT_DENY) {
        address_set_loopback(&copy.inet);
        *address = memcpy(room, &copy, sizeof *room);
    }
    return 0;
}

static bool needs_check(const char *name)
{
    return BEST_EFFORT && name && !strchr(name, ':') && name[strspn(name, "0123456789.*")];
}

bool best_effort_may_look_up(struct call_site site, const char *name)
{
    int saved = errno;
    bool may = !needs_check(name) ||
               authorize(site, OP_CONNECT, (struct endpoint){.name = name, .any_port = true}) == 0;
    errno = saved;
    if (!may)
        h_errno = HOST_NOT_FOUND;
    return may;
}

static void report_address(const char *name, const union inet_address *address)
{
    if (!needs_check(name) || !is_inet(&address->any))
        return;
    int saved = errno;
    struct endpoint endpoint = address_endpoint(address);
    struct collector_message message;
    best_effort_send(&message, COLLECTOR_RESOLVED);
    wire_put_string(&message.writer, name);
    wire_put_bytes(&message.writer, endpoint.address, sizeof endpoint.address);
    collector_message_finish(&message, NULL);
    errno = saved;
}

void best_effort_note_list(const char *name, const struct addrinfo *list)
{
    for (; list; list = list->ai_next)
        report_address(name, (const union inet_address *)list->ai_addr);
}

struct hostent *best_effort_note_entry(const char *name, struct hostent *entry)
{
    for (char **each = entry ? entry->h_addr_list : NULL; each && *each; each++) {
        union inet_address address = {.any.sa_family = entry->h_addrtype};
        if (entry->h_addrtype == AF_INET6)
            memcpy(&address.v6.sin6_addr, *each, sizeof address.v6.sin6_addr);
        else
            memcpy(&address.v4.sin_addr, *each, sizeof address.v4.sin_addr);
        report_address(name, &address);
    }
    return entry;
}
