/* Finds the repository that a jj workspace uses. */
#pragma once

#include "tools/project/layers.h"

/* The paths are resolved, or NULL. The caller frees them. */
struct jj_store {
    char *git_dir; /* where the commits are, unless that is the workspace's own `.git` */
    char *tree;    /* the work tree of that git directory */
};

/* Protects jj's configuration. With `writable`, lets a second workspace write the repository's
 * data. */
struct jj_store jj_protect(struct layers *layers, bool writable);
