/* Finds what stands in the way of a revert, before anything is touched. */
#include "tools/undo/check.h"

#include "policy/base/scoped.h"
#include "tools/command.h"
#include "tools/undo/model.h"
#include "tools/undo/retimed.h"

#include <fcntl.h>

struct check {
    struct effect *effect;
    const struct revert_request *request;
    struct problem *problem;
    uint64_t changes;
    int error;
    bool stopped;
};

static void report(struct check *check, enum obstacle obstacle, const char *path)
{
    const struct revert_request *request = check->request;
    check->stopped |= obstacle == OBSTACLE_DENIED || !request->force;
    if (request->obstacle)
        request->obstacle(obstacle, path, 0, request->context);
}

bool check_permits(const struct revert_request *request, enum op op, const char *path,
                   uint32_t mode)
{
    struct request asked = {op, path, .makes_directory = S_ISDIR(mode),
                            .makes_symlink = S_ISLNK(mode)};
    return !request->limit || policy_decide(request->limit, &asked).verdict == VERDICT_ALLOW;
}

static bool require(struct check *check, enum op op, const char *path, uint32_t mode)
{
    bool permitted = check_permits(check->request, op, path, mode);
    if (!permitted)
        report(check, OBSTACLE_DENIED, path);
    return permitted;
}

/* Such files come and go without a record, or are never removed by an undo. */
static bool is_no_conflict(const struct check *check, const char *path)
{
    return (check->request->skips && !policy_journals(check->request->skips, path)) ||
           is_in_git_objects(path);
}

/* A later run in the range may have changed the file through another of its names. */
static bool changed_through_link(const struct effect *effect, uint64_t device, uint64_t inode,
                                 uint32_t since_journal)
{
    const struct link_group *group = effect_group(effect, device, inode);
    return group && group->last_journal > since_journal;
}

/* Returns whether a directory is there. What the run created may be gone already. */
static bool check_as_left(struct check *check, const struct change *change)
{
    const char *path = change->later_path;
    char text[PATH_MAX] = "";
    struct file_ref file;
    struct stat status;
    if (cursor_reach(&check->effect->cursor, path, 0, &file) < 0 ||
        fstatat(file.directory, file.name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
        (S_ISLNK(status.st_mode) && readlinkat(file.directory, file.name, text, PATH_MAX - 1) < 0))
        status = (struct stat){0};
    struct file_version found = version_of_status(&status);
    found.link_text = text;
    if (change->later->left_by && (found.mode || change->earlier) &&
        !retimed_same(check->effect, found, change->net.after) &&
        !changed_through_link(check->effect, status.st_dev, status.st_ino,
                              change->later->left_by) &&
        (change->earlier || !is_no_conflict(check, path)))
        report(check, OBSTACLE_CHANGED, path);
    return S_ISDIR(status.st_mode);
}

static void check_vacant(struct check *check, const struct change *change)
{
    struct file_ref file;
    struct stat status;
    if (cursor_reach(&check->effect->cursor, change->vacant, 0, &file) < 0
            ? change->in_directory
            : fstatat(file.directory, file.name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
                  !is_in_git_objects(change->vacant))
        report(check, OBSTACLE_CHANGED, change->vacant);
}

static void check_nothing_added(struct check *check, const struct node *directory, const char *path)
{
    struct listed_entry *entries;
    long count = cursor_list(&check->effect->cursor, path, &entries);
    for (long i = 0; i < count; i++) {
        const struct node *known = node_find(directory, entries[i].name);
        if (!node_is_gone(known))
            continue;
        scoped_free char *child = path_child(path, entries[i].name);
        if (require(check, OP_DELETE, child, 0) && !is_no_conflict(check, child))
            report(check, OBSTACLE_ADDED, child);
    }
    cursor_free_list(entries, count);
}

static void check_saved(struct check *check, const struct stored_record *record, const char *path)
{
    struct file_state state = journal_parse(record).head.state;
    if (!S_ISREG(state.mode) || check->error)
        return;
    scoped_free char *saved = effect_saved_path(check->effect, record);
    struct stat status;
    bool exists = lstat(saved, &status) == 0 && S_ISREG(status.st_mode);
    if (exists && (uint64_t)status.st_size == state.size &&
        (status.st_ino != state.inode || (uint64_t)status.st_dev != state.device ||
         same_time(version_of_status(&status).modified, state.modified)))
        return;
    scoped_free char *what =
        string_format("its copy of %s %s", path, exists ? "has changed" : "is missing");
    uint32_t journal = effect_journal_of(check->effect, record);
    check->error = journal_damaged(check->effect->journals[journal - 1].reader.directory, what,
                                   check->problem);
}

static bool check_limit(struct check *check, const struct change *change)
{
    const struct net_change *net = &change->net;
    bool goes = net->after.mode && (net->moved_to || (net->before.mode ^ net->after.mode) & S_IFMT);
    /* A saved file has the name that it was saved under, which may not be the one that it gets. */
    const struct stored_record *saved = change->earlier ? change->earlier->saved : NULL;
    return (!net->before.mode || require(check, OP_WRITE, net->path, net->before.mode)) &&
           (!saved || require(check, OP_READ, journal_parse(saved).path, 0)) &&
           (!goes || require(check, OP_DELETE, change->later_path, 0));
}

static void check_change(const struct change *change, void *context)
{
    struct check *check = context;
    const struct node *earlier = change->earlier;
    check->changes++;
    if (change->net.lost && earlier && !earlier->metadata && !change->net.moved_to)
        return;
    if (earlier && earlier->saved)
        check_saved(check, earlier->saved, change->net.path);
    if (earlier && earlier->group && earlier->group->saved)
        check_saved(check, earlier->group->saved, change->net.path);
    if (!check_limit(check, change))
        return;
    if (change->vacant)
        check_vacant(check, change);
    if (!node_is_gone(change->later) && check_as_left(check, change) &&
        !S_ISDIR(change->net.before.mode))
        check_nothing_added(check, change->later, change->later_path);
}

static void check_interference(struct check *check, const struct interference *found)
{
    if (!selection_has(check->request->selection, found->path) ||
        is_no_conflict(check, found->path))
        return;
    if (found->record) {
        struct file_state state = journal_parse(found->record).head.state;
        const struct link_group *group = effect_group(check->effect, state.device, state.inode);
        if (group && group->last_journal > found->journal && group->metadata != found->record)
            return;
    }
    if (!found->left || !retimed_same(check->effect, found->found, sealed_version(found->left)))
        report(check, found->left ? OBSTACLE_CHANGED : OBSTACLE_ADDED, found->path);
}

int check_and_count(struct effect *effect, const struct revert_request *request, uint64_t *changes,
                    struct problem *problem)
{
    struct check check = {effect, request, problem, .changes = 0};
    effect_walk(effect, request->selection, request->limit || request->selection.count,
                check_change, &check);
    for (const struct interference *found = effect->interferences; found; found = found->next)
        check_interference(&check, found);
    *changes = check.changes;
    return check.error ?: check.stopped;
}

int revert_check(struct effect *effect, const struct revert_request *request,
                 struct problem *problem)
{
    uint64_t changes;
    return check_and_count(effect, request, &changes, problem);
}
