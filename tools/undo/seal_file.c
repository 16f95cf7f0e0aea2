/* Reads and writes the file that holds a seal. */
#include "tools/undo/seal_file.h"

#include "policy/base/file.h"
#include "policy/base/scoped.h"
#include "tools/command.h"
#include "tools/undo/journal_reader.h"

#include <fcntl.h>
#include <string.h>

static uint64_t head_checksum(const struct seal_head *head)
{
    return journal_checksum((const char *)head + sizeof head->magic,
                            sizeof *head - sizeof head->magic);
}

/* journal_checksum passes over the first eight bytes. */
static uint64_t entries_checksum(const struct seal *seal)
{
    uint64_t start = 0;
    if (seal->size >= sizeof start)
        memcpy(&start, seal->entries, sizeof start);
    return start ^ journal_checksum(seal->entries, seal->size);
}

struct file_version sealed_version(const struct sealed_file *file)
{
    return (struct file_version){file->mode, file->size, file->modified, file->link_text};
}

void seal_put(FILE *entries, const char *path, const struct sealed_file *file)
{
    fwrite(file, sizeof *file + strlen(file->link_text) + 1, 1, entries);
    fwrite(path, strlen(path) + 1, 1, entries);
}

/* The path of the entry at `*offset`, which is moved on. NULL at the end, or if it is damaged. */
static const char *next_entry(const struct seal *seal, size_t *offset)
{
    size_t text = *offset + sizeof(struct sealed_file);
    if (text >= seal->size)
        return NULL;
    size_t path = text + strnlen(seal->entries + text, seal->size - text) + 1;
    if (path >= seal->size || !memchr(seal->entries + path, '\0', seal->size - path) ||
        !journal_path_is_valid(seal->entries + path))
        return NULL;
    *offset = path + strlen(seal->entries + path) + 1;
    return seal->entries + path;
}

void seal_each(const struct seal *seal,
               void (*visit)(const char *path, const struct sealed_file *file, void *context),
               void *context)
{
    size_t next = 0, start = 0;
    for (const char *path; (path = next_entry(seal, &next)); start = next)
        visit(path, (const struct sealed_file *)(seal->entries + start), context);
}

/* Returns the file, read as far as its entries, or -errno. */
static int open_seal(const char *directory, struct seal_head *head, struct problem *problem)
{
    scoped_free char *path = file_join(directory, SEAL_FILE);
    scoped_fd int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    static const char magic[sizeof head->magic] = SEAL_MAGIC;
    ssize_t size = fd < 0 ? -1 : read(fd, head, sizeof *head);
    if (size < 0)
        return problem_set(problem, errno, "cannot read %s: %s", path, strerror(errno));
    if (size != sizeof *head || memcmp(head->magic, magic, sizeof magic) != 0 ||
        head->checksum != head_checksum(head))
        return journal_damaged(directory, "its seal is not valid, or is of a later version",
                               problem);
    return scoped_take(&fd);
}

int seal_read_head(const char *directory, struct seal_head *head, struct problem *problem)
{
    scoped_fd int fd = open_seal(directory, head, problem);
    return fd < 0 ? fd : 0;
}

int seal_read(const char *directory, struct seal *seal, struct problem *problem)
{
    scoped_fd int fd = open_seal(directory, &seal->head, problem);
    if (fd < 0)
        return fd;
    int error = file_read_fd(fd, SIZE_MAX, &seal->entries, &seal->size);
    if (error)
        return problem_set(problem, -error, "cannot read the seal in %s: %s", directory,
                           strerror(-error));
    size_t offset = 0;
    while (next_entry(seal, &offset))
        continue;
    if (offset != seal->size || seal->head.entries_checksum != entries_checksum(seal))
        return journal_damaged(directory, "its seal is not valid", problem);
    return 0;
}

/* Not synced, any more than the journal is: that would cost each run a disk flush. */
int seal_store(const char *directory, struct seal *seal, struct problem *problem)
{
    memcpy(seal->head.magic, SEAL_MAGIC, sizeof SEAL_MAGIC);
    seal->head.entries_checksum = entries_checksum(seal);
    seal->head.checksum = head_checksum(&seal->head);
    scoped_free char *path = file_join(directory, SEAL_FILE);
    scoped_free char *draft = string_format("%s.XXXXXX", path);
    scoped_fd int fd = (int)or_errno(mkostemp(draft, O_CLOEXEC));
    int error = fd < 0 ? fd
                       : file_write_fd(fd, &seal->head, sizeof seal->head)
                             ?: file_write_fd(fd, seal->entries, seal->size)
                             ?: (int)or_errno(rename(draft, path));
    if (error && fd >= 0)
        unlink(draft);
    return error ? problem_set(problem, -error, "cannot write %s: %s", path, strerror(-error)) : 0;
}
