/*
 * Keeps a directory for each session, named by a hash since an id may be any text. Its record is
 * four fields, each ended by a NUL: the format, the id, the workspace, and "named" or "found".
 */
#include "tools/project/session.h"

#include "interpose/sandbox.h"
#include "policy/base/file.h"
#include "policy/base/hash.h"
#include "policy/base/path.h"
#include "policy/base/scoped.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#define FORMAT "cordon-session 1"
#define RECORD "session"

enum { MAX_ID = 1024, DAY = 24 * 60 * 60, KEPT_FOR = 30 * DAY };
enum field { FIELD_FORMAT, FIELD_ID, FIELD_WORKSPACE, FIELD_ORIGIN, FIELD_COUNT };

struct record {
    char data[MAX_ID + PATH_MAX + 64];
    const char *fields[FIELD_COUNT];
};

int session_locate(const struct options *options, struct project *project, struct problem *problem)
{
    const char *id = options->session ? options->session : getenv("CORDON_SESSION");
    if (!id || !*id)
        return 0;
    if (strlen(id) > MAX_ID)
        return problem_set(problem, EINVAL, "the session id is too long; the limit is %d bytes",
                           MAX_ID);
    project->session = string_format("%s", id);
    project->session_dir =
        string_format("%s/sessions/%016" PRIx64, project->state_dir, hash_string(id));
    return 0;
}

static int read_record(const char *directory, struct record *record)
{
    scoped_free char *path = file_join(directory, RECORD);
    scoped_free char *data = NULL;
    size_t size, at = 0;
    int error = file_read(path, sizeof record->data - 1, &data, &size);
    if (error)
        return error;
    memcpy(record->data, data, size + 1);
    for (int i = 0; i < FIELD_COUNT; i++) {
        record->fields[i] = record->data + at;
        at += strlen(record->fields[i]) + 1;
        if (at > size)
            return -EBADMSG;
    }
    return strcmp(record->fields[FIELD_FORMAT], FORMAT) == 0 ? 0 : -EBADMSG;
}

/* Names the session, since a bare `cordon stop` looks only at those of the current workspace. */
static int advise_stop(const struct project *project, int error, struct problem *problem)
{
    struct problem cause = *problem;
    struct text text = text_start(problem->text, sizeof problem->text);
    text_add_printable(&text, cause.text);
    text_add(&text, "; end the session with: cordon stop --session ");
    text_add_shell_word(&text, project->session);
    return error;
}

int session_recall(struct project *project, struct problem *problem)
{
    struct record record;
    int error = read_record(project->session_dir, &record);
    if (path_is_absent(error))
        return 0;
    if (error) {
        problem_set(problem, -error, "cannot read the record of session '%s' in %s: %s",
                    project->session, project->session_dir, file_error(error));
        return advise_stop(project, error, problem);
    }
    if (strcmp(record.fields[FIELD_ID], project->session) != 0)
        return problem_set(problem, EEXIST, "session '%s' clashes with another; use another id",
                           project->session);

    /* A symlink left in the workspace's place must not carry the session elsewhere. */
    const char *workspace = record.fields[FIELD_WORKSPACE];
    scoped_free char *resolved = realpath(workspace, NULL);
    if (!resolved && !path_is_absent(-errno))
        return path_refuse(workspace, -errno, problem);
    if (!resolved || strcmp(resolved, workspace) != 0) {
        problem_set(problem, ENOENT, "%s, the workspace of session '%s', is gone", workspace,
                    project->session);
        return advise_stop(project, -ENOENT, problem);
    }
    project->dirs.workspace = string_format("%s", workspace);
    project->session_known = true;
    project->dirs.workspace_named = strcmp(record.fields[FIELD_ORIGIN], "named") == 0;
    return 0;
}

/* The next session's directory, for the caller to free, or NULL. */
static char *next_session(DIR *listing, const char *sessions)
{
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        if (entry->d_name[0] != '.')
            return file_join(sessions, entry->d_name);
    }
    return NULL;
}

static bool untouched_for(const char *path, time_t seconds)
{
    struct stat info;
    return stat(path, &info) < 0 || time(NULL) - info.st_mtime > seconds;
}

