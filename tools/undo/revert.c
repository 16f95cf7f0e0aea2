/*
 * Makes the disk match the earlier tree, in four passes: what was moved is set aside under a
 * temporary name, which frees it from the order of the moves; each path is made what it was; hard
 * links are made; and directories get their modes and times, innermost first.
 */
#include "tools/undo/revert.h"

#include "policy/base/scoped.h"
#include "policy/base/text.h"
#include "tools/command.h"
#include "tools/undo/apply.h"
#include "tools/undo/check.h"
#include "tools/undo/hard_links.h"
#include "tools/undo/retimed.h"

#include <utlist.h>

/* The journal looks through all such trees for each change, so there must not be many. */
#define SMALLEST_NEW_TREE 64

/* In the order in which they are done. */
enum task_kind { TASK_KEPT_LINK, TASK_NEW_LINK, TASK_DIRECTORY, TASK_KINDS };

struct task {
    struct task *prev, *next;
    const struct node *file;
    bool was_file, is_copy;
    char path[];
};

struct restore {
    struct apply apply;
    struct effect *effect;
    struct selection selection;
    struct task *tasks[TASK_KINDS];
    struct problem *problem;
    uint64_t failures;
    int error;
    bool denied;
};

static bool succeeded(struct restore *restore, const char *path, int error)
{
    const struct revert_request *request = restore->apply.request;
    if (!error)
        return true;
    if (request->obstacle)
        request->obstacle(OBSTACLE_FAILED, path, -error, request->context);
    if (!restore->failures++)
        restore->error = problem_set(restore->problem, -error,
                                     "cannot restore %s: %s. The saved files are kept: remove the "
                                     "cause and run the command again to finish",
                                     path, strerror(-error));
    return false;
}

static struct task *defer(struct restore *restore, enum task_kind kind, const struct node *file,
                          const char *path)
{
    struct task *task = effect_allocate(restore->effect, sizeof *task + strlen(path) + 1);
    task->file = file;
    memcpy(task->path, path, strlen(path) + 1);
    DL_APPEND(restore->tasks[kind], task);
    return task;
}

/* It is in the innermost directory around it that stays where it is. */
static char *aside_path(const struct node *file, uint32_t number)
{
    const struct node *stable = file->parent;
    for (const struct node *outer = file->parent; outer; outer = outer->parent)
        if (outer->earlier_name != outer)
            stable = outer->parent;
    scoped_free char *directory = node_later_path(stable);
    return apply_temporary(directory, true, number);
}

static void move_aside(struct restore *restore, struct node *file, const char *path)
{
    uint32_t number = ++restore->apply.temporaries;
    scoped_free char *aside = aside_path(file, number);
    int error = apply_rename(&restore->apply, path, aside);
    if (error == -ENOENT || error == -ENOTDIR) /* someone else removed it, and this is forced */
        file->left = effect_allocate(restore->effect, sizeof *file->left + 1);
    else if (succeeded(restore, path, error))
        file->set_aside = number;
}

/* While a file is set aside, the sandbox that asked for the revert must gain no access to it. */
static void check_move(struct restore *restore, struct node *file, const char *path)
{
    scoped_free char *aside = aside_path(file, 0), *earlier_path = node_earlier_path(file);
    if (!apply_may_stage(&restore->apply, aside, path) ||
        !apply_may_stage(&restore->apply, aside, earlier_path)) {
        const struct revert_request *request = restore->apply.request;
        restore->denied = true;
        if (request->obstacle)
            request->obstacle(OBSTACLE_DENIED, path, 0, request->context);
    }
}

/* `carried` says that its directory is, or will be put, where it was. A moved file with only one of
 * its two paths selected stays: it is copied from, or removed. */
