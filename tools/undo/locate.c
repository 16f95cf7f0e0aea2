/* Finds the workspace whose journals are meant, even if a run deleted what marks it. */
#include "tools/undo/locate.h"

#include "policy/base/file.h"
#include "policy/base/path.h"
#include "policy/base/scoped.h"
#include "tools/project/workspace.h"
#include "tools/undo/history.h"

#include <string.h>

/* Returns the path that a deleted current directory had, as the shell remembers it; or NULL. */
static char *leave_deleted_directory(void)
{
    scoped_free char *current = getcwd(NULL, 0);
    const char *remembered = getenv("PWD");
    if (current || !remembered || remembered[0] != '/')
        return NULL;
    char *path = file_resolve(remembered);
    scoped_free char *above = string_format("%s", path);
    while (chdir(above) < 0 && path_go_up(above))
        continue;
    return path;
}

/* When the latest run that could be undone was, if there is a sign that the current directory was
 * part of this workspace; otherwise 0. */
static uint64_t latest_claim(const struct project *project, const char *workspace, bool certain)
{
    struct problem ignored;
    scoped_history struct history history = {0};
    uint64_t latest = 0;
    history_load(project, workspace, &history, &ignored);
    for (size_t i = 0; i < history.count; i++) {
        const struct history_entry *entry = &history.entries[i];
        if (!history_is_pending(entry))
            continue;
        latest = entry->written;
        certain |= entry->summary.deleted_history ||
                   (entry->label.cwd && path_beneath(entry->label.cwd, project->dirs.cwd));
    }
    return certain ? latest : 0;
}

static void set_workspace(struct project *project, const char *workspace)
{
    free((char *)project->dirs.workspace);
    free(project->policy_file);
    free(project->local_file);
    project->dirs.workspace = string_format("%s", workspace);
    project->policy_file = file_join(workspace, PROJECT_FILE);
    project->local_file = project_local_file(project, workspace);
}

/* The workspace may have been any directory from here up to the nearest that is still marked. */
static void choose_workspace(struct project *project)
{
    scoped_free char *found = string_format("%s", project->dirs.workspace);
    scoped_free char *directory = string_format("%s", project->dirs.cwd);
    bool marked = workspace_has(found, ".git") || workspace_has(found, PROJECT_FILE);
    if (marked && strcmp(found, directory) == 0)
        return;
    uint64_t latest = 0;
    for (bool more = true; more;) {
        bool is_found = strcmp(directory, found) == 0;
        uint64_t claim = latest_claim(project, directory, is_found);
        if (claim > latest) {
            latest = claim;
            set_workspace(project, directory);
        }
        more = !(marked && is_found) && path_go_up(directory);
    }
}

int locate_project(const struct options *options, struct project *project, struct problem *problem)
{
    char *deleted = leave_deleted_directory();
    int error = project_find(options, project, problem);
    if (deleted) {
        free((char *)project->dirs.cwd);
        project->dirs.cwd = deleted;
    }
    if (!error && !options->workspace && !project->outer && !project->session_known)
        choose_workspace(project);
    return error;
}
