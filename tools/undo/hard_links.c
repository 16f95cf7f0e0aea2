/* Restores a file with several names once, and makes its other names links to it again. */
#include "tools/undo/hard_links.h"

#include "policy/base/scoped.h"

static bool lacks_names(const struct link_group *group)
{
    return group && group->names && !group->on_disk &&
           group->names < journal_parse(group->metadata).head.state.links;
}

static bool has_saved_content(struct effect *effect, const struct link_group *group,
                              const char *path)
{
    scoped_fd int saved = effect_open_saved(effect, group->saved);
    scoped_fd int present = cursor_open(&effect->cursor, path);
    return same_content(saved, present);
}

/* The number may be another file's by now, and the file may have been edited since. */
static bool is_the_file(struct effect *effect, const struct link_group *group, const char *path)
{
    struct file_state state = journal_parse(group->metadata).head.state;
    struct journal_time sealed = effect->journals[effect->count - 1].seal.head.time;
    struct stat status;
    if (cursor_lstat(&effect->cursor, path, &status) < 0 ||
        (uint64_t)status.st_dev != state.device || (status.st_mode ^ state.mode) & S_IFMT)
        return false;
    if (status.st_ctim.tv_sec != sealed.seconds ? status.st_ctim.tv_sec < sealed.seconds
                                                : status.st_ctim.tv_nsec < sealed.nanoseconds)
        return true;
    return status.st_mode == state.mode && S_ISREG(state.mode) && group->saved &&
           same_time(version_of_status(&status).modified, state.modified) &&
           has_saved_content(effect, group, path);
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
        struct link_group *group = effect_group(effect, device, entries[i].inode);
        if (!lacks_names(group) && entries[i].type != DT_DIR && entries[i].type != DT_UNKNOWN)
            continue;
        scoped_free char *child = path_child(path, entries[i].name);
        if (lacks_names(group) && is_the_file(effect, group, child)) {
            adopt(effect, group, child);
            *missing -= group->on_disk;
        } else {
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
    } else if (has_saved_content(apply->effect, group, path)) {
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
