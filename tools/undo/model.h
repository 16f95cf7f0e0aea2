/*
 * The inside of an effect: two trees that share their nodes.
 *
 * The later tree is the one on disk. It starts at `root` and goes through `children`, and has nodes
 * only for the paths that matter. The earlier tree goes through `children` and then `earlier`: what
 * had that name before. That is the same node if nothing happened, another node of the later tree
 * if a file was moved, a node that stands for a saved file, or NULL.
 *
 * In here the root's path is "".
 */
#pragma once

#include "tools/undo/cursor.h"
#include "tools/undo/effect.h"
#include "tools/undo/journal_reader.h"
#include "tools/undo/retimed.h"
#include "tools/undo/seal_file.h"

/* The default hash falls through a switch, which clang warns of. */
#define HASH_FUNCTION(key, length, hash) HASH_FNV(key, length, hash)
#include <uthash.h>

struct node {
    /* As a name in a directory. */
    UT_hash_handle hh;
    struct node *parent, *earlier;

    /* As a file. */
    struct node *children;
    struct node *earlier_name;            /* NULL if it is not in the earlier tree */
    const struct sealed_file *left;       /* what the runs left it as, if that is known */
    const struct stored_record *saved;    /* its earlier content */
    const struct stored_record *metadata; /* its earliest SAVED or METADATA record */
    const struct stored_record *first;    /* its earliest record with an inode number */
    const struct stored_record *dated;    /* of a directory: the earliest that has its time */
    struct link_group *group;
    uint32_t left_by, seen_by; /* journals, counted from 1; left_by is 0 if it was looked up */
    uint32_t set_aside;        /* during a revert: the number in its temporary name */
    bool on_disk : 1;          /* it is in the later tree */
    bool lost : 1, whole_tree : 1, dated_by_entry : 1, expanded : 1;
    char name[];
};

/* A file with several names. */
struct link_group {
    UT_hash_handle hh;
    struct inode_key {
        uint64_t device, inode;
    } key;
    const struct stored_record *saved, *metadata; /* the earliest, through any name */
    const struct stored_record *last_saved;
    uint32_t last_journal;
    uint64_t names;   /* that are known */
    bool on_disk;     /* one of those still has it */
    bool rewritten;   /* it was opened for writing */
    const char *path; /* during a revert: a name that has been restored */
};

/* A path that was not, when one run began, as an earlier run had left it. */
struct interference {
    struct interference *next;
    const struct sealed_file *left; /* NULL if it was added to a directory that the run made */
    const struct stored_record *record;
    struct file_version found;
    uint32_t journal;
    char path[];
};

struct loaded_journal {
    struct journal_reader reader;
    struct seal seal;
};

struct retimed {
    UT_hash_handle hh;
    struct retimed_entry entry;
    struct retimed *same_inode;
    bool visited;
};

struct effect {
    struct loaded_journal *journals;
    size_t count;
    struct node *root;
    struct link_group *groups;
    struct interference *interferences;
    struct cursor cursor;
    struct block *blocks;
    struct retimed *retimed, *renumbered;
    bool retimed_loaded;
};

/* model.c */
struct effect *effect_new(size_t count);
void *effect_allocate(struct effect *effect, size_t size); /* zeroed; freed with the effect */
struct node *node_new(struct effect *effect, const char *name, size_t length);
struct node *node_find(const struct node *directory, const char *name);
struct node *node_child(struct effect *effect, struct node *directory, const char *name,
                        size_t length);
struct node *node_earlier_at(struct effect *effect, const char *path); /* adds no saved file */
void node_sort(struct node *directory);
char *node_later_path(const struct node *node);
char *node_earlier_path(const struct node *node);
struct file_version node_before(const struct node *node);
struct file_version node_after(const struct node *node);
bool node_is_gone(const struct node *node); /* NULL, or known not to be on disk */

/* Looks at the disk for what is not known: the node itself; or its entries, which get nodes. */
void node_observe(struct effect *effect, struct node *node, const char *path);
void node_expand(struct effect *effect, struct node *node, const char *path);

/* From 1, as in a node. */
uint32_t effect_journal_of(const struct effect *effect, const struct stored_record *record);
char *effect_saved_path(const struct effect *effect, const struct stored_record *record);
int effect_open_saved(const struct effect *effect, const struct stored_record *record);

/* replay.c. Takes the model back through each journal, and its seal if it has one. */
void effect_replay(struct effect *effect);
struct link_group *effect_group(const struct effect *effect, uint64_t device, uint64_t inode);

/* seal.c. Seals the one journal of a new effect, whose reader is open. The effect can then only be
 * freed. */
int seal_effect(struct effect *effect, uint64_t flags, struct seal *seal, struct problem *problem);

/* effect.c */
struct change {
    struct net_change net;
    struct node *earlier, *later;
    const char *later_path; /* of `later`, or else where the earlier file would be */
    const char *vacant;     /* where the earlier file returns to, if nothing should be there */
    bool in_directory;      /* the directory of `vacant` should exist */
};
void effect_walk(struct effect *effect, struct selection selection, bool expand,
                 void (*visit)(const struct change *change, void *context), void *context);
bool selection_has(struct selection selection, const char *path);
bool selection_is_beneath(struct selection selection, const char *path);

/* compare.c */
bool same_time(struct journal_time a, struct journal_time b);
bool same_content(int a, int b); /* two descriptors, or -errno */
struct file_version version_of_status(const struct stat *status);
bool version_same(struct file_version a, struct file_version b);
bool is_git_objects(const char *path);
bool is_in_git_objects(const char *path);
