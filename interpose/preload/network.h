/* What the hooks for sockets and the resolver need of a supervisor. */
#pragma once

#include "interpose/preload/hooked_call.h"

#include <netdb.h>

/* Each returns as its libc function does. */
int supervised_connect(struct call_site site, int fd, const struct sockaddr *address,
                       socklen_t size);
int supervised_bind(struct call_site site, int fd, const struct sockaddr *address, socklen_t size);
int supervised_listen(struct call_site site, int fd, int backlog);
int supervised_getaddrinfo(struct call_site site, const char *name, const char *service,
                           const struct addrinfo *hints, struct addrinfo **result);
struct hostent *supervised_gethostbyname(struct call_site site, const char *name, int family);

/* Has the supervisor judge and resolve a name. Returns an EAI_ code. */
struct lookup;
int supervised_lookup(struct call_site site, const char *name, struct lookup *lookup);

/* Where there is never a supervisor, the compiler drops the calls to those. */
#ifdef __linux__
#define SUPERVISED (sandbox_mode() == MODE_SUPERVISED)
#else
#define SUPERVISED false
#endif
