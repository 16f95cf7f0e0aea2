/* Keeps and compares digests of git's index. gitformat-index(5) describes the file. */
#include "tools/undo/git_index.h"

#include "policy/base/file.h"
#include "policy/base/hash.h"
#include "policy/base/memory.h"
#include "policy/base/scoped.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#define DIGEST_FILE "git-index"
#define DIGEST_FORMAT "cordon-git-index 1 %016" PRIx64 "\n"
#define INDEX_LIMIT (64 << 20)

enum { HEADER_SIZE = 12, MODE_OFFSET = 24, ID_OFFSET = 40, SHA1_SIZE = 20, SHA256_SIZE = 32 };
enum { FLAG_EXTENDED = 0x4000, NAME_LENGTH_MASK = 0xfff };

static uint32_t big_endian(const char *bytes, size_t size)
{
    uint32_t number = 0;
    for (size_t i = 0; i < size; i++)
        number = number << 8 | (unsigned char)bytes[i];
    return number;
}

/* Of each entry's mode, object, flags and name. 0 for all but a whole index of version 2 or 3. */
static uint64_t digest_entries(const char *index, size_t size, size_t id_size)
{
    if (size < HEADER_SIZE || memcmp(index, "DIRC\0\0\0", 7) != 0 || index[7] < 2 || index[7] > 3)
        return 0;
    uint64_t hash = HASH_START;
    size_t at = HEADER_SIZE;
    for (uint32_t left = big_endian(index + 8, 4); left > 0; left--) {
        size_t name = ID_OFFSET + id_size + 2;
        if (at + name + 2 > size)
            return 0;
        uint32_t flags = big_endian(index + at + name - 2, 2);
        name += flags & FLAG_EXTENDED ? 2 : 0;
        size_t length = strnlen(index + at + name, size - at - name);
        if (length != (flags & NAME_LENGTH_MASK))
            return 0;
        hash = hash_add(hash, index + at + MODE_OFFSET, 4);
        hash = hash_add(hash, index + at + ID_OFFSET, name + length - ID_OFFSET);
        at += (name + length + 8) / 8 * 8;
    }
    /* In a split index, that extension holds changes too. */
    return at + 4 > size || memcmp(index + at, "link", 4) == 0 ? 0 : hash;
}

/* The caller frees it. NULL if the index cannot be read. */
static char *digest(const char *path)
{
    scoped_free char *index = NULL;
    size_t size;
    if (file_read_no_link(path, INDEX_LIMIT, &index, &size) < 0)
        return NULL;
    uint64_t hash =
        digest_entries(index, size, SHA1_SIZE) ?: digest_entries(index, size, SHA256_SIZE);
    return hash ? string_format(DIGEST_FORMAT, hash) : NULL;
}

void git_index_note(const char *journal, const char *workspace, time_t since)
{
    scoped_free char *path = file_join(workspace, GIT_INDEX);
    struct stat status;
    /* File times lag behind the clock. */
    if (lstat(path, &status) < 0 || status.st_ctime < since - 1)
        return;
    /* Half a digest matches nothing, so it need not be written atomically. */
    scoped_free char *text = digest(path), *note = file_join(journal, DIGEST_FILE);
    scoped_fd int fd = open(note, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd >= 0 && text)
        file_write_fd(fd, text, strlen(text));
}

int git_index_is_same(const char *journal, const char *workspace)
{
    scoped_free char *path = file_join(workspace, GIT_INDEX), *noted = NULL;
    scoped_free char *note = file_join(journal, DIGEST_FILE);
    size_t size;
    int error = file_read(note, BUFSIZ, &noted, &size);
    scoped_free char *present = error ? NULL : digest(path);
    return error ? error : present && strcmp(present, noted) == 0;
}
