/*
 * The seal on disk: the file `seal` beside the journal. It is stored state, so a change here needs
 * a new version and a reader for the old one. It holds a seal_head and then, for each path, a
 * sealed_file, its link text and the path, both ending in a NUL.
 */
#pragma once

#include "tools/undo/effect.h"

#include <stdio.h>

#define SEAL_MAGIC "cordon-seal 1\n"
#define SEAL_FILE "seal"

enum seal_flag { SEAL_INCOMPLETE = 1 << 0, SEAL_DELETED_HISTORY = 1 << 1, SEAL_LATE = 1 << 2 };

struct seal_head {
    char magic[16];
    uint64_t checksum; /* journal_checksum of the rest of the head */
    uint64_t entries_checksum, flags;
    uint64_t journal_size;
    uint64_t records; /* those after this many are of a change that was never made */
    uint64_t created, modified, deleted, directories, bytes;
    struct journal_time time;
};

struct __attribute__((packed)) sealed_file {
    uint32_t mode; /* 0 if there is no such file */
    uint64_t size;
    struct journal_time modified;
    char link_text[];
};

struct seal {
    struct seal_head head;
    char *entries; /* to be freed */
    size_t size;
};

/* These return 0 or -errno: -ENOENT if there is no seal. */
int seal_read_head(const char *directory, struct seal_head *head, struct problem *problem);
int seal_read(const char *directory, struct seal *seal, struct problem *problem);
int seal_store(const char *directory, struct seal *seal, struct problem *problem);

void seal_put(FILE *entries, const char *path, const struct sealed_file *file);
void seal_each(const struct seal *seal,
               void (*visit)(const char *path, const struct sealed_file *file, void *context),
               void *context);
struct file_version sealed_version(const struct sealed_file *file);

/* seal.c. Seals a journal whose writer did not. If the seal cannot be stored it is still given. */
int seal_late(const char *directory, struct seal *seal, struct problem *problem);
