/* Compares the workspace's index before and after a run. */
#pragma once

#include "policy/match/policy.h"
#include "tools/formats/git_index.h"

#include <sys/stat.h>

struct staged {
    int git_dir, index; /* descriptors, or negative */
    struct stat status; /* of the index at the start */
};

/* Opens the index. Git replaces that file whole, so this keeps its content without reading it. */
void staged_start(struct staged *staged, const char *workspace);
void staged_release(struct staged *staged);
bool staged_has_changed(const struct staged *staged);

/* Reads the workspace's index as it is now. Release it in either case. Returns 0 or -errno. */
int staged_read_index(const char *workspace, struct git_index *index);

/* Visits each change from which git may later run code. `finding` follows "the command left". */
void staged_inspect(const struct staged *staged, const struct policy *policy,
                    void (*visit)(const char *finding, const char *path, void *context),
                    void *context);
