/* Follows the files that were opened for writing, from one segment of the journal to the next. */
#include "interpose/supervisor/files/open_files.h"

#include "interpose/steps.h"
#include "interpose/supervisor/credentials.h"
#include "interpose/supervisor/events.h"
#include "interpose/supervisor/files/step_table.h"
#include "interpose/supervisor/resolved_path.h"
#include "policy/base/scoped.h"
#include "policy/base/text.h"

#include <fcntl.h>
#include <string.h>
#include <utlist.h>

#define CHECK_EVERY 64 /* files, for those that have been closed */

/* By name, since a descriptor would keep a deleted file in its directory on NFS. */
static struct open_file {
    struct open_file *next;
    int owner;
    bool sealed;
    char path[];
} * files;
static unsigned unchecked;
static bool any_sealed;

static struct open_file *add(const char *directory, const char *rest, int owner)
{
    size_t size = strlen(directory) + strlen(rest) + 1;
    struct open_file *file = calloc(1, sizeof *file + size), *known = files;
    if (!file)
        abort(); /* going on would lose changes without a word */
    snprintf(file->path, size, "%s%s", directory, rest);
    while (known && strcmp(known->path, file->path) != 0)
        known = known->next;
    if (known) {
        free(file);
        file = known;
    } else {
        LL_PREPEND(files, file);
        unchecked++;
    }
    file->owner = owner;
    return file;
}

/* Another owner's file may come from a place that is not journalled. The old names are dropped when
 * they are next checked. */
static void add_renamed(const char *from, const char *to, int owner)
{
    for (const struct open_file *file = files; file; file = file->next) {
        const char *rest = path_beneath(file->path, from);
        if (rest)
            add(to, rest, file->owner)->sealed |= file->sealed || file->owner != owner;
    }
}

void open_files_note_change(const struct journal_change *change, int owner)
{
    if (change->action == ACTION_WRITE || change->action == ACTION_CREATE)
        add(change->file.path, "", owner)->sealed = false;
    if (change->to.path)
        add_renamed(change->file.path, change->to.path, owner);
    if (change->action == ACTION_EXCHANGE)
        add_renamed(change->to.path, change->file.path, owner);
}

void open_files_note_sealed(int owner)
{
    for (struct open_file *file = files; file; file = file->next)
        any_sealed |= file->sealed |= file->owner == owner;
}

/* Returns a descriptor if the path, with no symlink in it, is a file that is open for writing. */
static int open_if_written(const char *path)
{
    scoped_fd int found = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    char actual[PATH_MAX];
    struct stat status;
    if (found < 0 || fstat(found, &status) < 0 || !S_ISREG(status.st_mode) ||
        fd_current_path(found, actual, &(bool){false}) < 0 || strcmp(actual, path) != 0)
        return -1;
    scoped_fd int fd = open(fd_proc_path(found).text, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return fd >= 0 && fcntl(fd, F_SETLEASE, F_RDLCK) < 0 && errno == EAGAIN ? scoped_take(&found)
                                                                            : -1;
}

static void save(struct journal *journal, struct open_file *file, int fd)
{
    __auto_type name = fd_proc_path(fd);
    struct journal_change change = {ACTION_WRITE,
                                    .file = {AT_FDCWD, name.text, true, .path = file->path}};
    int unsaved;
    /* Two steps that held one file by two names would close each other's segments for ever. */
    struct stat status;
    if (!step_table_has(file->owner) || fstat(fd, &status) < 0 || status.st_nlink > 1)
        file->owner = STEP_OPEN_FILES;
    journal_select(journal, file->owner);
    if (journal_prepare(journal, &change, &unsaved) == 0)
        journal_commit(journal, &change);
    file->sealed = false;
    if (unsaved)
        events_unsaved(file->path, unsaved);
}

static void check_all(struct journal *journal)
{
    credentials_suspend();
    any_sealed = false;
    unchecked = 0;
    struct open_file *file, *next;
    LL_FOREACH_SAFE(files, file, next)
    {
        scoped_fd int fd = open_if_written(file->path);
        if (fd < 0) {
            LL_DELETE(files, file);
            free(file);
        } else if (file->sealed) {
            save(journal, file, fd);
        }
    }
}

/* Saving a file may seal another segment. */
void open_files_save(struct journal *journal)
{
    while (any_sealed || unchecked >= CHECK_EVERY)
        check_all(journal);
}