static void each_move(struct restore *restore, struct node *file, const char *path, bool carried,
                      void (*visit)(struct restore *, struct node *, const char *))
{
    bool moves = false;
    carried &= file->earlier_name == file;
    if (!carried && file->earlier_name && selection_has(restore->selection, path)) {
        scoped_free char *earlier_path = node_earlier_path(file);
        carried = moves = selection_has(restore->selection, earlier_path);
    }
    for (struct node *child = file->children; child; child = child->hh.next) {
        scoped_free char *child_path = path_child(path, child->name);
        if (strlen(child_path) < PATH_MAX)
            each_move(restore, child, child_path, carried, visit);
    }
    if (moves && !node_is_gone(file) && !restore->failures)
        visit(restore, file, path);
}

static bool bring_back(struct restore *restore, const struct node *file, const char *path)
{
    struct apply *apply = &restore->apply;
    scoped_free char *aside = aside_path(file, file->set_aside);
    return succeeded(restore, path,
                     apply_parents(apply, path)
                         ?: apply_remove(apply, path) ?: apply_rename(apply, aside, path));
}

/* On other content, as after --force, neither the old time nor a set-id bit would be right. */
static int restore_metadata(struct restore *restore, const struct node *file, const char *path,
                            const struct stat *status)
{
    scoped_image struct image image = NO_IMAGE;
    image_set_metadata(&image, file->metadata);
    struct file_version found = version_of_status(status), left = node_after(file);
    left.mode = found.mode;
    if (S_ISREG(found.mode) && !retimed_same(restore->effect, found, left)) {
        image.state.mode &= ~(S_ISUID | S_ISGID);
        image.state.modified = found.modified;
    } else if (S_ISREG(found.mode) && same_time(left.modified, image.state.modified)) {
        image.state.modified = found.modified;
    }
    return apply_metadata(&restore->apply, path, &image);
}

/* The earlier state of a file that is on disk, but stays where it is. */
static int image_of_moved(struct restore *restore, const struct node *file, struct image *image)
{
    scoped_free char *source = node_later_path(file);
    int error = image_from_disk(&restore->apply, source, image);
    uint32_t mode = image->state.mode;
    if (!error && file->metadata) {
        image_set_metadata(image, file->metadata);
        error = (mode ^ image->state.mode) & S_IFMT ? -ESTALE : 0;
        image->state.mode &= S_ISDIR(mode) ? ~0U : mode | ~(S_ISUID | S_ISGID);
    }
    return error;
}

static void restore_file(struct restore *restore, const struct node *file, const char *path,
                         bool in_place, bool was_file)
{
    struct stat status;
    if (in_place && (file->metadata || file->group || was_file))
        in_place =
            cursor_lstat(&restore->effect->cursor, path, &status) == 0 &&
            (!node_before(file).mode || !((status.st_mode ^ node_before(file).mode) & S_IFMT));
    scoped_image struct image image = NO_IMAGE;
    int error = 0;
    if (file->group && (in_place || file->saved)) {
        defer(restore, in_place ? TASK_KEPT_LINK : TASK_NEW_LINK, file, path)->was_file = was_file;
    } else if (file->saved) {
        error = image_from_records(&restore->apply, file->saved, file->metadata, &image)
                    ?: apply_file(&restore->apply, path, &image, was_file);
    } else if (in_place) {
        error = file->metadata ? restore_metadata(restore, file, path, &status) : 0;
        if (!error && was_file && S_ISREG(status.st_mode))
            error = apply_present_time(&restore->apply, path);
    } else if (file->on_disk && !file->set_aside && !node_is_gone(file)) {
        scoped_free char *source = node_later_path(file);
        if (strcmp(source, path) != 0 && restore->selection.count)
            error = image_of_moved(restore, file, &image)
                        ?: apply_file(&restore->apply, path, &image, was_file);
    }
    succeeded(restore, path, error);
}

