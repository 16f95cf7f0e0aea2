/* `cordon undo`, `redo` and `diff`: turn their command lines into requests. */
#include "policy/base/file.h"
#include "policy/base/scoped.h"
#include "tools/formats/log/record.h"
#include "tools/log/store.h"
#include "tools/report/edits.h"
#include "tools/undo/locate.h"
#include "tools/undo/pager.h"
#include "tools/undo/prune.h"
#include "tools/undo/request.h"

#include <signal.h>
#include <string.h>

static int check_usage(const struct options *options, struct problem *problem)
{
    int runs = options->operands_before_dashes;
    if (runs > 1)
        return problem_set(problem, EINVAL,
                           "'%.80s' follows the run; for several runs use --since RUN, and put "
                           "paths after --",
                           options->operands[1]);
    if (runs + !!options->since + options->whole_session + options->turn > 1)
        return problem_set(
            problem, EINVAL,
            "give one of a run, --since, --turn and --whole-session; paths go after --");
    int others = options->operand_count + !!options->since + options->whole_session +
                 options->turn + options->force + options->dry_run;
    if (options->list + options->clear > (others ? 0 : 1))
        return problem_set(problem, EINVAL, "--%s goes with no run, path or other action",
                           options->clear ? "clear" : "list");
    for (int i = 0; i < options->operand_count; i++)
        if (!options->operands[i][0])
            return problem_set(problem, EINVAL, "an argument is empty; is a variable not set?");
    return options->clear ? project_refuse_inside("undo --clear", problem) : 0;
}

