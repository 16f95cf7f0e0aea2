/* Polls the store for new logs, and each open log for whole lines. */
#include "tools/commands/watch/follow.h"

#include "policy/base/file.h"
#include "policy/base/scoped.h"
#include "tools/log/store.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>

#define READ_SIZE (64 << 10)
#define SETTLE_SECONDS 2 /* more than the granularity of any file system's times */

struct log {
    struct log *next;
    struct followed_run run;
    int fd;
    off_t offset, skip_to;
    bool ended;
};

struct follower {
    const struct project *project;
    json_t *known; /* a set of ids */
    struct log *logs;
    bool started;
    time_t listed_at;
    char line[RECORD_LINE_LIMIT + 1];
    struct record_space space;
};

/* A run locks its log, but only just after it has made it. */
static bool is_alive(int fd)
{
    struct stat status;
    if (flock(fd, LOCK_SH | LOCK_NB) < 0)
        return true;
    flock(fd, LOCK_UN);
    return fstat(fd, &status) == 0 && status.st_size == 0 &&
           time(NULL) - status.st_mtime < SETTLE_SECONDS;
}

static void consider(const char *id, int directory, const char *name, void *context)
{
    struct follower *follower = context;
    bool known = json_object_get(follower->known, id);
    scoped_fd int fd =
        known ? -1 : openat(directory, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd >= 0)
        json_object_set_new(follower->known, id, json_true());
    if (fd < 0 || (!follower->started && !is_alive(fd)))
        return;
    struct log **link = &follower->logs, *log = memory_allocate(1, sizeof *log);
    log->run.began_before = !follower->started;
    log->skip_to = follower->started ? 0 : lseek(fd, 0, SEEK_END);
    log->fd = scoped_take(&fd);
    while (*link)
        link = &(*link)->next;
    *link = log;
}

static void find_new_logs(struct follower *follower)
{
    scoped_free char *directory = file_join(follower->project->state_dir, STORE_DIRECTORY);
    struct stat status;
    if (follower->started &&
        (stat(directory, &status) < 0 || status.st_mtime + SETTLE_SECONDS < follower->listed_at))
        return;
    follower->listed_at = time(NULL);
    store_each(follower->project, consider, follower);
}

static void take_line(struct follower *follower, struct log *log, const char *line, size_t length,
                      const struct follow_callbacks *callbacks)
{
    struct record record;
    if (record_decode(line, length, &follower->space, &record) < 0 || record.type == RECORD_OTHER)
        return;
    if (record.type == RECORD_START) {
        free(log->run.start);
        log->run.start = record_copy(&record);
    }
    log->ended = record.type == RECORD_END;
    callbacks->record(callbacks->context, &log->run, &record);
}

/* Returns whether there may be more. */
static bool read_lines(struct follower *follower, struct log *log,
                       const struct follow_callbacks *callbacks)
{
    char *line = follower->line, *newline;
    ssize_t length = pread(log->fd, line, READ_SIZE, log->offset);
    if (length == READ_SIZE && !memchr(line, '\n', READ_SIZE))
        length = pread(log->fd, line, RECORD_LINE_LIMIT, log->offset);
    if (length <= 0)
        return false;
    for (char *end = line + length; (newline = memchr(line, '\n', end - line));
         line = newline + 1) {
        *newline = '\0';
        take_line(follower, log, line, newline - line, callbacks);
        log->offset += newline + 1 - line;
        if (log->offset < log->skip_to) {
            log->offset = log->skip_to;
            return true;
        }
    }
    if (line == follower->line && length == RECORD_LINE_LIMIT)
        log->offset += length;
    return length >= READ_SIZE;
}

static void remove_first(struct log **list)
{
    struct log *log = *list;
    *list = log->next;
    close(log->fd);
    free(log->run.start);
    free(log);
}

bool follower_poll(struct follower *follower, const struct follow_callbacks *callbacks)
{
    bool any = false;
    find_new_logs(follower);
    for (struct log **link = &follower->logs, *log; (log = *link);) {
        bool alive = is_alive(log->fd), more = read_lines(follower, log, callbacks);
        any |= more;
        if (!log->ended)
            callbacks->caught_up(callbacks->context, &log->run, !alive && !more);
        if (alive || more)
            link = &log->next;
        else
            remove_first(link);
    }
    return any;
}

struct follower *follower_new(const struct project *project)
{
    struct follower *follower = memory_allocate(1, sizeof *follower);
    follower->project = project;
    follower->known = json_object();
    find_new_logs(follower);
    follower->started = true;
    return follower;
}

void follower_free(struct follower *follower)
{
    while (follower->logs)
        remove_first(&follower->logs);
    json_decref(follower->known);
    free(follower);
}
