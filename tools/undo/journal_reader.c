/* Maps a journal, and checks all of it before any of it is used. */
#include "tools/undo/journal_reader.h"

#include "policy/base/file.h"
#include "policy/base/scoped.h"
#include "tools/command.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define MAGIC_SIZE (sizeof JOURNAL_MAGIC - 1)
#define MAGIC_NAME_SIZE (sizeof "cordon-journal " - 1)
/* A kill can cut a write short only where a page ends. */
#define SMALLEST_PAGE 4096

int journal_damaged(const char *directory, const char *what, struct problem *problem)
{
    return problem_set(problem, EBADMSG,
                       "the undo journal %s is damaged: %s. Nothing was changed. Delete that "
                       "directory to forget the run",
                       directory, what);
}

struct parsed_record journal_parse(const struct stored_record *record)
{
    struct parsed_record parsed;
    memcpy(&parsed.head, record, sizeof parsed.head);
    parsed.path = (const char *)record + sizeof parsed.head;
    parsed.other = parsed.path + strlen(parsed.path) + 1;
    parsed.attributes = parsed.other + strlen(parsed.other) + 1;
    return parsed;
}

char *journal_saved_path(const struct journal_reader *reader, const struct stored_record *record)
{
    return string_format("%s/%tx", reader->directory, (const char *)record - reader->bytes);
}

bool journal_path_is_valid(const char *path)
{
    if (path[0] != '/' || strlen(path) >= PATH_MAX)
        return false;
    for (size_t length; *path; path += length) {
        length = strcspn(++path, "/");
        if (length <= 2 && strspn(path, ".") == length)
            return false;
    }
    return true;
}

static bool skip_string(const char **at, const char *end)
{
    const char *last = memchr(*at, '\0', (size_t)(end - *at));
    if (last)
        *at = last + 1;
    return last;
}

static bool attributes_are_valid(const char *at, const char *end)
{
    for (uint32_t size; at < end; at += sizeof size + size) {
        if (!skip_string(&at, end) || (size_t)(end - at) < sizeof size)
            return false;
        memcpy(&size, at, sizeof size);
        if (size > (size_t)(end - at) - sizeof size)
            return false;
    }
    return true;
}

static bool time_is_valid(struct journal_time time)
{
    return time.nanoseconds >= 0 && time.nanoseconds < 1000000000;
}

static bool state_is_valid(const struct file_state *state)
{
    mode_t mode = state->mode;
    return (S_ISREG(mode) || S_ISDIR(mode) || S_ISLNK(mode) || S_ISFIFO(mode) || S_ISSOCK(mode) ||
            S_ISCHR(mode) || S_ISBLK(mode)) &&
           time_is_valid(state->accessed) && time_is_valid(state->modified);
}

static bool fields_are_valid(const struct parsed_record *record, bool is_first)
{
    const struct journal_record *head = &record->head;
    if (is_first)
        return head->kind == JOURNAL_LABEL;
    if (!journal_path_is_valid(record->path) || !time_is_valid(head->parent_modified) ||
        head->flags & ~(RECORD_CONTINUES | RECORD_REMOVED | RECORD_HAS_PARENT | RECORD_UNOPENED))
        return false;
    switch (head->kind) {
    case JOURNAL_CREATED:
    case JOURNAL_CREATED_TREE:
    case JOURNAL_LOST:
        return true;
    case JOURNAL_SAVED:
    case JOURNAL_METADATA:
        return state_is_valid(&head->state);
    case JOURNAL_MOVED:
    case JOURNAL_EXCHANGED:
        return state_is_valid(&head->state) && journal_path_is_valid(record->other);
    default:
        return false;
    }
}

