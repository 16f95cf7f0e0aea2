/*
 * Anyone can write a `.git` file that names the user's repository, or a repository that lists the
 * user's directory as a work tree. So a work tree counts only if each of the two names the other.
 */
#include "tools/project/worktrees.h"

#include "policy/base/file.h"
#include "policy/base/scoped.h"
#include "tools/project/git_dir.h"

#include <string.h>

static bool is_named(const char *path, const char *name)
{
    return strcmp(strrchr(path, '/') + 1, name) == 0;
}

/* The resolved work tree that a git directory names and that names it back, to be freed; or NULL.
 */
static char *tree_of(const char *git_dir)
{
    struct problem ignored;
    scoped_free char *marker =
        is_named(git_dir, ".git")
            ? string_format("%s", git_dir)
            : git_dir_read_pointer(&(struct layers){.problem = &ignored}, git_dir, "gitdir", "");
    scoped_free char *parent = marker ? file_parent(marker) : NULL;
    scoped_free char *named = parent ? git_dir_find(parent) : NULL;
    return named && strcmp(named, git_dir) == 0 ? realpath(parent, NULL) : NULL;
}

bool worktrees_visit(const char *tree, bool (*visit)(const char *other, void *context),
                     void *context)
{
    scoped_free char *own = git_dir_find(tree);
    scoped_free char *confirmed = own ? tree_of(own) : NULL;
    if (!confirmed || strcmp(confirmed, tree) != 0)
        return false;
    bool is_main = is_named(own, ".git");
    scoped_free char *list = is_main ? file_join(own, "worktrees") : file_parent(own);
    if (!is_named(list, "worktrees"))
        return false;
    scoped_free char *common = file_parent(list);
    scoped_free char *main_tree = is_main || !is_named(common, ".git") ? NULL : tree_of(common);
    if (main_tree && visit(main_tree, context))
        return true;
    scoped_dir DIR *listing = opendir(list);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        scoped_free char *git_dir = file_join(list, entry->d_name);
        scoped_free char *other = entry->d_name[0] == '.' ? NULL : tree_of(git_dir);
        if (other && strcmp(other, tree) != 0 && visit(other, context))
            return true;
    }
    return false;
}
