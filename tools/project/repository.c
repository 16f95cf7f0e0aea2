/*
 * Finds a repository's git directories and work trees without running git or walking a tree. An
 * earlier command may have written any of the files read here, so they can add denials freely, but
 * an allow needs proof, and a file that cannot be read stops the run.
 */
#include "tools/project/repository.h"

#include "policy/base/file.h"
#include "policy/base/path.h"
#include "policy/base/scoped.h"
#include "tools/project/git_dir.h"
#include "tools/project/gitprograms.h"
#include "tools/project/jj.h"
#include "tools/project/managers.h"
#include "tools/project/removable.h"

#include <fnmatch.h>
#include <string.h>

/* Each git directory takes some 50 of the rules that a policy has room for. */
enum { MAX_DIRECTORIES = 1500 };

static const char marker_reason[] = "tells git where its hooks and configuration are";

struct survey {
    struct layers *layers;
    struct git_reference *global; /* from the system's and the user's configuration */
    bool workspace_writable, uses_mise;
    size_t directories;
    char **embedded; /* the work trees that add_embedded has seen */
    size_t embedded_count;
};

/* What a repository's work trees share. */
struct repository {
    struct survey *survey;
    const char *common; /* the git directory with the hooks and the configuration */
    struct git_reference *references;
    bool writable; /* git may write its data there */
};

/* The resolved path, to be freed, whether or not it exists; NULL for NULL or after an error. */
static char *resolve(struct layers *layers, const char *path)
{
    struct path_walk walk;
    if (!path || layers->error)
        return NULL;
    layers->error = path_check(path, path_resolve(&walk, path), layers->problem);
    return layers->error ? NULL : string_format("%s", walk.path.data);
}

/* The common directory of a linked worktree, if that lists the worktree as its own. It is known by
 * its `config`, which no command can delete. */
static char *proven_common_directory(struct layers *layers, const char *tree, const char *git_dir)
{
    scoped_free char *list = file_parent(git_dir);
    if (path_beneath(git_dir, tree) || strcmp(strrchr(list, '/'), "/worktrees") != 0)
        return NULL;
    scoped_free char *marker = file_join(tree, ".git"), *common = file_parent(list);
    scoped_free char *named = git_dir_read_pointer(layers, git_dir, "gitdir", "");
    scoped_free char *back = resolve(layers, named);
    return back && strcmp(back, marker) == 0 && git_dir_type_of(layers, common, "config")
               ? file_parent(list)
               : NULL;
}

/* Returns whether the survey may go on. */
static bool count_directory(struct survey *survey, const char *directory)
{
    struct layers *layers = survey->layers;
    if (!layers->error && ++survey->directories > MAX_DIRECTORIES) {
        scoped_free char *parent = file_parent(directory);
        layers->error = problem_set(layers->problem, E2BIG,
                                    "%s: more than %d worktrees and submodules cannot be "
                                    "protected; run 'git worktree prune', or remove the "
                                    "directories there that are not in use",
                                    parent, MAX_DIRECTORIES);
    }
    return !layers->error;
}

static void protect_git_directory(struct layers *layers, const char *git_dir, bool writable)
{
    static const char *const names[] = {"hooks", "config", "config.worktree", "commondir"};
    struct source source = {.layer = LAYER_BUILTIN, .base = git_dir};
    if (writable && !layers->error)
        layers->error = builder_add_preset(layers->builder, &source, "repository", layers->problem);
    for (size_t i = 0; !writable && i < COUNT(names); i++)
        layers_deny_in(layers, git_dir, names[i], "can make git run commands");
}

static void for_each_child(const struct repository *repository, const char *directory,
                           void (*add)(const struct repository *repository, const char *child))
{
    struct layers *layers = repository->survey->layers;
    if (layers->error)
        return;
    scoped_dir DIR *listing = opendir(directory);
    for (const struct dirent *entry; listing && (errno = 0, entry = readdir(listing));) {
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        scoped_free char *child = file_join(directory, entry->d_name);
        mode_t type = git_dir_type_of(layers, directory, entry->d_name);
        if (type == S_IFDIR)
            add(repository, child);
        else if (type == S_IFLNK)
            protect_git_directory(layers, child, false);
        if (layers->error)
            return;
    }
    layers->error = path_check(directory, -errno, layers->problem);
}

