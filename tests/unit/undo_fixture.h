/* A scratch workspace whose changes go through the journal's writer, as the supervisor's do. */
#pragma once

#include "policy/base/file.h"
#include "policy/base/scoped.h"
#include "tools/command.h"
#include "tools/undo/revert.h"

#include <fcntl.h>
#include <limits.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <cmocka.h>

#define LONG_AGO 1000000
#define MOST_JOURNALS 64

static char scratch[PATH_MAX], workspace[PATH_MAX + 8];
static char *journals[MOST_JOURNALS];
static int journal_count;
static struct journal_settings settings;
static struct journal *journal;
static struct problem problem;
static char obstacles[8192];

/* A path in the workspace, good for a few calls. */
static inline const char *at(const char *name)
{
    static char paths[8][2 * PATH_MAX];
    static unsigned next;
    char *path = paths[next++ % COUNT(paths)];
    snprintf(path, sizeof paths[0], "%s/%s", workspace, name);
    return path;
}

static inline void remove_tree(const char *path)
{
    if (unlink(path) == 0 || chmod(path, 0700) < 0)
        return;
    scoped_dir DIR *dir = opendir(path);
    for (const struct dirent *entry; dir && (entry = readdir(dir));) {
        scoped_free char *child = file_join(path, entry->d_name);
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            remove_tree(child);
    }
    rmdir(path);
}

static inline int make_scratch(void **state)
{
    (void)state;
    signal(SIGIO, SIG_IGN);
    umask(022);
    char name[] = "/var/tmp/cordon-test.XXXXXX";
    if (!mkdtemp(name) || !realpath(name, scratch))
        return -1;
    snprintf(workspace, sizeof workspace, "%s/work", scratch);
    return mkdir(workspace, 0755);
}

static inline int remove_scratch(void **state)
{
    (void)state;
    remove_tree(scratch);
    while (journal_count)
        free(journals[--journal_count]);
    return 0;
}

static inline struct journal_settings next_journal(void)
{
    assert_true(journal_count < MOST_JOURNALS);
    journals[journal_count] = string_format("%s/store/%d", scratch, journal_count);
    return (struct journal_settings){journals[journal_count++], "{}", .file_limit = 1 << 20,
                                     .size_limit = 1 << 30};
}

/* Returns the journal's number. */
static inline int begin_run(void)
{
    settings = next_journal();
    journal = journal_new(&settings, NULL);
    return journal_count - 1;
}

static inline struct seal_summary end_run(void)
{
    struct seal_summary summary;
    journal_free(journal);
    int error = seal_write(settings.directory, false, &summary, &problem);
    if (error && error != -ENOENT)
        fail_msg("%s", problem.text);
    return summary;
}

static inline int open_parent(const char *path, struct file_ref *file)
{
    scoped_free char *parent = file_parent(path), *resolved = realpath(parent, NULL);
    *file = (struct file_ref){-1, strrchr(path, '/') + 1, .path = path};
    if (resolved && strcmp(parent, resolved) == 0)
        file->directory = open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return file->directory;
}

static struct journal_change change;

static inline bool change_begins(enum journal_action action, const char *path, const char *to)
{
    change = (struct journal_change){.action = action};
    scoped_fd int from_fd = open_parent(path, &change.file);
    scoped_fd int to_fd = open_parent(to ? to : path, &change.to);
    int unsaved;
    return from_fd >= 0 && to_fd >= 0 && journal_prepare(journal, &change, &unsaved) == 0;
}

static inline bool change_ends(long result)
{
    if (result < 0)
        journal_cancel(journal);
    else
        journal_commit(journal, &change);
    return result >= 0;
}

/* Makes a call as the supervisor would, and gives whether it succeeded. */
#define JOURNALLED(action, path, to, call) (change_begins(action, path, to) && change_ends(call))

static inline int put_text(const char *path, const char *text)
{
    scoped_fd int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_NONBLOCK, 0644);
    return fd < 0 ? -1 : file_write_fd(fd, text, strlen(text));
}

static inline void note_obstacle(enum obstacle obstacle, const char *path, int error, void *context)
{
    (void)context, (void)error;
    static const char *const names[] = {"changed", "added", "denied", "failed"};
    size_t used = strlen(obstacles);
    snprintf(obstacles + used, sizeof obstacles - used, "%s %s\n", names[obstacle],
             path + strlen(workspace) + 1);
}

/* Reverts the journals with these numbers, which end in -1, into the next one. */
static inline int revert_journals(struct revert_request request, const int *numbers)
{
    const char *directories[MOST_JOURNALS];
    size_t count = 0;
    for (; *numbers >= 0; numbers++)
        if (access(journals[*numbers], F_OK) == 0)
            directories[count++] = journals[*numbers];
    request.own = next_journal();
    request.obstacle = note_obstacle;
    request.workspace = workspace;
    obstacles[0] = problem.text[0] = '\0';
    struct effect *effect;
    struct seal_summary summary;
    int result = effect_load(directories, count, &effect, &problem)
                     ?: revert(effect, &request, &summary, &problem);
    effect_free(effect);
    return result;
}

#define PLAINLY ((struct revert_request){0})
#define REVERT(request, ...) revert_journals(request, (const int[]){__VA_ARGS__, -1})
