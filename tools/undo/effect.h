/* The net effect of one journal or of several: how the tree before them differs from that after. */
#pragma once

#include "interpose/journal/format.h"
#include "policy/base/problem.h"

#include <stdbool.h>

struct effect;
struct node;

/* What a path is or was. The strings last as long as the effect. */
struct file_version {
    uint32_t mode; /* with the type; 0 if there is no such file */
    uint64_t size;
    struct journal_time modified;
    const char *link_text; /* "" for all but a symlink */
};

struct net_change {
    const char *path;     /* before the journals, if it existed then */
    const char *moved_to; /* its path after them, or NULL if that is the same */
    struct file_version before, after;
    bool same_content; /* only its name or metadata changed */
    bool lost;         /* it could not be saved, so `before` is only the earliest that is known */
    const struct node *earlier; /* for effect_open */
};

/* Absolute, resolved paths. With none, everything is selected. */
struct selection {
    const char *const *paths;
    size_t count;
};

/* The journals' directories, oldest first. Seals those that are not sealed. Returns 0 or -errno. */
int effect_load(const char *const *directories, size_t count, struct effect **effect,
                struct problem *problem);
void effect_free(struct effect *effect);

/* Visits, in order of name and each directory before its entries, the changes with either path at
 * or beneath a selected one. A path that something else was moved to or from can come twice: as
 * created or deleted, and as moved. With `expand`, all that a moved directory now holds is visited
 * as moved too. The change lasts for the call. */
void effect_visit(struct effect *effect, struct selection selection, bool expand,
                  void (*visit)(const struct net_change *change, void *context), void *context);

/* What any path was before the journals: from the store, or else from where that file is now. So
 * the effect of all journals since some moment gives the whole tree at that moment; and that of no
 * journals, the present one. Returns what effect_open takes, or NULL if there was no such file. */
const struct node *effect_earlier(struct effect *effect, const char *path,
                                  struct file_version *version);

/* Opens a regular file's earlier content, following no link. Returns a descriptor or -errno. */
int effect_open(struct effect *effect, const struct node *earlier);