/* A symlink in place of the directory may have been planted, so nothing is allowed through it. */
static void add_children(const struct repository *repository, const char *parent, const char *name,
                         void (*add)(const struct repository *repository, const char *child))
{
    struct layers *layers = repository->survey->layers;
    scoped_free char *directory = file_join(parent, name);
    mode_t type = git_dir_type_of(layers, parent, name);
    struct repository copy = *repository;
    copy.writable &= type == S_IFDIR;
    if (type == S_IFDIR || type == S_IFLNK)
        for_each_child(&copy, directory, add);
}

static void add_repository(struct survey *survey, const char *common, const char *known_tree,
                           bool writable);

/* A command can make a directory in `modules` or `worktrees`, so each denial or refusal that comes
 * of one says where it is. */
static void add_naming(const struct repository *repository, const char *git_dir, const char *name,
                       void (*add)(const struct repository *repository, const char *git_dir))
{
    struct layers *layers = repository->survey->layers;
    const char *outer = layers->found_through;
    scoped_free char *path = file_join(git_dir, name);
    const char *inside = path_beneath(path, layers->project->dirs.workspace);
    scoped_free char *shown = string_printable(inside && *inside ? inside + 1 : path);
    if (layers->error)
        return;
    layers->found_through = shown;
    add(repository, git_dir);
    layers->found_through = outer;
    if (layers->error && !strstr(layers->problem->text, git_dir)) {
        struct problem cause = *layers->problem;
        problem_set(layers->problem, -layers->error, "%s (found through %s)", cause.text, path);
    }
}

static void add_module_repository(const struct repository *parent, const char *git_dir)
{
    add_repository(parent->survey, git_dir, NULL, parent->writable);
}

/* A submodule's name may have slashes. Its `config` cannot be deleted, unlike its HEAD. */
static void add_module(const struct repository *parent, const char *directory)
{
    struct layers *layers = parent->survey->layers;
    mode_t config = git_dir_type_of(layers, directory, "config");
    if (config && config != S_IFDIR) {
        add_naming(parent, directory, "config", add_module_repository);
        return;
    }
    if (!config)
        layers_deny_in(layers, directory, "config", "would hide the submodules beside it");
    if (count_directory(parent->survey, directory))
        for_each_child(parent, directory, add_module);
}

/* Protects a work tree's `.git`, and the links on the way to what it names, which it returns. */
static char *protect_marker(struct layers *layers, const char *tree)
{
    scoped_free char *marker = file_join(tree, ".git");
    mode_t type = git_dir_type_of(layers, tree, ".git");
    char *named = git_dir_named(layers, tree, type);
    const char *reason = strcmp(tree, layers->project->dirs.workspace) == 0
                             ? marker_reason
                             : "tells git where its hooks are, so move this worktree, or move or "
                               "remove this submodule, outside the sandbox";
    if (type == S_IFDIR || !named) {
        if (type == S_IFREG)
            layers_deny(layers, OP_WRITE, marker, reason);
        return named;
    }
    if (strcmp(named, marker) != 0)
        layers_deny(layers, OP_WRITE, marker, reason);
    layers_deny_in(layers, named, "commondir", marker_reason);
    return named;
}

static bool is_new_tree(const struct survey *survey, const char *tree)
{
    for (size_t i = 0; i < survey->embedded_count; i++)
        if (strcmp(survey->embedded[i], tree) == 0)
            return false;
    return true;
}

/* Adds the submodules whose git directory is not in `modules`, and returns whether one was new.
 * Git may write only to one that is a `.git` directory in the workspace. A planted `.git` can name
 * any directory, so having been here never excuses a directory from another visit. */
