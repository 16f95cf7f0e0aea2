/* Asks the kernel, over netlink, about its sockets and routes. */
#pragma once

#include "policy/match/policy.h"

#include <netinet/in.h>
#include <sys/types.h>

/* Whether the kernel tells of TCP and Unix sockets at all. The modules for that are optional. */
bool kernel_lists_sockets(void);

enum address_owner { ADDRESS_FOREIGN, ADDRESS_OWN, ADDRESS_UNKNOWN };

/* Whether packets for the address are delivered to this host. The sandbox can bring about
 * ADDRESS_UNKNOWN, so it must count as whichever answer allows less. */
enum address_owner kernel_address_owner(const uint8_t address[16]);

/* Visits the cookie of each TCP listener that might take a connection to a local endpoint. */
int kernel_each_listener(const struct endpoint *endpoint, void (*visit)(uint64_t, void *),
                         void *context);

/* Visits the cookie of each Unix socket that is bound to an abstract name and takes callers. */
int kernel_each_abstract(const char *name, size_t length, int type, void (*visit)(uint64_t, void *),
                         void *context);

/* The cookie of the socket at the other end of a loopback IPv4 connection, or 0. */
uint64_t kernel_peer_cookie(int connection);

/* The low bits of the inode of the file to which a Unix socket is bound. -ENOENT once the socket
 * has been closed. */
int kernel_bound_file(ino_t inode, uint64_t cookie, uint32_t *file);
