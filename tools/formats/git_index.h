/* Parses git's index: versions 2 to 4, split or sparse, with either hash. Makes no system call. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { GIT_SHA1_SIZE = 20, GIT_SHA256_SIZE = 32 };
enum { GIT_MODE_SPARSE_DIRECTORY = 0040000, GIT_MODE_GITLINK = 0160000 };

struct git_entry {
    char *path; /* that of a sparse directory ends in a slash */
    uint8_t id[GIT_SHA256_SIZE];
    uint32_t mode;
    uint32_t mtime, inode, size; /* of the file when git last read or wrote it, or zeros */
    bool skip_worktree;
};

/* Owns its entries, which are sorted by path. A path in conflict has several. */
struct git_index {
    struct git_entry *entries;
    size_t count;
};

/* Gives the content of the file beside the index that holds the rest of a split one. The content
 * must last until gitindex_parse returns. Returns 0 or -errno. */
typedef int gitindex_loader(const char *name, const char **data, size_t *size, void *context);

/* Returns 0, -EINVAL if it is malformed, -EFBIG, -ENOMEM, or the loader's error. Release the index
 * in either case. The checksum is not verified: nor does git verify it in daily work. */
int gitindex_parse(const char *data, size_t size, size_t hash_size, gitindex_loader *load,
                   void *context, struct git_index *index);
void gitindex_release(struct git_index *index);

/* The first entry with that path, or NULL. */
const struct git_entry *gitindex_find(const struct git_index *index, const char *path);
