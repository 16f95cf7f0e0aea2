/* Restores files that have several names. */
#pragma once

#include "tools/undo/apply.h"

/* The journal knows only the names that a run used. Where it removed all of those from a file that
 * has others, this looks for them in the workspace, and adds them to the effect. */
void hard_links_search(struct effect *effect, const char *workspace);

/* Call these in turn: the first for each name that has the file already, and then the second for
 * each that is to get it. `path` must last. They return 0 or -errno. */
int hard_links_restore_kept(struct apply *apply, const struct node *file, const char *path);
int hard_links_restore_name(struct apply *apply, const struct node *file, const char *path,
                            bool was_file);
