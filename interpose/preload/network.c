/* Hooks for connecting, serving and looking hosts up. */
#include "interpose/preload/network.h"

#include "interpose/preload/best_effort/network.h"
#include "interpose/preload/hook.h"

int hook_connect(int fd, const struct sockaddr *address, socklen_t size)
{
    if (SUPERVISED)
        return supervised_connect(CALL_SITE, fd, address, size);
    return hook_result(best_effort_connect(CALL_SITE, fd, address, size))
               ?: NEXT(connect)(fd, address, size);
}

int hook_bind(int fd, const struct sockaddr *address, socklen_t size)
{
    if (SUPERVISED)
        return supervised_bind(CALL_SITE, fd, address, size);
    struct sockaddr_storage room;
    return hook_result(best_effort_bind(CALL_SITE, fd, &address, size, &room))
               ?: NEXT(bind)(fd, address, size);
}

int hook_listen(int fd, int backlog)
{
    if (SUPERVISED)
        return supervised_listen(CALL_SITE, fd, backlog);
    return hook_result(best_effort_listen(CALL_SITE, fd)) ?: NEXT(listen)(fd, backlog);
}

int hook_getaddrinfo(const char *name, const char *service, const struct addrinfo *hints,
                     struct addrinfo **result)
{
    if (SUPERVISED)
        return supervised_getaddrinfo(CALL_SITE, name, service, hints, result);
    if (!(hints && hints->ai_flags & AI_NUMERICHOST) && !best_effort_may_look_up(CALL_SITE, name))
        return EAI_NONAME;
    int error = NEXT(getaddrinfo)(name, service, hints, result);
    if (!error)
        best_effort_note_list(name, *result);
    return error;
}

struct hostent *hook_gethostbyname(const char *name)
{
    if (SUPERVISED)
        return supervised_gethostbyname(CALL_SITE, name, AF_INET);
    return best_effort_may_look_up(CALL_SITE, name)
               ? best_effort_note_entry(name, NEXT(gethostbyname)(name))
               : NULL;
}

struct hostent *hook_gethostbyname2(const char *name, int family)
{
    if (SUPERVISED)
        return supervised_gethostbyname(CALL_SITE, name, family);
    return best_effort_may_look_up(CALL_SITE, name)
               ? best_effort_note_entry(name, NEXT(gethostbyname2)(name, family))
               : NULL;
}
