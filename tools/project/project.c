/* Works out the places that a run depends on: workspace, home, and Cordon's own directories. */
#include "tools/project/project.h"

#include "interpose/sandbox.h"
#include "policy/base/file.h"
#include "policy/base/path.h"
#include "policy/base/scoped.h"
#include "policy/base/text.h"
#include "tools/project/removable.h"
#include "tools/project/session.h"
#include "tools/project/spare.h"
#include "tools/project/system.h"
#include "tools/project/workspace.h"

#include <pwd.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_COMPILED_POLICY = 1 << 30 };

static const char *absolute_variable(const char *name)
{
    const char *value = getenv(name);
    return value && value[0] == '/' ? value : NULL;
}

static char *find_home(void)
{
    const char *home = absolute_variable("HOME");
    if (!home) {
        const struct passwd *account = getpwuid(geteuid());
        home = account && account->pw_dir[0] == '/' ? account->pw_dir : "/nonexistent";
    }
    return file_resolve(home);
}

static char *own_directory(const char *variable, const char *home, const char *usual)
{
    scoped_free char *base = project_base_directory(variable, home, usual);
    return file_join(base, "cordon");
}

/* Whether a sandboxed command could have made a symlink by which `given` is `resolved`. */
static bool redirected(const char *given, const char *resolved, const struct base_dirs *dirs)
{
    const char *const writable[] = {"/tmp", "/dev/shm", dirs->workspace};
    struct path_walk walk;
    for (path_walk_start(&walk, "/", given); path_walk_next(&walk);) {
        const char *link = walk.path.data;
        if (!walk.rest[strspn(walk.rest, "/")] || path_link_is_suspect(link, resolved, dirs->home))
            return true;
        for (size_t i = 0; i < COUNT(writable); i++) {
            const char *rest = path_beneath(link, writable[i]);
            if (rest && *rest && !path_beneath(resolved, writable[i]))
                return true;
        }
    }
    return walk.error;
}

static char *find_tmpdir(const struct base_dirs *dirs)
{
    const char *given = absolute_variable("TMPDIR");
    if (!given)
        return NULL;
    scoped_free char *resolved = file_resolve(given);
    if (path_beneath(dirs->home, resolved) || redirected(given, resolved, dirs))
        return NULL;
    return string_format("%s", resolved);
}

static int refuse_planted_workspace(const char *given, const struct base_dirs *dirs,
                                    struct problem *problem)
{
    struct path_walk walk;
    for (path_walk_start(&walk, dirs->cwd, given); path_walk_next(&walk);) {
        if (!path_link_is_suspect(walk.path.data, dirs->workspace, dirs->home))
            continue;
        struct text text = text_start(problem->text, sizeof problem->text);
        text_add(&text, "--workspace goes through a symlink that a command may have planted; "
                        "remove it with: rm ");
        text_add_shell_word(&text, walk.path.data);
        text_add(&text, ", or name where it leads: --workspace ");
        text_add_shell_word(&text, dirs->workspace);
        return -EPERM;
    }
    return 0;
}

static int name_workspace(const char *given, struct project *project, struct problem *problem)
{
    struct stat info;
    project->dirs.workspace = realpath(given, NULL);
    project->dirs.workspace_named = true;
    if (!project->dirs.workspace || stat(project->dirs.workspace, &info) < 0)
        return problem_set(problem, errno, "--workspace %s: %s", given, strerror(errno));
    if (!S_ISDIR(info.st_mode))
        return problem_set(problem, ENOTDIR, "--workspace %s: not a directory", given);
    return refuse_planted_workspace(given, &project->dirs, problem);
}

static int find_workspace(const struct options *options, struct project *project,
                          struct problem *problem)
{
    struct base_dirs *dirs = &project->dirs;
    if (options->workspace)
        return name_workspace(options->workspace, project, problem);
    if (project->outer) {
        dirs->workspace = string_format("%s", policy_workspace(project->outer));
        return 0;
    }
    int error = project->session ? session_recall(project, problem) : 0;
    if (!error && !dirs->workspace)
        dirs->workspace = workspace_find(dirs->cwd, dirs->home);
    return error;
}

static int fetch_outer_policy(struct project *project, struct problem *problem)
{
    scoped_fd int fd = sandbox_query("policy");
    char *block = NULL;
    size_t size = 0;
    if (fd >= 0)
        lseek(fd, 0, SEEK_SET);
    int error = fd < 0 ? fd : file_read_fd(fd, MAX_COMPILED_POLICY, &block, &size);
    project->outer = (struct policy *)block;
    if (error)
        return problem_set(problem, -error, "cannot get the policy of the sandbox around this: %s",
                           strerror(-error));
    if (!policy_from_block(block, size))
        return problem_set(problem, EPROTO,
                           "the sandbox around this was started by another version of Cordon; "
                           "use that one");
    return 0;
}

int project_find_user(const struct options *options, struct project *project,
                      struct problem *problem)
{
    *project = (struct project){0};
    int error = sandbox_is_inside() ? fetch_outer_policy(project, problem) : 0;
    if (error)
        return error;
    const char *home = project->dirs.home =
        project->outer ? string_format("%s", policy_home(project->outer)) : find_home();
    project->config_dir = own_directory("XDG_CONFIG_HOME", home, ".config");
    project->state_dir = own_directory("XDG_STATE_HOME", home, ".local/state");
    return session_locate(options, project, problem);
}

int project_find(const struct options *options, struct project *project, struct problem *problem)
{
    struct base_dirs *dirs = &project->dirs;
    int error = project_find_user(options, project, problem);
    if (error)
        return error;
    dirs->cwd = getcwd(NULL, 0);
    if (!dirs->cwd)
        return problem_set(problem, errno,
                           "cannot find the current directory: %s; change to another",
                           strerror(errno));
    error = find_workspace(options, project, problem);
    if (error)
        return error;
    dirs->fold_case = system_folds_case(dirs->workspace) || system_folds_case(dirs->home);
    dirs->tmpdir = find_tmpdir(dirs);
    project->policy_file = options->policy ? file_join(dirs->cwd, options->policy)
                                           : file_join(dirs->workspace, PROJECT_FILE);
    project->local_file = project_local_file(project, dirs->workspace);
    return 0;
}

void project_release(struct project *project)
{
    spare_remove(project);
    const void *owned[] = {
        project->dirs.workspace, project->dirs.home, project->dirs.cwd,    project->dirs.tmpdir,
        project->config_dir,     project->state_dir, project->policy_file, project->local_file,
        project->session_dir,    project->session,   project->policy,      project->outer,
    };
    for (size_t i = 0; i < COUNT(owned); i++)
        free((void *)owned[i]);
    removable_free(project->worktrees);
    *project = (struct project){0};
}

int project_refuse_inside(const char *command, struct problem *problem)
{
    if (!sandbox_is_inside())
        return 0;
    return problem_set(problem, EPERM,
                       "'cordon %s' is refused inside a sandbox; the user can run it in a "
                       "terminal outside",
                       command);
}

int project_begin_session(const struct options *options, struct project *project,
                          struct problem *problem)
{
    int error = session_begin(options, project, problem);
    if (error != -EEXIST)
        return error;
    project_release(project);
    return project_find(options, project, problem);
}