/* Returns the record's size, 0 if the file ends within it, or -1 if it is damaged. */
static ssize_t check_record(const struct journal_reader *reader, size_t offset)
{
    const char *start = reader->bytes + offset;
    struct journal_record head;
    if (reader->size - offset < sizeof head)
        return 0;
    memcpy(&head, start, sizeof head);
    if (head.size > reader->size - offset)
        return 0;
    if (head.size < sizeof head || head.checksum != journal_checksum(start, head.size))
        return -1;
    const char *at = start + sizeof head, *end = start + head.size;
    for (int string = 0; string < 2; string++)
        if (!skip_string(&at, end))
            return -1;
    if (end - at != head.attributes_size || !attributes_are_valid(at, end))
        return -1;
    struct parsed_record record = journal_parse((const struct stored_record *)start);
    return fields_are_valid(&record, offset == MAGIC_SIZE) ? (ssize_t)head.size : -1;
}

static int map_journal(struct journal_reader *reader, const char *directory, bool *running,
                       struct problem *problem)
{
    *reader = (struct journal_reader){.directory = string_format("%s", directory)};
    scoped_free char *path = file_join(directory, JOURNAL_FILE);
    scoped_fd int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    *running = fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) < 0 && errno == EWOULDBLOCK;
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return problem_set(problem, errno, "cannot read %s: %s", path, strerror(errno));
    if (status.st_size == 0)
        return 0;
    const char *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (bytes == MAP_FAILED)
        return problem_set(problem, errno, "cannot read %s: %s", path, strerror(errno));
    reader->bytes = bytes;
    reader->size = (size_t)status.st_size;
    if (reader->size < MAGIC_SIZE || memcmp(bytes, JOURNAL_MAGIC, MAGIC_NAME_SIZE) != 0)
        return journal_damaged(directory, "it does not start as a journal does", problem);
    if (memcmp(bytes, JOURNAL_MAGIC, MAGIC_SIZE) != 0)
        return problem_set(problem, EBADMSG,
                           "the undo journal %s is in a format that this version of Cordon does "
                           "not know. Use the version that wrote it",
                           directory);
    return 0;
}

int journal_read_label(const char *directory, char **label, bool *running, struct problem *problem)
{
    struct journal_reader reader;
    int error = map_journal(&reader, directory, running, problem);
    ssize_t size = error || !reader.size ? 0 : check_record(&reader, MAGIC_SIZE);
    if (size < 0)
        error = journal_damaged(directory, "its first record is not valid", problem);
    if (!error)
        *label = string_format(
            "%s", size ? journal_parse((const void *)(reader.bytes + MAGIC_SIZE)).other : "");
    journal_reader_close(&reader);
    return error;
}

static int list_records(struct journal_reader *reader, struct problem *problem)
{
    reader->records =
        memory_allocate(reader->size / sizeof(struct journal_record) + 1, sizeof *reader->records);
    for (size_t offset = MAGIC_SIZE; offset < reader->size;) {
        ssize_t size = check_record(reader, offset);
        if (size == 0 && reader->size % SMALLEST_PAGE == 0)
            break;
        if (size <= 0) {
            scoped_free char *what = string_format("the record at byte %zu is %s", offset,
                                                   size ? "not valid" : "cut short");
            return journal_damaged(reader->directory, what, problem);
        }
        if (offset > MAGIC_SIZE)
            reader->records[reader->count++] = (const void *)(reader->bytes + offset);
        offset += (size_t)size;
    }
    return 0;
}

int journal_reader_open(struct journal_reader *reader, const char *directory,
                        struct problem *problem)
{
    bool running;
    int error = map_journal(reader, directory, &running, problem);
    if (error)
        return error;
    if (running)
        return problem_set(problem, EBUSY,
                           "the undo journal %s is still being written. Wait for its run to end, "
                           "or end it with 'cordon stop'",
                           directory);
    return list_records(reader, problem);
}

int journal_reader_open_running(struct journal_reader *reader, const char *directory,
                                struct problem *problem)
{
    return map_journal(reader, directory, &(bool){false}, problem) ?: list_records(reader, problem);
}

void journal_reader_close(struct journal_reader *reader)
{
    if (reader->bytes)
        munmap((void *)reader->bytes, reader->size);
    free(reader->records);
    free(reader->directory);
    *reader = (struct journal_reader){0};
}
