/* Performs a request, or passes it out of a sandbox and its answer back in. */
#include "tools/undo/request.h"

#include "interpose/sandbox.h"
#include "policy/base/scoped.h"
#include "tools/formats/log/record.h"
#include "tools/log/store.h"
#include "tools/undo/diff.h"
#include "tools/undo/overview.h"
#include "tools/undo/rewind.h"
#include "tools/undo/store.h"

#include <string.h>
#include <sys/file.h>

/* An answer is the output, then the errors, then this. */
struct answer_trailer {
    int64_t output_size, errors_size, status;
};

int request_perform(const struct undo_job *job)
{
    const struct project *project = job->project;
    enum verb verb = job->request->verb;
    bool lists = verb == VERB_LIST || verb == VERB_STATES;
    struct problem problem;
    if (job->inside && !project->session) {
        problem_set(&problem, EPERM,
                    "inside a sandbox only a session's earlier runs can be shown or undone, and "
                    "this run has no session; the user can do it in a terminal outside");
        return job_fail(job, &problem, EXIT_ERROR);
    }
    if (job->in_dry_run && (verb == VERB_UNDO || verb == VERB_REDO) && !job->request->dry_run) {
        problem_set(&problem, EPERM, "a dry run cannot undo or redo, since that would be for real");
        return job_fail(job, &problem, EXIT_ERROR);
    }
    scoped_free char *directory = undo_store_directory(project, project->dirs.workspace);
    __attribute__((unused)) scoped_fd int lock =
        lists ? -1 : history_lock(directory, verb == VERB_DIFF ? LOCK_SH : LOCK_EX);
    scoped_history struct history history = {0};
    if (history_load(project, project->dirs.workspace, &history, &problem) < 0)
        return job_fail(job, &problem, EXIT_ERROR);
    return lists               ? overview_print(job, &history)
           : verb == VERB_DIFF ? diff_print(job, &history)
                               : rewind_history(job, &history);
}

static char *encode_question(const struct undo_job *job)
{
    const struct undo_request *request = job->request;
    json_t *paths = json_array();
    for (size_t i = 0; i < request->selection.count; i++)
        json_array_append_new(paths, record_string(request->selection.paths[i]));
    json_auto_t *object =
        json_pack("{si sb sb sb sb sb sb sb sb so so* so*}", "verb", request->verb, "whole_session",
                  request->whole_session, "turn", request->turn, "force", request->force, "dry_run",
                  request->dry_run, "stat", request->stat, "json", request->json, "colour",
                  job->output->colour, "colour_errors", job->errors->colour, "paths", paths, "run",
                  record_string(request->run), "since", record_string(request->since));
    scoped_free char *text = json_dumps(object, JSON_COMPACT);
    return string_format(REQUEST_QUESTION_PREFIX "%s", text ? text : "");
}

static void copy_bytes(FILE *from, int64_t size, FILE *to)
{
    for (int byte; size-- > 0 && (byte = getc_unlocked(from)) != EOF;)
        putc_unlocked(byte, to);
}

static int ask_observer(const struct undo_job *job, struct problem *problem)
{
    scoped_free char *question = encode_question(job);
    if (strlen(question) >= PATH_MAX)
        return problem_set(problem, E2BIG,
                           "inside a sandbox the paths may take about %d bytes; give fewer",
                           PATH_MAX);
    int fd = sandbox_query(question);
    scoped_file FILE *answer = fd < 0 ? NULL : fdopen(fd, "r");
    struct answer_trailer trailer;
    if (!answer || fseek(answer, -(long)sizeof trailer, SEEK_END) < 0 ||
        fread(&trailer, sizeof trailer, 1, answer) != 1 || fseek(answer, 0, SEEK_SET) < 0)
        return problem_set(problem, EIO,
                           "the sandbox around this does not give its journals: %s; the user can "
                           "do it in a terminal outside",
                           strerror(fd < 0 ? -fd : EIO));
    copy_bytes(answer, trailer.output_size, job->output->out);
    fflush(job->output->out);
    copy_bytes(answer, trailer.errors_size, job->errors->out);
    return (int)trailer.status;
}

