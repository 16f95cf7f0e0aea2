/* The single steps of a revert. Each is journalled, follows no link, and returns 0 or -errno. */
#pragma once

#include "tools/undo/model.h"
#include "tools/undo/revert.h"

struct apply {
    struct effect *effect;
    const struct revert_request *request;
    struct journal *journal;
    FILE *retimed;
    unsigned temporaries;
    uint64_t done, total;
    bool cannot_clone;
    bool unsaved; /* its own journal lacks something */
};

/* All that a file is made from. */
struct image {
    struct file_state state;
    const char *attributes;
    size_t attributes_size;
    bool unopened; /* the attributes and inode flags are not known, so they are left alone */
    const char *link_text;
    int content;  /* a descriptor, or negative */
    char *buffer; /* may hold the attributes or the text */
};
#define scoped_image __attribute__((cleanup(image_close)))
#define NO_IMAGE ((struct image){.content = -1})

/* `saved` may be NULL, for the metadata alone. */
int image_from_records(struct apply *apply, const struct stored_record *saved,
                       const struct stored_record *metadata, struct image *image);
int image_from_disk(struct apply *apply, const char *path, struct image *image);
void image_set_metadata(struct image *image, const struct stored_record *metadata);
void image_close(struct image *image);

void apply_start(struct apply *apply);
void apply_advance(struct apply *apply); /* reports progress */

/* A name beside `path`, or with `inside` in it, to be freed. */
char *apply_temporary(const char *path, bool inside, unsigned number);

/* Whether a file may come to `path` from the name `stage`. A sandboxed process that is still
 * running can swap in whatever the policy allows there (TOCTOU), so `path` must allow the same. */
bool apply_may_stage(const struct apply *apply, const char *stage, const char *path);

/* A whole tree. What is absent is no error. */
int apply_remove(struct apply *apply, const char *path);
int apply_rename(struct apply *apply, const char *from, const char *to);

/* These three replace whatever is there, and make missing parents. A directory that is there is
 * kept. With `was_file`, or over a regular file that differs, a file gets the present time. */
int apply_directory(struct apply *apply, const char *path, mode_t mode);
int apply_file(struct apply *apply, const char *path, const struct image *image, bool was_file);
int apply_link(struct apply *apply, const char *existing, const char *path);
int apply_parents(struct apply *apply, const char *path);

/* Makes a missing directory in which nothing is then recorded, so nothing may be moved into it. */
int apply_new_tree(struct apply *apply, const char *path);

/* Writes into the file that is there. */
int apply_rewrite(struct apply *apply, const char *path, const struct image *image);
int apply_metadata(struct apply *apply, const char *path, const struct image *image);
int apply_time(struct apply *apply, const char *path, struct journal_time modified);

/* Gives a regular file the present time, unless the request is for old times. */
int apply_present_time(struct apply *apply, const char *path);