/* At most once a day. Every run joins and leaves its session's directory, which dates it. */
static void prune(const char *sessions)
{
    scoped_free char *stamp = file_join(sessions, ".pruned");
    if (!untouched_for(stamp, DAY))
        return;
    scoped_fd int fd = open(stamp, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    futimens(fd, NULL);
    scoped_dir DIR *listing = opendir(sessions);
    for (char *directory; (directory = next_session(listing, sessions)); free(directory)) {
        if (untouched_for(directory, KEPT_FOR) && sandbox_count_session(directory) == 0)
            file_remove_tree(directory);
    }
}

static int write_record(const struct project *project, const char *path)
{
    const char *fields[FIELD_COUNT] = {FORMAT, project->session, project->dirs.workspace,
                                       project->dirs.workspace_named ? "named" : "found"};
    struct record record;
    char *end = record.data;
    for (int i = 0; i < FIELD_COUNT; i++)
        end = stpcpy(end, fields[i]) + 1;
    int error = file_make_directories(project->session_dir, 0700);
    return error ? error : file_create(path, record.data, end - record.data, 0600);
}

int session_begin(const struct options *options, struct project *project, struct problem *problem)
{
    if (!project->session || project->outer || project->session_known)
        return 0;
    scoped_free char *path = file_join(project->session_dir, RECORD);
    if (options->workspace && access(path, F_OK) == 0)
        return 0;
    if (strlen(project->dirs.workspace) >= PATH_MAX)
        return problem_set(problem, ENAMETOOLONG,
                           "the workspace's path is over %d bytes; change to a directory higher up",
                           PATH_MAX - 1);
    int error = write_record(project, path);
    if (error == -EEXIST)
        return error;
    if (error)
        return problem_set(problem, -error,
                           "cannot keep a session in %s: %s; set XDG_STATE_HOME to a directory "
                           "of yours",
                           project->session_dir, file_error(error));
    scoped_free char *sessions = file_parent(project->session_dir);
    prune(sessions);
    return 0;
}

static int stop_one(const char *directory, struct problem *problem)
{
    if (access(directory, F_OK) < 0 && errno == ENOENT)
        return 0;
    int alive = sandbox_stop_session(directory);
    int error = alive < 0 ? alive : file_remove_tree(directory);
    if (error)
        return problem_set(problem, -error, "cannot end the session in %s: %s", directory,
                           strerror(-error));
    return alive;
}

int session_stop(const struct project *project, struct problem *problem)
{
    if (project->session_dir)
        return stop_one(project->session_dir, problem);
    scoped_free char *sessions = file_join(project->state_dir, "sessions");
    scoped_dir DIR *listing = opendir(sessions);
    int total = 0;
    for (char *directory; total >= 0 && (directory = next_session(listing, sessions));) {
        struct record record;
        if (read_record(directory, &record) == 0 &&
            strcmp(record.fields[FIELD_WORKSPACE], project->dirs.workspace) == 0) {
            int alive = stop_one(directory, problem);
            total = alive < 0 ? alive : total + alive;
        }
        free(directory);
    }
    return total;
}

void session_each(const struct project *project,
                  void (*visit)(const struct project *in_session, struct timespec used,
                                void *context),
                  void *context)
{
    scoped_free char *sessions = file_join(project->state_dir, "sessions");
    scoped_dir DIR *listing = opendir(sessions);
    struct project copy = *project;
    for (; (copy.session_dir = next_session(listing, sessions)); free(copy.session_dir)) {
        struct record record;
        struct stat info;
        if (read_record(copy.session_dir, &record) != 0 || stat(copy.session_dir, &info) < 0 ||
            strcmp(record.fields[FIELD_WORKSPACE], project->dirs.workspace) != 0)
            continue;
        copy.session = (char *)record.fields[FIELD_ID];
        visit(&copy, info.st_mtim, context);
    }
}

struct latest {
    char *id, *directory;
    struct timespec used;
};

static void keep_latest(const struct project *in_session, struct timespec used, void *context)
{
    struct latest *latest = context;
    if (latest->id && (used.tv_sec < latest->used.tv_sec ||
                       (used.tv_sec == latest->used.tv_sec && used.tv_nsec < latest->used.tv_nsec)))
        return;
    free(latest->id);
    free(latest->directory);
    *latest = (struct latest){string_format("%s", in_session->session),
                              string_format("%s", in_session->session_dir), used};
}

int session_take_latest(struct project *project)
{
    struct latest latest = {0};
    if (project->session)
        return 0;
    session_each(project, keep_latest, &latest);
    project->session = latest.id;
    project->session_dir = latest.directory;
    project->session_known = latest.id;
    return latest.id ? 0 : -ENOENT;
}