int request_submit(const struct undo_job *job)
{
    struct problem problem;
    int status = job->project->outer ? ask_observer(job, &problem) : request_perform(job);
    return status < 0 ? job_fail(job, &problem, EXIT_ERROR) : status;
}

json_t *request_states(const struct project *project)
{
    struct formatter output;
    if (!format_in_memory(&output, &project->dirs, false))
        return NULL;
    struct undo_request request = {.verb = VERB_STATES};
    request_submit(&(struct undo_job){&request, project, .output = &output, .errors = &output});
    scoped_free char *text = format_take(&output);
    return json_loads(text, 0, NULL);
}

static bool flag(const json_t *object, const char *name)
{
    return json_is_true(json_object_get(object, name));
}

/* Returns a list of absolute paths with no "." or ".." in them, or NULL if one is otherwise. */
static const char **decode_paths(const json_t *array)
{
    const char **paths = memory_allocate(json_array_size(array) + 1, sizeof *paths);
    for (size_t i = 0; i < json_array_size(array); i++) {
        char *path = (char *)json_string_value(json_array_get(array, i));
        scoped_free char *ended = string_format("%s/", path ? path : "");
        if (!path || path[0] != '/' || strstr(ended, "/./") || strstr(ended, "/../") ||
            (path[1] && strstr(ended, "//"))) {
            free(paths);
            return NULL;
        }
        record_restore_bytes(path);
        paths[i] = path;
    }
    return paths;
}

static int write_answer(struct undo_job job, const json_t *question, FILE *answer)
{
    /* The asker may be in any directory, so no path is shown as relative. */
    struct base_dirs dirs = job.project->dirs;
    dirs.cwd = "/";
    struct formatter errors;
    struct formatter output = {answer, &dirs, .colour = flag(question, "colour")};
    if (!format_in_memory(&errors, &dirs, flag(question, "colour_errors")))
        return -ENOMEM;
    job.output = &output;
    job.errors = &errors;
    struct answer_trailer trailer = {.status = request_perform(&job)};
    scoped_free char *text = format_take(&errors);
    trailer.output_size = ftell(answer);
    trailer.errors_size = (int64_t)fwrite(text, 1, errors.size, answer);
    fwrite(&trailer, sizeof trailer, 1, answer);
    return fflush(answer) != 0 || ferror(answer) ? -ENOSPC : 0;
}

int request_answer(const struct project *project, const char *question, bool in_dry_run)
{
    json_auto_t *object = json_loads(question + strlen(REQUEST_QUESTION_PREFIX), 0, NULL);
    json_int_t verb = json_integer_value(json_object_get(object, "verb"));
    const json_t *array = json_object_get(object, "paths");
    scoped_free const char **paths = decode_paths(array);
    if (!json_is_array(array) || !paths || verb < VERB_UNDO || verb > VERB_STATES)
        return -EINVAL;
    struct undo_request request = {
        .verb = (enum verb)verb,
        .run = json_string_value(json_object_get(object, "run")),
        .since = json_string_value(json_object_get(object, "since")),
        .whole_session = flag(object, "whole_session"),
        .selection = {paths, verb == VERB_REDO ? 0 : json_array_size(array)},
        .turn = flag(object, "turn"),
        .force = flag(object, "force"),
        .dry_run = flag(object, "dry_run"),
        .stat = flag(object, "stat"),
        .json = flag(object, "json"),
    };
    scoped_fd int fd = store_nameless_file();
    if (fd < 0)
        return fd;
    scoped_file FILE *answer = fdopen(fcntl(fd, F_DUPFD_CLOEXEC, 0), "w");
    struct undo_job job = {&request, project, .inside = true, .in_dry_run = in_dry_run};
    int error = answer ? write_answer(job, object, answer) : -errno;
    return error ? error : scoped_take(&fd);
}
