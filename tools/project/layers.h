/* What the files that add rules to one policy share. */
#pragma once

#include "tools/project/project.h"

/* Once a step has failed, the later ones do nothing, so a layer reads as a list of steps. */
struct layers {
    const struct project *project;
    struct builder *builder;
    struct problem *problem;
    int error;
    bool untrusted;
    const char *source;         /* what layers_deny names as the source, if not the usual one */
    const char *found_through;  /* a file that a command may have planted, for denials to name */
    struct worktree *worktrees; /* the removable ones that have been found */
};

/* Adds a built-in denial of a path found at run time. */
void layers_deny(struct layers *layers, enum op op, const char *path, const char *reason);

/* The same, for writing a name in a directory. */
void layers_deny_in(struct layers *layers, const char *directory, const char *name,
                    const char *reason);

/* Keeps a command from changing Cordon, or the files that this run's options name. */
void protect_cordon(struct layers *layers, const struct options *options);

/* Protects the policy file of another work tree, which is the workspace of a run started there. */
void protect_nested_workspace(struct layers *layers, const char *tree);