static bool add_embedded(struct survey *survey, const struct git_reference *list, const char *tree,
                         const char *modules)
{
    struct layers *layers = survey->layers;
    size_t before = survey->embedded_count;
    for (; list && !layers->error; list = list->next) {
        if (list->kind != GIT_SUBMODULE)
            continue;
        scoped_free char *given = file_join(tree, list->value);
        scoped_free char *named = protect_marker(layers, given);
        scoped_free char *git_dir = resolve(layers, named);
        scoped_free char *path = git_dir ? resolve(layers, given) : NULL;
        if (!path || path_beneath(git_dir, modules) || !is_new_tree(survey, path))
            continue;
        bool writable = survey->workspace_writable && fnmatch("*/.git", git_dir, 0) == 0 &&
                        path_beneath(git_dir, layers->project->dirs.workspace) &&
                        git_dir_type_of(layers, git_dir, "config");
        if (strcmp(named, git_dir) != 0)
            layers_deny_in(layers, named, "commondir", marker_reason);
        survey->embedded[survey->embedded_count++] = string_format("%s", path);
        add_repository(survey, git_dir, path, writable);
    }
    return survey->embedded_count > before;
}

static bool has_submodules(const struct git_reference *list)
{
    while (list && list->kind != GIT_SUBMODULE)
        list = list->next;
    return list;
}

/* The configuration knows a submodule by its name, which is its path unless it was moved or named.
 * Only .gitmodules has that path, so it must then stay as it is. */
static void add_submodules(const struct repository *repository, const char *git_dir,
                           const char *tree)
{
    struct survey *survey = repository->survey;
    scoped_references struct git_reference *paths = NULL;
    scoped_free char *file = file_join(tree, ".gitmodules"),
                     *modules = file_join(git_dir, "modules");
    if (!has_submodules(repository->references))
        return;
    add_embedded(survey, repository->references, tree, modules);
    gitprograms_read_modules(survey->layers, file, &paths);
    if (add_embedded(survey, paths, tree, modules))
        layers_deny(survey->layers, OP_WRITE, file, "the only record of where a submodule is");
}

/* `known_tree` is NULL for a submodule, whose core.worktree names it, and for a bare repository. */
static void add_work_tree(const struct repository *repository, const char *git_dir,
                          const char *known_tree)
{
    struct survey *survey = repository->survey;
    struct layers *layers = survey->layers;
    scoped_references struct git_reference *own = NULL;
    scoped_free char *config = file_join(git_dir, "config.worktree");
    gitprograms_read(layers, config, &own);
    const struct git_reference *lists[] = {own, repository->references, survey->global};

    scoped_free char *tree = known_tree ? string_format("%s", known_tree) : NULL;
    for (size_t i = 0; i < COUNT(lists); i++)
        for (const struct git_reference *at = lists[i]; at && !tree; at = at->next)
            if (at->kind == GIT_WORK_TREE)
                tree = file_join(git_dir, at->value);

    scoped_free char *hooks = file_join(repository->common, "hooks");
    gitprograms_protect_hooks(layers, hooks, tree ? tree : git_dir);
    for (size_t i = 0; i < COUNT(lists); i++)
        gitprograms_protect(layers, lists[i], tree ? tree : git_dir);
    add_children(repository, git_dir, "modules", add_module);
    if (!tree)
        return;
    if (strcmp(tree, layers->project->dirs.workspace) != 0) {
        free(protect_marker(layers, tree));
        protect_nested_workspace(layers, tree);
        if (survey->uses_mise)
            managers_protect_mise(layers, tree);
    }
    layers->source = NULL;
    add_submodules(repository, git_dir, tree);
}

static bool writable_anyway(const struct base_dirs *dirs, const char *path)
{
    if (path_beneath(path, dirs->workspace))
        return true;
    const char *temporary =
        dirs->tmpdir && path_beneath(path, dirs->tmpdir) ? dirs->tmpdir : "/tmp";
    /* The home directory is not temporary, even if it is in /tmp. */
    return path_beneath(path, temporary) &&
           !(path_beneath(path, dirs->home) && path_beneath(dirs->home, temporary));
}

