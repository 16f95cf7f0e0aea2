/* Reads the format that gitformat-index(5) describes. The input is hostile. */
#include "tools/formats/git_index.h"

#include "policy/base/scoped.h"

#include <string.h>

enum { STAT_SIZE = 40, FLAG_EXTENDED = 0x4000, FLAG_SKIP_WORKTREE = 0x4000, LENGTH_MASK = 0xfff };

/* Version 4 compresses paths, so a small file could otherwise fill the memory. */
enum { MAX_PATH_BYTES = 256 << 20 };

/* After a read past the end, `failed` is set and numbers read as 0. */
struct reader {
    const char *at;
    size_t left;
    bool failed;
};

static const char *take(struct reader *reader, size_t size)
{
    reader->failed |= size > reader->left;
    if (reader->failed)
        return NULL;
    reader->at += size;
    reader->left -= size;
    return reader->at - size;
}

static uint64_t take_number(struct reader *reader, size_t size)
{
    const char *bytes = take(reader, size);
    uint64_t number = 0;
    for (size_t i = 0; bytes && i < size; i++)
        number = number << 8 | (uint8_t)bytes[i];
    return number;
}

static uint64_t take_varint(struct reader *reader)
{
    uint64_t byte = take_number(reader, 1), number = byte & 0x7f;
    while (byte & 0x80 && number < UINT32_MAX) {
        byte = take_number(reader, 1);
        number = (number + 1) << 7 | (byte & 0x7f);
    }
    return number;
}

static struct reader take_part(struct reader *reader, size_t size)
{
    const char *start = take(reader, size);
    return (struct reader){start, start ? size : 0, !start};
}

static int read_entry(struct reader *reader, unsigned version, size_t hash_size,
                      const char *previous, struct git_entry *entry)
{
    size_t left_before = reader->left;
    uint32_t status[STAT_SIZE / 4];
    for (size_t i = 0; i < COUNT(status); i++)
        status[i] = take_number(reader, 4);
    *entry = (struct git_entry){
        .mtime = status[2], .inode = status[5], .mode = status[6], .size = status[9]};
    const char *id = take(reader, hash_size);
    unsigned flags = take_number(reader, 2);
    entry->skip_worktree = flags & FLAG_EXTENDED && take_number(reader, 2) & FLAG_SKIP_WORKTREE;

    size_t prefix = 0;
    if (version == 4) {
        uint64_t removed = take_varint(reader);
        if (previous && removed > strlen(previous))
            return -EINVAL;
        prefix = previous ? strlen(previous) - removed : 0;
    }
    size_t length = strnlen(reader->at, reader->left);
    const char *suffix = take(reader, length + 1);
    if (version < 4)
        take(reader, (8 - (left_before - reader->left) % 8) % 8);
    /* Git trusts the stated length, and would read other entries than these if it were wrong. */
    size_t total = prefix + length;
    if (reader->failed || (flags & LENGTH_MASK) != (total < LENGTH_MASK ? total : LENGTH_MASK))
        return -EINVAL;
    entry->path = malloc(total + 1);
    if (!entry->path)
        return -ENOMEM;
    memcpy(entry->path, previous ? previous : "", prefix);
    memcpy(entry->path + prefix, suffix, length + 1);
    memcpy(entry->id, id, hash_size);
    return 0;
}

/* Leaves the entries in the file's order, and `link` on the extension that marks a split index. */
static int read_file(struct reader file, size_t hash_size, struct git_index *index,
                     struct reader *link)
{
    const char *signature = take(&file, 4);
    unsigned version = take_number(&file, 4);
    size_t count = take_number(&file, 4), path_bytes = 0;
    if (file.failed || memcmp(signature, "DIRC", 4) != 0 || version < 2 || version > 4 ||
        file.left < hash_size || count > file.left / (STAT_SIZE + hash_size))
        return -EINVAL;
    file.left -= hash_size;
    index->entries = calloc(count + 1, sizeof *index->entries);
    if (!index->entries)
        return -ENOMEM;
    for (const char *previous = NULL; index->count < count;) {
        int error = read_entry(&file, version, hash_size, previous, &index->entries[index->count]);
        if (error)
            return error;
        previous = index->entries[index->count++].path;
        if ((path_bytes += strlen(previous)) > MAX_PATH_BYTES)
            return -EFBIG;
    }
    while (file.left >= 8 && !file.failed) {
        signature = take(&file, 4);
        struct reader extension = take_part(&file, take_number(&file, 4));
        if (memcmp(signature, "link", 4) == 0)
            *link = extension;
    }
    return file.failed ? -EINVAL : 0;
}

