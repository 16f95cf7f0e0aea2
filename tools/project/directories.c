/* Names Cordon's own files and the user's base directories. */
#include "policy/base/file.h"
#include "policy/base/path.h"
#include "policy/base/scoped.h"
#include "tools/project/project.h"
#include "tools/project/system.h"

char *project_base_directory(const char *variable, const char *home, const char *usual)
{
    const char *set = getenv(variable);
    return file_join(home, set && set[0] == '/' ? set : usual);
}

char *project_local_file(const struct project *project, const char *workspace)
{
    /* The path is mirrored, not hashed: no directory's name can be chosen to collide. */
    scoped_free char *file = file_join(workspace, "local.ini");
    return string_format("%s/workspaces%s", project->config_dir, file);
}

char *project_installed_file(const char *relative)
{
    scoped_free char *prefix = system_own_program();
    if (!prefix || !path_go_up(prefix) || !path_go_up(prefix))
        return NULL;
    scoped_free char *path = file_join(prefix, relative);
    return access(path, F_OK) == 0 ? string_format("%s", path) : NULL;
}