/* A symlink at the end is not followed: it is the link that a run made or changed. */
static char *absolute_path(const char *cwd, const char *given)
{
    scoped_free char *path = file_join(cwd, given);
    for (size_t end = strlen(path); end > 1 && path[end - 1] == '/'; end--)
        path[end - 1] = '\0';
    const char *name = strrchr(path, '/') + 1;
    if (!name[0] || strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
        return file_resolve(path);
    scoped_free char *parent = file_parent(path);
    scoped_free char *resolved = file_resolve(parent);
    return file_join(resolved, name);
}

static int clear(const struct options *options, const struct project *project)
{
    uint64_t freed = prune_all(project, options->workspace ? project->dirs.workspace : NULL);
    struct formatter output = format_on_stdout(&project->dirs);
    if (options->json) {
        record_print_json(json_pack("{sI}", "freed_bytes", (json_int_t)freed));
        return 0;
    }
    format_add(&output, STYLE_PLAIN, "Freed ");
    format_size(&output, freed);
    format_line(&output, "; those runs can no longer be undone.");
    return 0;
}

/* A patch is gathered first, so that no lock is kept while a pager waits. */
static int submit_for_patch(struct undo_job job)
{
    int fd = store_nameless_file();
    scoped_file FILE *patch = fd < 0 ? NULL : fdopen(fd, "w+");
    job.output = &(struct formatter){.out = patch, .dirs = job.output->dirs};
    int status = patch ? request_submit(&job) : EXIT_ERROR;
    if (!patch || fflush(patch) != 0 || ferror(patch)) {
        command_say("there is no room for the patch; --stat lists the files");
        return EXIT_ERROR;
    }
    if (status == 0 && ftell(patch) > 0 && fseek(patch, 0, SEEK_SET) == 0)
        pager_show(job.project, patch);
    return status;
}

static int submit(const struct project *project, const struct undo_request *request)
{
    struct formatter output = format_on_stdout(&project->dirs);
    struct formatter errors = {stderr, &project->dirs,
                               .colour = format_wants_colour(STDERR_FILENO)};
    struct undo_job job = {request, project, .shows_progress = isatty(STDERR_FILENO),
                           .output = &output, .errors = &errors};
    if (request->verb == VERB_DIFF && !request->stat && !request->json)
        return submit_for_patch(job);
    bool was_deleted = access(project->dirs.cwd, F_OK) < 0;
    int status = request_submit(&job);
    if (was_deleted && access(project->dirs.cwd, F_OK) == 0)
        command_say("the current directory is back; enter it again with: cd \"$PWD\"");
    return status;
}

/* Here the policy only gives limits and skips. A run may have made it fail to load, and it must be
 * possible to undo that run, so then one without rules serves. */
static int load_policy(const struct options *options, struct project *project,
                       struct problem *problem)
{
    if (project_load_policy(options, project, problem) == 0)
        return 0;
    struct builder *builder = builder_new(&project->dirs);
    int error = builder ? builder_finish(builder, &project->policy, problem) : -ENOMEM;
    builder_free(builder);
    return error;
}

static int act(const struct options *options, enum verb verb)
{
    struct problem problem;
    scoped_project struct project project = {0};
    if (check_usage(options, &problem) < 0 || locate_project(options, &project, &problem) < 0)
        return command_fail(&problem, EXIT_ERROR);
    if (options->clear)
        return clear(options, &project);
    if (load_policy(options, &project, &problem) < 0)
        return command_fail(&problem, EXIT_ERROR);
    signal(SIGIO, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    edits_settle(&project, NULL, false);

    size_t runs = options->operands_before_dashes, count = options->operand_count - runs;
    scoped_free char **paths = memory_allocate(count + 1, sizeof *paths);
    for (size_t i = 0; i < count; i++)
        paths[i] = absolute_path(project.dirs.cwd, options->operands[runs + i]);
    struct undo_request request = {
        .verb = options->list ? VERB_LIST : verb,
        .run = runs ? options->operands[0] : NULL,
        .since = options->since,
        .whole_session = options->whole_session,
        .turn = options->turn,
        .selection = {(const char *const *)paths, count},
        .force = options->force,
        .dry_run = options->dry_run,
        .stat = options->stat,
        .json = options->json,
    };
    int status = submit(&project, &request);
    for (size_t i = 0; i < count; i++)
        free(paths[i]);
    return status;
}

static int undo_main(const struct options *options)
{
    return act(options, VERB_UNDO);
}

static int redo_main(const struct options *options)
{
    if (options->operand_count > 1 || options->operand_count > options->operands_before_dashes) {
        command_say("redo takes one run at most, and no path");
        return EXIT_ERROR;
    }
    return act(options, VERB_REDO);
}

static int diff_main(const struct options *options)
{
    return act(options, VERB_DIFF);
}

#define SELECTION_USAGE "[OPTIONS] [RUN] [-- PATH...]"
#define INSIDE_HELP                                                                \
    "Inside a sandbox it works on the session's own runs, and neither shows nor\n" \
    "changes what the policy denies.\n"
#define STATUS_HELP                                                               \
    "The exit status is 0 when done; 1 if a file has changed since or there is\n" \
    "nothing to do, and then nothing was touched; and 2 for an error.\n"

const struct command command_undo = {
    .name = "undo",
    .usage = SELECTION_USAGE,
    .summary = "put back the files that a run changed",
    .help =
        "Puts back what a run created, changed, moved or deleted, in .git and ignored\n"
        "files too. The default is the latest run with changes that is not undone, so\n"
        "repeating it steps further back. What went over the network is never undone.\n" INSIDE_HELP
        "\n"
        "  cordon undo\n"
        "  cordon undo --turn\n"
        "  cordon undo --since 7f3a9c01 -- src\n\n" STATUS_HELP,
    .options = "workspace session dry-run since turn whole-session force list clear json",
    .main = undo_main,
};

const struct command command_redo = {
    .name = "redo",
    .usage = "[OPTIONS] [RUN]",
    .summary = "reverse the latest undo",
    .help = "Reverses the latest undo. Repeated, it reverses the one before. Given a run, it\n"
            "reverses the undo of that run, or makes the changes of a dry run again.\n" INSIDE_HELP
            "\n" STATUS_HELP,
    .options = "workspace session dry-run force json",
    .main = redo_main,
};

const struct command command_diff = {
    .name = "diff",
    .usage = SELECTION_USAGE,
    .summary = "show what a run changed",
    .help =
        "Shows what a run changed, as a patch that 'git apply' takes. The default is the\n"
        "latest run with changes that is not undone. Lines that start with # name what\n"
        "the patch leaves out, such as git's own files. On a terminal it uses $PAGER.\n" INSIDE_HELP
        "\n"
        "The exit status is 0; 1 if the run has no journal; and 2 for an error.\n",
    .options = "workspace session since turn whole-session stat json",
    .main = diff_main,
};
