/* Finds and reads the file of an agent's settings. */
#include "tools/agents/settings/settings_file.h"

#include "policy/base/file.h"
#include "policy/base/memory.h"
#include "policy/base/scoped.h"
#include "policy/base/text.h"

#include <sys/stat.h>

/* A project's files may be anyone's work: a FIFO to wait on, or a link to another file of the
 * user's, which an edit would change and an error would quote. */
int settings_file_read(const char *path, const char *workspace, struct settings *settings,
                       struct problem *problem)
{
    *settings = (struct settings){0};
    struct stat info;
    bool exists = stat(path, &info) == 0;
    if (exists && !S_ISREG(info.st_mode))
        return problem_set(problem, EINVAL, "%s is not a regular file", path);
    scoped_free char *target = file_resolve(path);
    bool dangles = !exists && lstat(path, &info) == 0;
    if (workspace && (dangles || !path_beneath(target, workspace)))
        return problem_set(problem, EPERM, "%s is a link to no file of this project's", path);
    return settings_read(path, settings, problem);
}

char *settings_file_find(const struct agent *agent, const char *workspace)
{
    if (workspace && !agent->project_file)
        return NULL;
    char *path = workspace ? file_join(workspace, agent->project_file) : agent_user_file(agent);
    if (!path || !agent->reads_jsonc)
        return path;
    /* A setting in the .jsonc file would override ours, so that file is then the one. */
    char *other = string_format("%sc", path);
    scoped_settings struct settings settings;
    struct problem ignored;
    bool overrides = settings_file_read(other, workspace, &settings, &ignored) == 0 &&
                     json_object_get(settings.root, agent->key);
    free(overrides ? path : other);
    return overrides ? other : path;
}
