/* Remembers "for this session", in a log that the session's runs share. */
#include "policy/base/file.h"
#include "policy/base/scoped.h"
#include "policy/base/text.h"
#include "tools/log/reader.h"
#include "tools/project/area.h"
#include "tools/report/ask/question.h"

#include <fcntl.h>
#include <string.h>

static int open_shared(const struct grants *grants, int flags)
{
    scoped_free char *path = NULL;
    const char *directory = grants->project->session_dir;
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

bool grants_cover(struct grants *grants, const struct record *record)
{
    for (size_t i = 0; i < grants->count; i++)
        if (covers(grants->records[i], record))
            return true;
    scoped_reader struct reader reader = {0};
    int fd = open_shared(grants, O_RDONLY);
    if (fd < 0 || reader_open_fd(&reader, fd, "answers") < 0)
        return false;
    reader.silent = true;
    for (struct record grant; reader_next(&reader, &grant);)
        if (covers(&grant, record))
            return true;
    return false;
}

char *grants_directory(const struct grants *grants, const struct record *record)
{
    int op = op_parse(record->op);
    if ((op != OP_READ && op != OP_WRITE && op != OP_DELETE) || record->target[0] != '/')
        return NULL;
    size_t length = strrchr(record->target, '/') - record->target;
    if (length == 0 || area_is_shared(&grants->project->dirs, record->target, length))
        return NULL;
    return strndup(record->target, length);
}

void grants_add(struct grants *grants, const struct record *record)
{
    if (grants_cover(grants, record))
        return;
    scoped_free char *directory = grants_directory(grants, record);
    struct record grant = {.type = RECORD_DECISION,
                           .verdict = "allow",
                           .op = record->op,
                           .target = directory ? directory : record->target,
                           .directory = directory != NULL,
                           .program = record->program,
                           .address = record->address,
                           .rule = record->rule};
    scoped_fd int fd = open_shared(grants, O_WRONLY | O_CREAT | O_APPEND);
    scoped_free char *line = record_encode(&grant);
    if (fd >= 0 && line && file_write_fd(fd, line, strlen(line)) == 0)
        return;

    struct record **grown = realloc(grants->records, (grants->count + 1) * sizeof *grown);
    if (!grown)
        return;
    grants->records = grown;
    grown[grants->count] = record_copy(&grant);
    grants->count += grown[grants->count] != NULL;
}
