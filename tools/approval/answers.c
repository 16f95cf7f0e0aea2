/* Remembers "for this session", in a log that the session's runs share. */
#include "tools/approval/answers.h"
#include "policy/base/file.h"
#include "policy/base/scoped.h"
#include "policy/base/text.h"
#include "tools/log/reader.h"
#include "tools/project/area.h"

#include <fcntl.h>
#include <pthread.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static int open_shared(const struct answers *answers, int flags)
{
    scoped_free char *path = NULL;
    const char *directory = answers->project->session_dir;
    if (!directory || asprintf(&path, "%s/answers.jsonl", directory) < 0)
        return -ENOENT;
    return or_errno(open(path, flags | O_NOFOLLOW | O_CLOEXEC, 0600));
}

static bool same_text(const char *left, const char *right)
{
    return strcmp(left ? left : "", right ? right : "") == 0;
}

static bool covers(const struct record *grant, const struct record *record)
{
    if (grant->type != RECORD_DECISION || !record_is_allowed(grant) ||
        !same_text(grant->op, record->op) || !same_text(grant->program, record->program) ||
        !same_text(grant->address, record->address))
        return false;
    if (!grant->directory)
        return same_text(grant->target, record->target);
    return same_text(grant->rule.text, record->rule.text) &&
           path_beneath(record->target, grant->target);
}

static bool any_covers(struct answers *answers, const struct record *record)
{
    for (size_t i = 0; i < answers->count; i++)
        if (covers(answers->records[i], record))
            return true;
    scoped_reader struct reader reader = {0};
    int fd = open_shared(answers, O_RDONLY);
    if (fd < 0 || reader_open_fd(&reader, fd, "answers") < 0)
        return false;
    reader.silent = true;
    for (struct record grant; reader_next(&reader, &grant);)
        if (covers(&grant, record))
            return true;
    return false;
}

char *answers_directory(const struct answers *answers, const struct record *record)
{
    int op = op_parse(record->op);
    if ((op != OP_READ && op != OP_WRITE && op != OP_DELETE) || record->target[0] != '/')
        return NULL;
    size_t length = strrchr(record->target, '/') - record->target;
    if (length == 0 || area_is_shared(&answers->project->dirs, record->target, length))
        return NULL;
    return strndup(record->target, length);
}

static void add(struct answers *answers, const struct record *record)
{
    if (any_covers(answers, record))
        return;
    scoped_free char *directory = answers_directory(answers, record);
    struct record grant = {.type = RECORD_DECISION,
                           .verdict = "allow",
                           .op = record->op,
                           .target = directory ? directory : record->target,
                           .directory = directory != NULL,
                           .program = record->program,
                           .address = record->address,
                           .rule = record->rule};
    scoped_fd int fd = open_shared(answers, O_WRONLY | O_CREAT | O_APPEND);
    scoped_free char *line = record_encode(&grant);
    if (fd >= 0 && line && file_write_fd(fd, line, strlen(line)) == 0)
        return;

    struct record **grown = realloc(answers->records, (answers->count + 1) * sizeof *grown);
    if (!grown)
        return;
    answers->records = grown;
    grown[answers->count] = record_copy(&grant);
    answers->count += grown[answers->count] != NULL;
}

bool answers_cover(struct answers *answers, const struct record *record)
{
    pthread_mutex_lock(&lock);
    bool covered = any_covers(answers, record);
    pthread_mutex_unlock(&lock);
    return covered;
}

void answers_add(struct answers *answers, const struct record *record)
{
    pthread_mutex_lock(&lock);
    add(answers, record);
    pthread_mutex_unlock(&lock);
}