static int finish_directory(struct restore *restore, const struct task *task)
{
    const struct node *directory = task->file;
    scoped_image struct image image = NO_IMAGE;
    struct stat status;
    if (cursor_lstat(&restore->effect->cursor, task->path, &status) < 0 || !S_ISDIR(status.st_mode))
        return 0;
    if (directory->metadata)
        image_set_metadata(&image, directory->metadata);
    else if (task->is_copy && directory->on_disk && image_of_moved(restore, directory, &image) < 0)
        return -ESTALE;
    struct journal_time time = image.state.modified;
    if (directory->dated_by_entry)
        time = journal_parse(directory->dated).head.parent_modified;
    /* A directory that stayed has had its entries changed, and its time should say so. */
    if (!task->is_copy && directory->children && !restore->apply.request->old_times)
        time = version_of_status(&status).modified;
    if (image.state.mode) {
        image.state.modified = time;
        return apply_metadata(&restore->apply, task->path, &image);
    }
    if (directory->dated && check_permits(restore->apply.request, OP_WRITE, task->path, 0))
        return apply_time(&restore->apply, task->path, time);
    return 0;
}

static void restore_path(struct restore *restore, struct node *file, struct node *present,
                         const char *path, bool keep_additions);

static void restore_entry(struct restore *restore, const char *directory, const char *name,
                          struct node *file, struct node *present, bool keep_additions)
{
    scoped_free char *path = path_child(directory, name);
    if (strlen(path) < PATH_MAX)
        restore_path(restore, file, present, path, keep_additions);
}

/* A later commit may refer to an object that the run made, so a repository keeps its objects. */
static void restore_entries(struct restore *restore, struct node *directory, struct node *present,
                            const char *path, bool keep_additions)
{
    keep_additions |= directory && directory == present && is_git_objects(path);
    if (present && present != directory && !present->set_aside)
        for (struct node *child = present->children; child; child = child->hh.next)
            if (!node_find(directory, child->name))
                restore_entry(restore, path, child->name, NULL, child, keep_additions);
    if (present && present != directory && present->set_aside)
        present = NULL;
    for (struct node *name = directory ? directory->children : NULL; name; name = name->hh.next)
        restore_entry(restore, path, name->name, name->earlier, node_find(present, name->name),
                      keep_additions);
}

static bool is_lock_file(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot && strcmp(dot, ".lock") == 0;
}

/* Whether a selected path beneath this one existed. */
static bool is_needed(const struct restore *restore, const char *path)
{
    for (size_t i = 0; i < restore->selection.count; i++) {
        const char *selected = restore->selection.paths[i];
        if (path_beneath(selected, path) &&
            node_before(node_earlier_at(restore->effect, selected)).mode)
            return true;
    }
    return false;
}

/* A directory on the way to a selected path is made if it is missing, and otherwise left alone. */
static void pass_through(struct restore *restore, struct node *file, struct node *present,
                         const char *path, bool keep_additions)
{
    struct stat status;
    bool is_made = file && file != present && is_needed(restore, path) &&
                   cursor_lstat(&restore->effect->cursor, path, &status) == -ENOENT;
    if (is_made && !succeeded(restore, path, apply_directory(&restore->apply, path, 0777)))
        return;
    restore_entries(restore, file, present, path, keep_additions);
    if (is_made)
        defer(restore, TASK_DIRECTORY, file, path)->is_copy = true;
}

/* The number of files in a tree, or -1 if any is not simply made from the store. */
static long count_saved(const struct node *file)
{
    if (!file->saved || file->on_disk || file->group)
        return -1;
    long count = 1;
    for (const struct node *name = file->children; name && count > 0; name = name->hh.next) {
        long more = name->earlier ? count_saved(name->earlier) : 0;
        count = more < 0 ? -1 : count + more;
    }
    return count;
}

/* One record for a whole deleted tree saves three system calls for each file in it. */
static int make_directory(struct apply *apply, const struct node *directory, const char *path)
{
    if (journal_covers(apply->journal, path) && count_saved(directory) >= SMALLEST_NEW_TREE &&
        apply_new_tree(apply, path) == 0)
        return 0;
    return apply_directory(apply, path, directory->metadata ? 0700 : 0777);
}

