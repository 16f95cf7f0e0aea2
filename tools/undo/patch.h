/* Makes a patch: copies both versions of each file into a private directory, and lets git compare
 * them. git is used for its format alone, which has modes, symlinks and binary files. */
#pragma once

#include "tools/project/project.h"

#include <stdio.h>
#include <sys/types.h>

#define scoped_patch __attribute__((cleanup(patch_release)))
#define PATCH_DIRECTORY_PREFIX "diff."

enum patch_side { PATCH_BEFORE, PATCH_AFTER };

/* Start it zeroed. */
struct patch {
    char *directory;
    int fd; /* of the directory, locked while it is in use */
};

int patch_begin(const struct project *project, struct patch *patch, struct problem *problem);

/* `name` is relative. Both return 0 or -errno. */
int patch_add_file(struct patch *patch, enum patch_side side, const char *name, mode_t mode,
                   int fd);
int patch_add_symlink(struct patch *patch, enum patch_side side, const char *name,
                      const char *target);

int patch_write(const struct project *project, const struct patch *patch, FILE *out,
                struct problem *problem);
void patch_release(struct patch *patch);

/* A PATH for git and the pager, the system's own directories first. The caller frees it. */
char *patch_search_path(const struct project *project);
