/*
 * The files through which clients trust the proxy's authority. Making that authority takes longer
 * than the rest of a start, so the files start empty, under a lease (see fcntl(2)): the first open
 * of one blocks, and signals that it is time to fill them.
 */
#pragma once

#include "interpose/proxy/keeper_protocol.h"
#include "interpose/wire/wire.h"

#define TRUST_VARIABLE_LIMIT 12

struct trust_files {
    int directory; /* locked, so that it is not removed while a process of the run lives */
    int fds[TRUST_FILES];
    char *variables[TRUST_VARIABLE_LIMIT];
    bool leased; /* false on a file system that has no leases, such as NFS */
};

/* Returns 0 or -errno. Either way the files are to be closed. */
int trust_files_create(struct trust_files *files, const char *directory, char *const *envp);
void trust_files_close(struct trust_files *files);

/* Waits until one is being opened. SIGIO must be blocked in every thread. */
void trust_files_await_reader(const struct trust_files *files);

/* Takes the contents of each from the proxy's answer. */
int trust_files_fill(const struct trust_files *files, struct wire_reader *contents);

void trust_files_end_leases(const struct trust_files *files);
