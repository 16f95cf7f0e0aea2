/*
 * Shows what runs changed. A journal holds only earlier content, so what a run left is found in
 * the journals that follow it, or else in the file itself.
 */
#include "tools/undo/diff.h"

#include "policy/base/scoped.h"
#include "policy/base/text.h"
#include "tools/undo/change_list.h"
#include "tools/undo/patch.h"
#include "tools/undo/select.h"

#include <string.h>
#include <sys/stat.h>

#define scoped_effect __attribute__((cleanup(release_effect)))

struct comparison {
    const struct undo_job *job;
    struct effect *trees[2]; /* by patch_side: all journals from that moment on */
    const char *root;        /* to which the patch's names are relative */
    struct patch *patch;
    struct formatter notes;
    long long git_files, hidden;
    int error;
    struct problem *problem;
};

static void release_effect(struct effect **effect)
{
    if (*effect)
        effect_free(*effect);
}

/* `git apply` passes over what comes before a patch's first header. */
static void note(struct comparison *comparison, const char *path, const char *text)
{
    format_add(&comparison->notes, STYLE_PLAIN, "# ");
    format_path(&comparison->notes, STYLE_PLAIN, path);
    format_line(&comparison->notes, ": %s", text);
}

static bool has_content(uint32_t mode)
{
    return S_ISREG(mode) || S_ISLNK(mode);
}

static bool is_same(const struct file_version *one, const struct file_version *other)
{
    return (one->mode & S_IFMT) == (other->mode & S_IFMT) &&
           (S_ISLNK(one->mode)
                ? strcmp(one->link_text, other->link_text) == 0
                : one->size == other->size &&
                      !memcmp(&one->modified, &other->modified, sizeof one->modified));
}

struct version {
    const char *path;
    const struct file_version *recorded;
    struct file_version found;
    const struct node *node;
};

static void add_version(struct comparison *comparison, enum patch_side side,
                        const struct version *version)
{
    if (!version->node || !has_content(version->found.mode) || comparison->error)
        return;
    const char *name = version->path + (comparison->root[1] ? strlen(comparison->root) : 0) + 1;
    scoped_fd int fd =
        S_ISREG(version->found.mode) ? effect_open(comparison->trees[side], version->node) : -1;
    int error = S_ISLNK(version->found.mode)
                    ? patch_add_symlink(comparison->patch, side, name, version->found.link_text)
                : fd < 0
                    ? fd
                    : patch_add_file(comparison->patch, side, name, version->recorded->mode, fd);
    if (error && error != -EEXIST)
        comparison->error = problem_set(comparison->problem, -error,
                                        "cannot compare %s: %s; --stat lists the files",
                                        version->path, strerror(-error));
}

static bool is_in_patch(const struct comparison *comparison, const char *path)
{
    return path_beneath(path, comparison->root) && !change_git_length(path);
}

static void compare_versions(struct comparison *comparison, struct version versions[2])
{
    bool exact = true;
    for (int side = PATCH_BEFORE; side <= PATCH_AFTER; side++) {
        struct version *version = &versions[side];
        if (!has_content(version->recorded->mode) || !is_in_patch(comparison, version->path))
            continue;
        version->node = effect_earlier(comparison->trees[side], version->path, &version->found);
        exact &= version->node && is_same(version->recorded, &version->found);
    }
    /* The file may since have been moved to, and changed in, a place that a sandbox may not read.
     */
    bool shown = exact || (!comparison->job->inside && versions[PATCH_AFTER].node);
    if (!exact)
        note(comparison, versions[PATCH_AFTER].path,
             shown ? "changed since outside any run, and shown with those changes"
                   : "not shown, as it has changed since outside any run that has ended");
    for (int side = PATCH_BEFORE; shown && side <= PATCH_AFTER; side++)
        add_version(comparison, side, &versions[side]);
}

