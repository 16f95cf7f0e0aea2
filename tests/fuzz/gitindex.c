/* Fuzzes the parser of git's index. The input is an index, and from the next "DIRC" the shared
 * index that it may refer to. Every entry that was read must be found again. */
#include "tools/formats/git_index.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct shared {
    const char *data;
    size_t size;
};

static int load(const char *name, const char **data, size_t *size, void *context)
{
    const struct shared *shared = context;
    if (strchr(name, '/'))
        abort();
    *data = shared->data;
    *size = shared->size;
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *text = (const char *)data;
    const char *second = size > 0 ? memmem(text + 1, size - 1, "DIRC", 4) : NULL;
    size_t first_size = second ? (size_t)(second - text) : size;
    struct shared shared = {text + first_size, size - first_size};
    for (int sha256 = 0; sha256 <= 1; sha256++) {
        struct git_index index;
        int error = gitindex_parse(text, first_size, sha256 ? GIT_SHA256_SIZE : GIT_SHA1_SIZE, load,
                                   &shared, &index);
        for (size_t i = 0; !error && i < index.count; i++)
            if (!gitindex_find(&index, index.entries[i].path))
                abort();
        gitindex_release(&index);
    }
    return 0;
}