/* Sets `mark` in marks[i] for each bit i of an EWAH bitmap. Such a bitmap is a series of headers,
 * each standing for a run of uniform 64-bit words and followed by some literal ones. */
static bool read_bitmap(struct reader *reader, uint8_t *marks, size_t count, uint8_t mark)
{
    take(reader, 4);
    struct reader words = take_part(reader, take_number(reader, 4) * 8);
    take(reader, 4);
    for (uint64_t bit = 0; words.left > 0 && !words.failed;) {
        uint64_t header = take_number(&words, 8), run = (header >> 1 & UINT32_MAX) * 64;
        if (bit > UINT32_MAX || (header & 1 && run > 0 && bit + run > count))
            return false;
        for (uint64_t i = 0; header & 1 && i < run; i++)
            marks[bit + i] |= mark;
        bit += run;
        for (uint64_t literals = header >> 33; literals > 0 && !words.failed; literals--) {
            for (uint64_t word = take_number(&words, 8); word; word &= word - 1) {
                if (bit + __builtin_ctzll(word) >= count)
                    return false;
                marks[bit + __builtin_ctzll(word)] |= mark;
            }
            bit += 64;
        }
    }
    return !reader->failed && !words.failed;
}

/* The first entries of a split index have no path, and replace those that a bitmap marks in the
 * shared one. This gives them their paths, and moves the shared entries that remain to `index`. */
static int merge(struct git_index *index, struct git_index *shared, struct reader *link)
{
    enum { DELETED = 1, REPLACED = 2 };
    scoped_free uint8_t *marks = calloc(shared->count + 1, 1);
    size_t own = index->count, replaced = 0;
    struct git_entry *entries =
        marks ? realloc(index->entries, (own + shared->count + 1) * sizeof *entries) : NULL;
    if (!entries)
        return -ENOMEM;
    index->entries = entries;
    if (link->left > 0 && !(read_bitmap(link, marks, shared->count, DELETED) &&
                            read_bitmap(link, marks, shared->count, REPLACED)))
        return -EINVAL;
    for (size_t i = 0; i < shared->count; i++) {
        if (marks[i] == DELETED)
            continue;
        if (!marks[i]) {
            entries[index->count++] = shared->entries[i];
        } else if (marks[i] == REPLACED && replaced < own && !entries[replaced].path[0]) {
            free(entries[replaced].path);
            entries[replaced++].path = shared->entries[i].path;
        } else {
            return -EINVAL;
        }
        shared->entries[i].path = NULL;
    }
    return 0;
}

static int add_shared(struct git_index *index, struct reader *link, size_t hash_size,
                      gitindex_loader *load, void *context)
{
    char name[sizeof "sharedindex." + 2 * (size_t)GIT_SHA256_SIZE] = "sharedindex.";
    char *const digits = name + strlen(name);
    for (size_t i = 0; i < hash_size; i++)
        snprintf(digits + 2 * i, 3, "%02x", (uint8_t)take_number(link, 1));
    if (link->failed)
        return -EINVAL;
    if (!digits[strspn(digits, "0")])
        return 0;
    __attribute__((cleanup(gitindex_release))) struct git_index shared = {0};
    struct reader file = {0}, ignored;
    return load(name, &file.at, &file.left, context)
               ?: read_file(file, hash_size, &shared, &ignored)
                      ?: merge(index, &shared, link);
}

static int compare_paths(const void *one, const void *other)
{
    return strcmp(((const struct git_entry *)one)->path, ((const struct git_entry *)other)->path);
}

int gitindex_parse(const char *data, size_t size, size_t hash_size, gitindex_loader *load,
                   void *context, struct git_index *index)
{
    struct reader link = {0};
    *index = (struct git_index){0};
    int error = read_file((struct reader){.at = data, .left = size}, hash_size, index, &link);
    if (!error && link.at)
        error = add_shared(index, &link, hash_size, load, context);
    if (!error)
        qsort(index->entries, index->count, sizeof *index->entries, compare_paths);
    return error;
}

void gitindex_release(struct git_index *index)
{
    for (size_t i = 0; i < index->count; i++)
        free(index->entries[i].path);
    free(index->entries);
    *index = (struct git_index){0};
}

const struct git_entry *gitindex_find(const struct git_index *index, const char *path)
{
    size_t low = 0;
    for (size_t high = index->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(index->entries[middle].path, path) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    bool found = low < index->count && strcmp(index->entries[low].path, path) == 0;
    return found ? &index->entries[low] : NULL;
}
