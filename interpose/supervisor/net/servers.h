/* Knows which servers are the sandbox's own, or those of another run of its session. */
#pragma once

#include "interpose/supervisor/net/socket_copy.h"

enum server {
    SERVER_NONE,    /* nothing is there, so connecting would fail anyway */
    SERVER_OWN,     /* whatever could answer is the sandbox's */
    SERVER_FOREIGN, /* or not known */
};

/* Opens the record that a session's runs share. Not needed without a session. */
int servers_share(const char *session_dir, struct problem *problem);

/* `file` is the one to which a Unix socket is bound, or NULL. */
int servers_add(const struct socket_copy *sock, const struct stat *file);

/* Says so, once, if this kernel cannot show which sockets are the sandbox's. */
void servers_check_kernel(void);

bool servers_has_inode(ino_t inode);

/* Who is there right now. The endpoint is one of this host's, and the caller holds `file` open. */
enum server servers_at_port(const struct endpoint *endpoint);
enum server servers_at_abstract(const char *name, size_t length, int type);
enum server servers_at_file(int file, const struct stat *status);
