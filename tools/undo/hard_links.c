/* Restores a file with several names once, and makes its other names links to it again. */
#include "tools/undo/hard_links.h"

#include "policy/base/scoped.h"
#include "tools/undo/retimed.h"

static bool lacks_names(const struct link_group *group)
{
    return group && group->names && !group->on_disk &&
           group->names < journal_parse(group->metadata).head.state.links;
}

static bool has_saved_content(struct effect *effect, const struct stored_record *record,
                              const char *path)
{
    scoped_fd int saved = effect_open_saved(effect, record);
    scoped_fd int present = cursor_open(&effect->cursor, path);
    return same_content(saved, present);
}

struct candidate {
    struct effect *effect;
    const char *path;
    struct stat status;
    struct link_group *group;
};

static bool is_older_than_seal(const struct candidate *candidate)
{
    const struct effect *effect = candidate->effect;
    struct journal_time sealed = effect->journals[effect->count - 1].seal.head.time;
    struct timespec changed = candidate->status.st_ctim;
    return changed.tv_sec != sealed.seconds ? changed.tv_sec < sealed.seconds
                                            : changed.tv_nsec < sealed.nanoseconds;
}

/* The number may be another file's by now, and the file may have been edited since. */
static bool had_inode(uint64_t inode, void *context)
{
    struct candidate *candidate = context;
    struct effect *effect = candidate->effect;
    struct link_group *group = effect_group(effect, (uint64_t)candidate->status.st_dev, inode);
    if (!lacks_names(group) || !group->last_saved)
        return false;
    struct parsed_record last = journal_parse(group->last_saved);
    struct file_version found = version_of_status(&candidate->status), saved = found;
    saved.size = last.head.state.size;
    saved.modified = last.head.state.modified;
    if ((found.mode ^ last.head.state.mode) & S_IFMT)
        return false;
    bool is_as_saved = S_ISREG(found.mode)
                           ? retimed_same(effect, found, saved) &&
                                 has_saved_content(effect, group->last_saved, candidate->path)
                           : found.size == saved.size && same_time(found.modified, saved.modified);
    if (is_as_saved || (inode == candidate->status.st_ino && is_older_than_seal(candidate)))
        candidate->group = group;
    return candidate->group;
}

/* The group that a file belongs to, if that lacks a name for it. */
static struct link_group *identify(struct effect *effect, const char *path)
{
    struct candidate candidate = {effect, .path = path};
    if (cursor_lstat(&effect->cursor, path, &candidate.status) == 0 &&
        !had_inode(candidate.status.st_ino, &candidate))
        retimed_any_inode(effect, candidate.status.st_ino, version_of_status(&candidate.status),
                          had_inode, &candidate);
    return candidate.group;
}

static void adopt(struct effect *effect, struct link_group *group, const char *path)
{
    struct node *node = effect->root;
    for (size_t length; *path; path += length) {
        length = strcspn(++path, "/");
        node = node_child(effect, node, path, length);
    }
    if (node->earlier_name && !node->group) {
        node->group = group;
        group->on_disk = true;
    }
}

static void search(struct effect *effect, const char *path, uint64_t device, size_t *missing)
{
    struct listed_entry *entries;
    long count = cursor_list(&effect->cursor, path, &entries);
    for (long i = 0; i < count && *missing; i++) {
        bool may_be_directory = entries[i].type == DT_DIR || entries[i].type == DT_UNKNOWN;
        if (!may_be_directory && !lacks_names(effect_group(effect, device, entries[i].inode)) &&
            !retimed_has_inode(effect, entries[i].inode))
            continue;
        scoped_free char *child = path_child(path, entries[i].name);
        struct link_group *group = entries[i].type == DT_DIR ? NULL : identify(effect, child);
        if (group) {
            adopt(effect, group, child);
            *missing -= group->on_disk;
        } else if (may_be_directory) {
            search(effect, child, device, missing);
        }
    }
    cursor_free_list(entries, count);
}

void hard_links_search(struct effect *effect, const char *workspace)
{
    struct stat status;
    if (!effect->groups || cursor_lstat(&effect->cursor, workspace, &status) < 0)
        return;
    size_t missing = 0;
    for (const struct link_group *group = effect->groups; group; group = group->hh.next)
        missing += lacks_names(group) && group->key.device == (uint64_t)status.st_dev;
    if (missing)
        search(effect, workspace, (uint64_t)status.st_dev, &missing);
}

int hard_links_restore_kept(struct apply *apply, const struct node *file, const char *path)
{
    struct link_group *group = file->group;
    struct stat status, first;
    scoped_image struct image image = NO_IMAGE;
    int error = cursor_lstat(&apply->effect->cursor, path, &status)
                    ?: image_from_records(apply, group->saved, group->metadata, &image);
    if (error)
        return error;
    if (group->path && cursor_lstat(&apply->effect->cursor, group->path, &first) == 0 &&
        first.st_ino == status.st_ino)
        return 0;
    bool is_regular = S_ISREG(status.st_mode);
    if (!is_regular || !group->saved) {
        if (is_regular && (uint64_t)status.st_size != image.state.size)
            image.state.mode &= ~(S_ISUID | S_ISGID);
        error = apply_metadata(apply, path, &image);
    } else if (has_saved_content(apply->effect, group->saved, path)) {
        error = apply_metadata(apply, path, &image);
    } else if (group->rewritten || file->saved) {
        error = apply_rewrite(apply, path, &image) ?: apply_present_time(apply, path);
    } else {
        return 0; /* someone else has edited it, so the names that were removed get a copy */
    }
    if (!error && !group->path)
        group->path = path;
    return error;
}

int hard_links_restore_name(struct apply *apply, const struct node *file, const char *path,
                            bool was_file)
{
    struct link_group *group = file->group;
    if (group->path && apply_link(apply, group->path, path) == 0)
        return 0;
    scoped_image struct image image = NO_IMAGE;
    int error = image_from_records(apply, group->saved ? group->saved : file->saved,
                                   group->metadata, &image)
                    ?: apply_file(apply, path, &image, was_file);
    if (!error && !group->path)
        group->path = path;
    return error;
}
