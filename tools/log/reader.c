/* Finds a log and splits it into lines of bounded length. */
#include "tools/log/reader.h"

#include "interpose/sandbox.h"
#include "policy/base/scoped.h"
#include "tools/log/store.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#define WARNINGS 5
#define READ_SIZE (128 << 10)
#define LONG_LINE_LIMIT (64 << 20) /* a line this long means that the file is no log */

struct reader_buffer {
    char bytes[RECORD_LINE_LIMIT + READ_SIZE + 1];
    struct record_space space;
};

int reader_open_fd(struct reader *reader, int fd, const char *name)
{
    *reader = (struct reader){.fd = fd, .name = name, .buffer = malloc(sizeof *reader->buffer)};
    if (reader->buffer)
        return 0;
    close(fd);
    return -ENOMEM;
}

static int ask_store(const struct project *project, const char *question)
{
    return sandbox_is_inside() ? sandbox_query(question) : store_answer(project, question, false);
}

/* What cannot be read twice is copied first. */
static int open_file(const char *path)
{
    struct stat status;
    scoped_fd int fd = or_errno(open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC));
    if (fd < 0 || fstat(fd, &status) < 0)
        return -errno;
    if (S_ISDIR(status.st_mode))
        return -EISDIR;
    return S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode) ? store_copy(fd) : scoped_take(&fd);
}

static int open_run(const struct project *project, const char *run)
{
    if (!run || strcmp(run, "last") == 0)
        return ask_store(project, run ? STORE_LAST : STORE_LAST_DENIED);
    char question[32];
    int fd = -ENOENT;
    if (strlen(run) <= 16 && run[strspn(run, "0123456789abcdef")] == '\0') {
        snprintf(question, sizeof question, "run %s", run);
        fd = ask_store(project, question);
    }
    return fd == -ENOENT ? open_file(run) : fd;
}

int reader_open(struct reader *reader, const struct project *project, const char *run,
                struct problem *problem)
{
    const char *name = run ? run : "the latest run", *workspace = project->dirs.workspace;
    int fd = open_run(project, run);
    if (fd == -ENOENT && !run)
        return problem_set(problem, ENOENT, "no recorded run in %s had a denial", workspace);
    if (fd == -ENOENT && strcmp(run, "last") == 0)
        return problem_set(problem, ENOENT,
                           "no run is recorded for %s; `cordon run` and `cordon audit` record one",
                           workspace);
    if (fd == -ENOENT)
        return problem_set(problem, ENOENT,
                           "%s: no such run or log file; `cordon log` lists the runs", run);
    int error = fd < 0 ? fd : reader_open_fd(reader, fd, name);
    return error < 0 ? problem_set(problem, -error, "cannot read %s: %s", name, strerror(-error))
                     : 0;
}

int reader_open_list(struct reader *reader, const struct project *project, struct problem *problem)
{
    int fd = ask_store(project, STORE_LIST);
    int error = fd < 0 ? fd : reader_open_fd(reader, fd, "the list of runs");
    if (error < 0)
        return problem_set(problem, -error, "cannot list the runs in %s: %s", project->state_dir,
                           strerror(-error));
    reader->silent = true;
    return 0;
}

static ssize_t read_more(struct reader *reader)
{
    char *bytes = reader->buffer->bytes;
    reader->end -= reader->start;
    memmove(bytes, bytes + reader->start, reader->end);
    reader->start = 0;
    ssize_t length;
    do {
        length = read(reader->fd, bytes + reader->end, READ_SIZE);
    } while (length < 0 && errno == EINTR);
    if (length < 0 && !reader->silent)
        command_say("%s:%lld: %s; the rest is lost", reader->name, reader->line + 1,
                    strerror(errno));
    reader->end += length > 0 ? length : 0;
    return length;
}