/* `file` is what the path was. `present` is what the runs left there, as far as is known. */
static void restore_path(struct restore *restore, struct node *file, struct node *present,
                         const char *path, bool keep_additions)
{
    struct apply *apply = &restore->apply;
    if (!selection_has(restore->selection, path)) {
        if (selection_is_beneath(restore->selection, path))
            pass_through(restore, file, present, path, keep_additions);
        return;
    }
    if (file && node_is_gone(file) && !file->left_by)
        file = NULL; /* it was only looked for */
    if (file != present || (file && file->metadata))
        apply_advance(apply);
    if (!file) {
        if (present && !node_is_gone(present) && !present->set_aside &&
            (!keep_additions || is_lock_file(path)))
            succeeded(restore, path, apply_remove(apply, path));
        return;
    }
    bool was_file = file != present && S_ISREG(node_after(present).mode);
    if (file->set_aside && !bring_back(restore, file, path))
        return;
    if (file->set_aside)
        present = file;
    bool in_place = file == present && !node_is_gone(file);
    uint32_t mode = node_before(file).mode;
    if (mode ? !S_ISDIR(mode) : !file->children) {
        restore_file(restore, file, path, in_place, was_file);
        return;
    }
    if (!in_place && !succeeded(restore, path, make_directory(apply, file, path)))
        return;
    restore_entries(restore, file, present, path, keep_additions);
    if (!in_place || file->metadata || (file->dated && apply->request->old_times))
        defer(restore, TASK_DIRECTORY, file, path)->is_copy = !in_place && !node_is_gone(file);
}

static void restore_all(struct restore *restore)
{
    struct apply *apply = &restore->apply;
    struct node *root = restore->effect->root;
    each_move(restore, root, "", true, move_aside);
    if (restore->failures)
        return;
    restore_entries(restore, root, root, "", false);
    for (const struct task *task = restore->tasks[TASK_KEPT_LINK]; task; task = task->next)
        succeeded(restore, task->path, hard_links_restore_kept(apply, task->file, task->path));
    for (const struct task *task = restore->tasks[TASK_NEW_LINK]; task; task = task->next)
        succeeded(restore, task->path,
                  hard_links_restore_name(apply, task->file, task->path, task->was_file));
    for (const struct task *task = restore->tasks[TASK_DIRECTORY]; task; task = task->next)
        succeeded(restore, task->path, finish_directory(restore, task));
    if (apply->done < apply->total) {
        apply->done = apply->total - 1;
        apply_advance(apply);
    }
}

int revert(struct effect *effect, const struct revert_request *request,
           struct seal_summary *summary, struct problem *problem)
{
    struct restore restore = {
        {effect, request, .done = 0}, effect, request->selection, .problem = problem};
    struct apply *apply = &restore.apply;
    *summary = (struct seal_summary){0};
    for (size_t i = 0; i < request->selection.count; i++)
        effect_earlier(effect, request->selection.paths[i], &(struct file_version){0});
    int result = check_and_count(effect, request, &apply->total, problem);
    if (!result && request->limit)
        each_move(&restore, effect->root, "", true, check_move);
    if (result || restore.denied)
        return result ?: 1;
    if (request->workspace && !request->limit && !request->selection.count)
        hard_links_search(effect, request->workspace);
    cursor_release(&effect->cursor);

    scoped_free char *retimed = NULL;
    size_t retimed_size = 0;
    apply->journal = journal_new(&request->own, NULL);
    apply->retimed = open_memstream(&retimed, &retimed_size);
    if (apply->journal && apply->retimed) {
        apply_start(apply);
        restore_all(&restore);
    } else {
        succeeded(&restore, "the files", -ENOMEM);
    }
    cursor_release(&effect->cursor);
    effect->cursor = (struct cursor){0};
    if (apply->retimed && fclose(apply->retimed) == 0)
        retimed_store(request->own.directory, retimed, retimed_size);
    journal_free(apply->journal);

    /* Without its seal the revert only seems unfinished, and running it again changes nothing. */
    struct problem ignored;
    seal_write(request->own.directory, restore.failures || apply->unsaved, summary, &ignored);
    summary->incomplete |= restore.failures || apply->unsaved;
    return restore.error;
}
