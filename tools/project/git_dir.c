/* Finds the git directory that a work tree names. */
#include "tools/project/git_dir.h"
#include "policy/base/file.h"
#include "policy/base/path.h"
#include "policy/base/scoped.h"

#include <string.h>

mode_t git_dir_type_of(struct layers *layers, const char *directory, const char *name)
{
    scoped_free char *path = file_join(directory, name);
    struct stat info = {0};
    if (!layers->error)
        layers->error = path_lstat(path, &info, layers->problem);
    return info.st_mode & S_IFMT;
}

char *git_dir_read_pointer(struct layers *layers, const char *directory, const char *name,
                           const char *prefix)
{
    scoped_free char *file = file_join(directory, name);
    scoped_free char *text = NULL;
    size_t size;
    int error = layers->error ?: file_read(file, 1 << 20, &text, &size);
    if (!layers->error && error != -ENODEV && error != -EISDIR)
        layers->error = path_check(file, error, layers->problem);
    if (error || strncmp(text, prefix, strlen(prefix)) != 0)
        return NULL;
    while (size > strlen(prefix) && strchr("\r\n", text[size - 1]))
        text[--size] = '\0';
    return file_join(directory, text + strlen(prefix));
}

char *git_dir_named(struct layers *layers, const char *tree, mode_t marker)
{
    char *named =
        marker && marker != S_IFDIR ? git_dir_read_pointer(layers, tree, ".git", "gitdir: ") : NULL;
    return named || (marker != S_IFDIR && marker != S_IFLNK) ? named : file_join(tree, ".git");
}

char *git_dir_find(const char *tree)
{
    struct problem ignored;
    struct layers layers = {.problem = &ignored};
    scoped_free char *named = git_dir_named(&layers, tree, git_dir_type_of(&layers, tree, ".git"));
    return named ? realpath(named, NULL) : NULL;
}
