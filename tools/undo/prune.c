/* Keeps the journals of all workspaces within their limit. */
#include "tools/undo/prune.h"

#include "interpose/journal/format.h"
#include "policy/base/file.h"
#include "policy/base/scoped.h"
#include "tools/undo/history.h"
#include "tools/undo/patch.h"
#include "tools/undo/store.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>

#define JOURNALS_KEPT 1000     /* each command of undo reads all of a workspace's labels */
#define STEPS_KEPT 4000        /* apart from those; more than one run can make */
#define LEAST_WEIGHT (1 << 16) /* bytes; among journals smaller than this, age decides */
#define ABANDONED_AFTER 3600   /* seconds */

struct candidate {
    const struct history_entry *entry;
    double weight;
};

static char *next_directory(DIR *listing, const char *parent)
{
    for (const struct dirent *file; listing && (file = readdir(listing));)
        if (file->d_name[0] != '.')
            return file_join(parent, file->d_name);
    return NULL;
}

/* Removes what a killed process left: a patch's files, or a journal that lacks its first record. */
static void remove_abandoned(const char *directory)
{
    bool is_patch = strncmp(strrchr(directory, '/') + 1, PATCH_DIRECTORY_PREFIX,
                            strlen(PATCH_DIRECTORY_PREFIX)) == 0;
    scoped_fd int lock = history_lock(directory, LOCK_EX | LOCK_NB);
    scoped_dir DIR *listing = lock < 0 ? NULL : opendir(directory);
    for (char *child; (child = next_directory(listing, directory)); free(child)) {
        scoped_free char *journal = file_join(child, JOURNAL_FILE);
        struct stat status;
        if (access(journal, F_OK) == 0 && !is_patch)
            continue;
        if (lstat(child, &status) == 0 && time(NULL) - status.st_mtime > ABANDONED_AFTER)
            file_remove_tree(is_patch ? directory : child);
    }
}

static void load_all(const struct project *project, struct history *history, bool tidy)
{
    scoped_free char *root = undo_store_root(project);
    scoped_dir DIR *listing = opendir(root);
    for (char *directory; (directory = next_directory(listing, root)); free(directory)) {
        if (tidy)
            remove_abandoned(directory);
        history_add_directory(history, directory);
    }
}

/* A journal that is being written has no seal to say this. */
static uint64_t measure_directory(const char *directory)
{
    scoped_dir DIR *listing = opendir(directory);
    uint64_t bytes = 0;
    struct stat status;
    for (const struct dirent *file; listing && (file = readdir(listing));)
        if (fstatat(dirfd(listing), file->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0)
            bytes += (uint64_t)status.st_blocks * 512;
    return bytes;
}

static uint64_t total_bytes(const struct history *history)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < history->count; i++)
        bytes += history->entries[i].running ? measure_directory(history->entries[i].directory)
                                             : history->entries[i].summary.bytes;
    return bytes;
}

uint64_t prune_measure(const struct project *project)
{
    scoped_history struct history history = {0};
    load_all(project, &history, false);
    return total_bytes(&history);
}

/* The records go first, so that half a journal is never taken for a whole one. */
static bool remove_journal(const struct history_entry *entry)
{
    scoped_free char *parent = file_parent(entry->directory);
    scoped_free char *journal = file_join(entry->directory, JOURNAL_FILE);
    scoped_fd int lock = entry->running ? -1 : history_lock(parent, LOCK_EX | LOCK_NB);
    return lock >= 0 && unlink(journal) == 0 && file_remove_tree(entry->directory) == 0;
}

static int heaviest_first(const void *left, const void *right)
{
    const struct candidate *one = left, *other = right;
    return (one->weight < other->weight) - (one->weight > other->weight);
}

/* The steps of a whole agent are protected together, or forged ones would push out the earlier. */
static const char *whole_run(const struct history_entry *entry)
{
    return entry->label.parent ? entry->label.parent : entry->label.run;
}

void prune_to_limit(const struct project *project, bool during_run)
{
    scoped_history struct history history = {0};
    load_all(project, &history, true);
    scoped_free struct candidate *candidates = memory_allocate(history.count, sizeof *candidates);
    size_t count = 0, runs = 0, steps = 0;
    const char *latest = NULL;
    for (size_t i = history.count; i-- > 0;) {
        const struct history_entry *entry = &history.entries[i];
        ++*(entry->label.parent ? &steps : &runs);
        if (!latest && entry->label.kind == LABEL_RUN && (during_run || !entry->running))
            latest = whole_run(entry);
        /* The undos that follow the latest run stay with it. */
        if (latest && strcmp(latest, whole_run(entry)) != 0)
            candidates[count++] = (struct candidate){
                entry, (double)(entry->summary.bytes + LEAST_WEIGHT) * (double)(history.count - i)};
    }
    qsort(candidates, count, sizeof *candidates, heaviest_first);
    uint64_t bytes = total_bytes(&history), limit = undo_store_limit(project);
    for (size_t i = 0; i < count; i++) {
        const struct history_entry *entry = candidates[i].entry;
        bool too_many = entry->label.parent ? steps > STEPS_KEPT : runs > JOURNALS_KEPT;
        if ((bytes > limit || too_many) && remove_journal(entry)) {
            bytes -= entry->summary.bytes;
            --*(entry->label.parent ? &steps : &runs);
        }
    }
}

uint64_t prune_all(const struct project *project, const char *workspace)
{
    struct problem ignored;
    scoped_history struct history history = {0};
    if (workspace)
        history_load(project, workspace, &history, &ignored);
    else
        load_all(project, &history, true);
    uint64_t freed = 0;
    for (size_t i = 0; i < history.count; i++)
        freed += remove_journal(&history.entries[i]) ? history.entries[i].summary.bytes : 0;
    return freed;
}