/* One with submodules is not: git itself removes it only by force. */
static bool is_removable(const struct repository *repository, const char *git_dir, const char *tree)
{
    struct layers *layers = repository->survey->layers;
    const struct base_dirs *dirs = &layers->project->dirs;
    scoped_free char *resolved = resolve(layers, tree);
    return repository->writable && resolved && strcmp(resolved, tree) == 0 &&
           writable_anyway(dirs, tree) && !path_beneath(dirs->workspace, tree) &&
           !git_dir_type_of(layers, git_dir, "modules");
}

static void add_linked_worktree(const struct repository *repository, const char *git_dir)
{
    struct layers *layers = repository->survey->layers;
    if (!count_directory(repository->survey, git_dir))
        return;
    scoped_free char *marker = git_dir_read_pointer(layers, git_dir, "gitdir", "");
    scoped_free char *tree = marker ? file_parent(marker) : NULL;
    protect_git_directory(layers, git_dir, repository->writable);
    if (!tree)
        return;
    scoped_free char *source = string_format(WORKTREE_RULES " %s", tree);
    if (is_removable(repository, git_dir, tree)) {
        layers->source = source;
        removable_add(layers, repository->common, git_dir, tree);
    }
    add_work_tree(repository, git_dir, tree);
    layers->source = NULL;
}

static void add_worktree_entry(const struct repository *repository, const char *git_dir)
{
    add_naming(repository, git_dir, "gitdir", add_linked_worktree);
}

static void add_repository(struct survey *survey, const char *common, const char *known_tree,
                           bool writable)
{
    if (!count_directory(survey, common))
        return;
    struct repository repository = {survey, common, NULL, writable};
    scoped_free char *config = file_join(common, "config");
    protect_git_directory(survey->layers, common, writable);
    gitprograms_read(survey->layers, config, &repository.references);
    add_work_tree(&repository, common, known_tree);
    add_children(&repository, common, "worktrees", add_worktree_entry);
    gitprograms_release(&repository.references);
}

/* Returns the common directory, to be freed, or NULL. */
static char *add_workspace_repository(struct survey *survey, const char *git_dir)
{
    struct layers *layers = survey->layers;
    const struct base_dirs *dirs = &layers->project->dirs;
    bool writable = survey->workspace_writable;
    scoped_free char *common = proven_common_directory(layers, dirs->workspace, git_dir);
    if (!common) {
        add_repository(survey, git_dir, dirs->workspace,
                       writable && writable_anyway(dirs, git_dir));
        /* A worktree that was moved by hand still uses its repository, though that lost track. */
        scoped_free char *named = git_dir_read_pointer(layers, git_dir, "commondir", "");
        common = resolve(layers, named);
        if (common)
            add_repository(survey, common, dirs->workspace, false);
        return string_format("%s", git_dir);
    }
    scoped_free char *main_tree = fnmatch("*/.git", common, 0) == 0 ? file_parent(common) : NULL;
    add_repository(survey, common, main_tree, writable);
    return string_format("%s", common);
}

void repository_protect(struct layers *layers)
{
    const struct base_dirs *dirs = &layers->project->dirs;
    const char *tree = dirs->workspace;
    scoped_free char **embedded = memory_allocate(MAX_DIRECTORIES + 1, sizeof *embedded);
    struct survey survey = {
        .layers = layers,
        .workspace_writable = dirs->workspace_named || !path_beneath(dirs->home, tree),
        .uses_mise = managers_uses_mise(layers),
        .embedded = embedded,
    };
    gitprograms_read_global(layers, &survey.global);
    if (survey.uses_mise)
        managers_protect_mise(layers, tree);

    scoped_free char *named = protect_marker(layers, tree);
    scoped_free char *git_dir = resolve(layers, named);
    scoped_free char *common = git_dir ? add_workspace_repository(&survey, git_dir) : NULL;
    if (!git_dir)
        gitprograms_protect(layers, survey.global, tree);
    removable_protect_removed(layers, common);

    struct jj_store store = jj_protect(layers, survey.workspace_writable);
    if (store.git_dir)
        add_repository(&survey, store.git_dir, store.tree, survey.workspace_writable);
    free(store.git_dir);
    free(store.tree);

    gitprograms_release(&survey.global);
    while (survey.embedded_count > 0)
        free(embedded[--survey.embedded_count]);
}
