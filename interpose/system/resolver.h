/* Finds the addresses of a host name: by a query, or from what this machine knows without one. */
#pragma once

#include "interpose/system/address.h"

/* The name as rules match it: lower case, no final dot. False if it is no host name, which keeps
 * the resolver's escapes from making it another name than the one that was judged. */
bool host_normalize(const char *given, char name[HOST_NAME_SIZE]);

/* May send a query, and block for long. Sets host->error. */
void host_resolve(const char *name, int family, int flags, struct host *host);

/* Never sends a query: knows /etc/hosts, localhost and this machine's name. False if the name is
 * none of those; if it only lacks an address of that family, true with host->error set. */
bool host_resolve_locally(const char *name, int family, struct host *host);

/* The first name that /etc/hosts has for an address. */
bool host_name_locally(const uint8_t address[16], char name[HOST_NAME_SIZE]);

bool host_is_localhost(const char *name);
bool host_is_own_name(const char *name);

/* Whether /etc/resolv.conf sends queries to this address. */
bool host_is_name_server(const uint8_t address[16]);