static void compare(const struct net_change *change, void *context)
{
    struct comparison *comparison = context;
    const char *from = change->path, *to = change->moved_to ? change->moved_to : from;
    uint32_t before = change->before.mode, after = change->after.mode;
    if ((!before || S_ISDIR(before)) && (!after || S_ISDIR(after)))
        return;
    if (!job_may_read(comparison->job, from) || !job_may_read(comparison->job, to))
        comparison->hidden++;
    else if (change_git_length(from) && change_git_length(to))
        comparison->git_files++;
    else if (change->lost)
        note(comparison, from, "not shown, as it could not be saved");
    else if (!has_content(before) && !has_content(after))
        note(comparison, from, "not shown, as it is a special file");
    else if (!is_in_patch(comparison, from) && !is_in_patch(comparison, to))
        note(comparison, from, "outside the workspace; name it after -- to see it");
    else
        compare_versions(comparison, (struct version[]){{from, .recorded = &change->before},
                                                        {to, .recorded = &change->after}});
}

static int load_trees(const struct history *history, struct effect **before, struct effect **after,
                      struct problem *problem)
{
    scoped_free const char **directories = memory_allocate(history->count, sizeof *directories);
    size_t count = 0, later = 0;
    for (size_t i = 0; i < history->count; i++) {
        const struct history_entry *entry = &history->entries[i];
        if (entry->selected || (count > 0 && !entry->running && !entry->damaged))
            directories[count++] = entry->directory;
        later = entry->selected ? count : later;
    }
    return effect_load(directories, count, before, problem)
               ?: effect_load(directories + later, count - later, after, problem);
}

static const char *choose_root(const struct undo_job *job)
{
    struct selection selection = job->request->selection;
    for (size_t i = 0; i < selection.count; i++)
        if (!path_beneath(selection.paths[i], job->project->dirs.workspace))
            return "/";
    return job->project->dirs.workspace;
}

static int print_patch(const struct undo_job *job, const struct history *history,
                       struct effect *effect, struct problem *problem)
{
    scoped_effect struct effect *before = NULL, *after = NULL;
    scoped_patch struct patch patch = {0};
    int error =
        load_trees(history, &before, &after, problem) ?: patch_begin(job->project, &patch, problem);
    if (error)
        return error;
    struct comparison comparison = {job,
                                    {before, after},
                                    choose_root(job),
                                    &patch,
                                    .notes = {.out = job->output->out, .dirs = job->output->dirs},
                                    .problem = problem};
    effect_visit(effect, job->request->selection, true, compare, &comparison);
    if (comparison.git_files) {
        format_add(&comparison.notes, STYLE_PLAIN, "# ");
        format_count(&comparison.notes, STYLE_PLAIN, comparison.git_files, "file");
        format_line(&comparison.notes, " in .git changed too");
    }
    if (comparison.hidden)
        format_line(&comparison.notes,
                    "# %lld not shown: the policy does not let this sandbox read them",
                    comparison.hidden);
    return comparison.error ?: patch_write(job->project, &patch, job->output->out, problem);
}

static void print_list(const struct undo_job *job, const struct history *history,
                       struct effect *effect)
{
    scoped_change_list struct change_list list =
        effect ? change_list_make(job, effect) : (struct change_list){0};
    if (job->request->json) {
        json_auto_t *object =
            json_pack("{so so}", "runs", effect ? change_runs_to_json(history) : json_array(),
                      "changes", change_list_to_json(&list));
        json_dumpf(object, job->output->out, JSON_COMPACT | JSON_ENSURE_ASCII);
        format_end_line(job->output);
    } else if (effect) {
        format_add(job->output, STYLE_PLAIN, "Changes of ");
        change_runs_print(history, job->output);
        format_line(job->output, ":");
        change_list_print(&list, WORDING_EACH_CHANGE, job->output);
    }
}

int diff_print(const struct undo_job *job, struct history *history)
{
    struct problem problem;
    scoped_effect struct effect *effect = NULL;
    int error = select_journals(job, history, &problem);
    if (error == -ENOENT)
        print_list(job, history, NULL);
    if (error == -ENOENT || error == -ESTALE)
        return job_fail(job, &problem, error == -ENOENT ? 0 : EXIT_UNTOUCHED);
    if (!error)
        error = select_effect(history, false, &effect, &problem);
    if (!error && (job->request->stat || job->request->json))
        print_list(job, history, effect);
    else if (!error)
        error = print_patch(job, history, effect, &problem);
    return error ? job_fail(job, &problem, EXIT_ERROR) : 0;
}
