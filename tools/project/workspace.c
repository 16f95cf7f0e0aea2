/* Walks up from the current directory to the project that it belongs to. */
#include "tools/project/workspace.h"

#include "policy/base/file.h"
#include "policy/base/path.h"
#include "policy/base/scoped.h"
#include "policy/base/text.h"
#include "tools/project/git_dir.h"
#include "tools/project/project.h"

#include <string.h>
#include <sys/stat.h>

/* Root can give any directory to anyone, so for root the owner proves nothing. */
static bool is_shared(const char *directory, const struct stat *info)
{
    static const char *const usual[] = {"/tmp", "/var/tmp", "/dev/shm", "/private/tmp",
                                        "/private/var/tmp"};
    for (size_t i = 0; i < COUNT(usual); i++) {
        if (strcmp(directory, usual[i]) == 0)
            return true;
    }
    return info->st_mode & S_ISVTX && info->st_uid != geteuid() && geteuid() != 0;
}

bool workspace_has(const char *directory, const char *name)
{
    scoped_free char *path = file_join(directory, name);
    struct stat entry, parent;
    struct problem reported_when_read;
    int error = path_lstat(path, &entry, &reported_when_read);
    if (!entry.st_mode)
        return error && error != -ENAMETOOLONG;
    if (entry.st_uid == geteuid() || entry.st_uid == 0 || stat(directory, &parent) < 0)
        return true;
    return !is_shared(directory, &parent) || entry.st_uid == parent.st_uid;
}

/* A repository of dotfiles must not make the home directory everything's workspace, and every
 * sandbox can leave a marker in /tmp. */
static bool too_wide(const char *directory, const char *home)
{
    return path_beneath(home, directory) || strcmp(directory, "/") == 0 ||
           strcmp(directory, "/tmp") == 0 || strcmp(directory, "/private/tmp") == 0;
}

static char *nearest_with(const char *name, const char *start, const char *home)
{
    char *directory = string_format("%s", start);
    for (; !too_wide(directory, home); path_go_up(directory)) {
        if (workspace_has(directory, name))
            return directory;
    }
    free(directory);
    return NULL;
}

/* The work tree that `tree` is a submodule of, or NULL. Only the nearest one can be that, so a
 * forged `.git` file gives the workspace that there would have been without it. */
static char *superproject(const char *tree, const char *home)
{
    scoped_free char *own = git_dir_find(tree);
    if (!own || path_beneath(own, tree))
        return NULL;
    scoped_free char *above = file_parent(tree);
    scoped_free char *parent = nearest_with(".git", above, home);
    scoped_free char *parents = parent ? git_dir_find(parent) : NULL;
    const char *rest = parents ? path_beneath(own, parents) : NULL;
    return rest && path_beneath(rest, "/modules") ? string_format("%s", parent) : NULL;
}

char *workspace_find(const char *cwd, const char *home)
{
    char *found = nearest_with(".git", cwd, home);
    for (char *parent; found && (parent = superproject(found, home)); found = parent)
        free(found);
    if (!found)
        found = nearest_with(PROJECT_FILE, cwd, home);
    if (!found)
        found = nearest_with(".jj", cwd, home);
    return found ? found : string_format("%s", cwd);
}

bool workspace_is_root(const char *directory, const char *home)
{
    return !too_wide(directory, home) &&
           (workspace_has(directory, ".git") || workspace_has(directory, PROJECT_FILE));
}
