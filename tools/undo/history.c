/* Lists a workspace's journals. One that is wholly reverted has an empty file that says so. */
#include "tools/undo/history.h"

#include "policy/base/file.h"
#include "policy/base/scoped.h"
#include "tools/undo/journal_reader.h"
#include "tools/undo/store.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#define REVERTED_FILE "reverted"

static void release_entry(struct history_entry *entry)
{
    free(entry->directory);
    label_release(&entry->label);
}

/* A damaged journal stays in the list, or `cordon undo` would pass it for an older one. */
static bool read_entry(const char *parent, const char *name, struct history_entry *entry)
{
    char run[9];
    struct stat status;
    struct problem ignored;
    *entry = (struct history_entry){.directory = file_join(parent, name)};
    entry->name = strrchr(entry->directory, '/') + 1;
    scoped_free char *journal = file_join(entry->directory, JOURNAL_FILE), *text = NULL;
    scoped_free char *mark = file_join(entry->directory, REVERTED_FILE);
    if (sscanf(name, "%*[0-9]-%8[0-9a-f]", run) != 1 || lstat(journal, &status) < 0)
        return false;
    entry->written = status.st_mtim.tv_sec * UINT64_C(1000000000) + status.st_mtim.tv_nsec;
    entry->reverted = access(mark, F_OK) == 0;
    int error = journal_read_label(entry->directory, &text, &entry->running, &ignored);
    if (!error && !text[0])
        return false;
    if (error || label_decode(text, &entry->label) < 0) {
        label_release(&entry->label);
        entry->label = (struct label){.run = string_format("%s", run), .time = status.st_mtime};
        entry->damaged = true;
    } else if (!entry->running && seal_summarize(entry->directory, &entry->summary, &ignored) < 0) {
        entry->summary = (struct seal_summary){0};
        entry->damaged = true;
    }
    return true;
}

static int oldest_first(const void *left, const void *right)
{
    const struct history_entry *one = left, *other = right;
    return one->written == other->written  ? strcmp(one->name, other->name)
           : one->written < other->written ? -1
                                           : 1;
}

int history_add_directory(struct history *history, const char *directory)
{
    scoped_dir DIR *dir = opendir(directory);
    if (!dir)
        return errno == ENOENT || errno == ENOTDIR ? 0 : -errno;
    for (const struct dirent *file; (file = readdir(dir));) {
        struct history_entry *grown =
            realloc(history->entries, (history->count + 1) * sizeof *grown);
        if (!grown)
            return -ENOMEM;
        history->entries = grown;
        if (read_entry(directory, file->d_name, &grown[history->count]))
            history->count++;
        else
            release_entry(&grown[history->count]);
    }
    if (history->count > 0)
        qsort(history->entries, history->count, sizeof *history->entries, oldest_first);
    return 0;
}

int history_load(const struct project *project, const char *workspace, struct history *history,
                 struct problem *problem)
{
    scoped_free char *directory = undo_store_directory(project, workspace);
    int error = history_add_directory(history, directory);
    if (error)
        return problem_set(problem, -error, "cannot list the journals in %s: %s", directory,
                           strerror(-error));
    /* Another workspace's path may have the same hash. */
    size_t kept = 0;
    for (size_t i = 0; i < history->count; i++) {
        struct history_entry *entry = &history->entries[i];
        if (entry->label.workspace && strcmp(entry->label.workspace, workspace) != 0)
            release_entry(entry);
        else
            history->entries[kept++] = *entry;
    }
    history->count = kept;
    return 0;
}

void history_release(struct history *history)
{
    for (size_t i = 0; i < history->count; i++)
        release_entry(&history->entries[i]);
    free(history->entries);
    *history = (struct history){0};
}

int history_lock(const char *directory, int operation)
{
    scoped_fd int fd = open(directory, O_DIRECTORY | O_CLOEXEC);
    return fd < 0 || flock(fd, operation) < 0 ? -errno : scoped_take(&fd);
}

int history_set_reverted(struct history_entry *entry, bool reverted)
{
    scoped_free char *mark = file_join(entry->directory, REVERTED_FILE);
    entry->reverted = reverted;
    if (!reverted)
        return unlink(mark) < 0 && errno != ENOENT ? -errno : 0;
    scoped_fd int fd = open(mark, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    return fd < 0 ? -errno : 0;
}

bool history_reverts(const struct history_entry *entry, const struct history_entry *other)
{
    for (const char *const *name = entry->label.reverts; name && *name; name++)
        if (strcmp(*name, other->name) == 0)
            return true;
    return false;
}

bool history_is_pending(const struct history_entry *entry)
{
    const struct seal_summary *sum = &entry->summary;
    return entry->label.kind == LABEL_RUN && !entry->running && !entry->reverted &&
           (sum->created || sum->modified || sum->deleted || sum->directories || sum->incomplete ||
            entry->damaged);
}

const char *history_state(const struct history *history, const struct history_entry *entry)
{
    if (entry->running || entry->damaged || entry->reverted)
        return entry->running ? "running" : entry->damaged ? "damaged" : "undone";
    for (const struct history_entry *later = entry; ++later < history->entries + history->count;)
        if (!later->reverted && history_reverts(later, entry))
            return "partly undone";
    return entry->summary.incomplete ? "incomplete" : NULL;
}