/* Returns a terminated line, or NULL at the end. One that is too long keeps only its length. */
static const char *next_line(struct reader *reader, size_t *length)
{
    char *bytes = reader->buffer->bytes, *newline;
    size_t skipped = 0;
    while (!(newline = memchr(bytes + reader->start, '\n', reader->end - reader->start))) {
        if (reader->end - reader->start > RECORD_LINE_LIMIT) {
            skipped += reader->end - reader->start;
            reader->start = reader->end;
        }
        if (skipped > LONG_LINE_LIMIT)
            return NULL;
        if (read_more(reader) > 0)
            continue;
        if (reader->end == 0 && skipped == 0)
            return NULL;
        bytes[reader->end++] = '\n';
    }
    const char *line = bytes + reader->start;
    *newline = '\0';
    *length = skipped + (newline - line);
    reader->start = newline + 1 - bytes;
    reader->line++;
    return line;
}

static void note_damage(struct reader *reader, int error)
{
    if (reader->damaged++ >= WARNINGS || reader->silent)
        return;
    command_say("%s:%lld: %s%s", reader->name, reader->line,
                error == -ENOTSUP ? "skipped a line written by a later Cordon"
                                  : "skipped a damaged line",
                reader->damaged == WARNINGS ? "; any more go unmentioned" : "");
}

static void note_facts(struct run_facts *facts, const struct record *record)
{
    if (record->type == RECORD_START) {
        facts->starts++;
        facts->untraced += !record->trace;
        free(facts->start);
        free(facts->end);
        facts->start = record_copy(record);
        facts->end = NULL;
    } else if (record->type == RECORD_END) {
        facts->ends++;
        facts->dropped += record->dropped < INT32_MAX ? record->dropped : INT32_MAX;
        facts->partial |= record->partial;
        free(facts->end);
        facts->end = record_copy(record);
    }
}

static int decode_line(struct reader *reader, const char *line, size_t length,
                       struct record *record)
{
    static const char mark[] = "\xef\xbb\xbf", opening[] = "{\"v\":";
    if (length > RECORD_LINE_LIMIT) {
        note_damage(reader, -EINVAL);
        return -EINVAL;
    }
    const char *end = line + length;
    line += reader->line == 1 && strncmp(line, mark, strlen(mark)) == 0 ? strlen(mark) : 0;
    if (line + strspn(line, " \t\r") == end)
        return -ENODATA;
    int error = record_decode(line, end - line, &reader->buffer->space, record);
    if (error == 0)
        return 0;
    note_damage(reader, error);

    /* A line that a full disk cut short has the next run's first line joined to it. */
    const char *last = NULL;
    for (const char *next = line; (next = strstr(next + 1, opening));)
        last = next;
    return last ? record_decode(last, end - last, &reader->buffer->space, record) : error;
}

bool reader_next(struct reader *reader, struct record *record)
{
    size_t length;
    for (const char *line; (line = next_line(reader, &length));) {
        if (decode_line(reader, line, length, record) < 0)
            continue;
        reader->records++;
        note_facts(&reader->facts, record);
        if (record->type != RECORD_OTHER)
            return true;
    }
    return false;
}

static void forget_facts(struct reader *reader)
{
    free(reader->facts.start);
    free(reader->facts.end);
    reader->facts = (struct run_facts){0};
}

void reader_rewind(struct reader *reader)
{
    forget_facts(reader);
    lseek(reader->fd, 0, SEEK_SET);
    *reader = (struct reader){
        .fd = reader->fd, .name = reader->name, .buffer = reader->buffer, .silent = true};
}

int reader_check(const struct reader *reader, struct problem *problem)
{
    const struct run_facts *facts = &reader->facts;
    if (reader->records == 0)
        return problem_set(problem, EINVAL,
                           "%s: holds no record that can be read; a log is what --log FILE writes",
                           reader->name);
    if (facts->dropped > 0)
        command_say("%s: %lld calls did not fit in the stored log; --log FILE has no limit",
                    reader->name, facts->dropped);
    if (facts->partial)
        command_say("%s: was only partly seen, as some programs ran without the hooks",
                    reader->name);
    return 0;
}

void reader_close(struct reader *reader)
{
    if (!reader->buffer)
        return;
    forget_facts(reader);
    close(reader->fd);
    free(reader->buffer);
    reader->buffer = NULL;
}
