/*
 * A command that may not write a file can still stage other content for it, which a later checkout
 * writes. It can also stage a nested repository, which `git status` then enters.
 */
#include "tools/report/staged.h"

#include "policy/base/file.h"
#include "policy/base/scoped.h"
#include "tools/command.h"
#include "tools/formats/git_config.h"
#include "tools/formats/git_index.h"
#include "tools/project/git_dir.h"

#include <fcntl.h>
#include <string.h>

enum { INDEX_LIMIT = 256 << 20, CONFIG_LIMIT = 4 << 20 };
#define OPEN_FLAGS (O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)
#define scoped_index __attribute__((cleanup(gitindex_release)))

void staged_start(struct staged *staged, const char *workspace)
{
    scoped_free char *marker = file_join(workspace, ".git");
    *staged = (struct staged){.git_dir = open(marker, OPEN_FLAGS | O_DIRECTORY), .index = -1};
    scoped_free char *named =
        staged->git_dir < 0 && errno == ENOTDIR ? git_dir_find(workspace) : NULL;
    if (named)
        staged->git_dir = open(named, OPEN_FLAGS | O_DIRECTORY);
    if (staged->git_dir >= 0)
        staged->index = openat(staged->git_dir, "index", OPEN_FLAGS);
    if (staged->index >= 0)
        fstat(staged->index, &staged->status);
}

void staged_release(struct staged *staged)
{
    scoped_close(&staged->git_dir);
    scoped_close(&staged->index);
}

/* Times have a coarse grain, so an index that was changed just before the start may seem the same
 * after a change in place. Git never makes one. */
bool staged_has_changed(const struct staged *staged)
{
    struct stat now;
    if (staged->git_dir < 0)
        return false;
    if (fstatat(staged->git_dir, "index", &now, 0) < 0)
        return errno != ENOENT;
    return now.st_ino != staged->status.st_ino || now.st_size != staged->status.st_size ||
           now.st_ctime != staged->status.st_ctime;
}

static int read_open_file(int fd, size_t limit, char **data, size_t *size)
{
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0 || !S_ISREG(status.st_mode))
        return -EINVAL;
    return (size_t)status.st_size > limit ? -EFBIG : file_read_fd(fd, limit, data, size);
}

static void note_hash(const struct git_setting *setting, void *hash_size)
{
    if (gitconfig_is(setting, "extensions.objectformat") && setting->value)
        *(size_t *)hash_size =
            strcmp(setting->value, "sha256") == 0 ? GIT_SHA256_SIZE : GIT_SHA1_SIZE;
}

static size_t hash_size_of(int git_dir)
{
    bool linked = faccessat(git_dir, "commondir", F_OK, 0) == 0;
    scoped_fd int fd = openat(git_dir, linked ? "../../config" : "config", OPEN_FLAGS);
    scoped_free char *text = NULL;
    size_t size, hash_size = GIT_SHA1_SIZE;
    if (read_open_file(fd, CONFIG_LIMIT, &text, &size) == 0)
        gitconfig_parse(text, size, note_hash, &hash_size);
    return hash_size;
}

struct shared_index {
    int git_dir;
    char **data;
};

static int load_shared(const char *name, const char **data, size_t *size, void *context)
{
    const struct shared_index *shared = context;
    scoped_fd int fd = openat(shared->git_dir, name, OPEN_FLAGS);
    int error = read_open_file(fd, INDEX_LIMIT, shared->data, size);
    *data = *shared->data;
    return error;
}

static int read_index(int git_dir, int fd, struct git_index *index)
{
    scoped_free char *data = NULL, *shared = NULL;
    size_t size = 0;
    return read_open_file(fd, INDEX_LIMIT, &data, &size)
               ?: gitindex_parse(data, size, hash_size_of(git_dir), load_shared,
                                 &(struct shared_index){git_dir, &shared}, index);
}

int staged_read_index(const char *workspace, struct git_index *index)
{
    __attribute__((cleanup(staged_release))) struct staged staged;
    staged_start(&staged, workspace);
    return read_index(staged.git_dir, staged.index, index);
}

static bool has_same(const struct git_index *index, const struct git_entry *entry)
{
    const struct git_entry *other = gitindex_find(index, entry->path);
    for (; other && other < index->entries + index->count && strcmp(other->path, entry->path) == 0;
         other++)
        if (other->mode == entry->mode && memcmp(other->id, entry->id, sizeof entry->id) == 0)
            return true;
    return false;
}

/* Whether a sparse index has one entry for a directory above the path. */
static bool is_collapsed(const struct git_index *index, const char *path)
{
    scoped_free char *parent = string_format("%s", path);
    for (char *slash; (slash = strrchr(parent, '/')); *slash = '\0') {
        slash[1] = '\0';
        if (gitindex_find(index, parent))
            return true;
    }
    return false;
}

static bool is_protected(const struct policy *policy, const char *path)
{
    return policy_decide(policy, &(struct request){.op = OP_WRITE, .path = path}).verdict ==
           VERDICT_DENY;
}

/* Staging what the user wrote in a protected file is ordinary work. */
static bool is_from_file(const struct git_entry *entry, const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && entry->inode == (uint32_t)status.st_ino &&
           entry->size == (uint32_t)status.st_size && entry->mtime == (uint32_t)status.st_mtime;
}

static const char *judge_entry(const struct policy *policy, const struct git_index *before,
                               const struct git_entry *entry, char *path)
{
    static const char changed[] = "a change to a protected file staged or committed";
    const struct git_entry *old = gitindex_find(before, entry->path);
    if (entry->mode == GIT_MODE_SPARSE_DIRECTORY) {
        path[strlen(path) - 1] = '\0';
        enum cover cover = policy_cover(policy, OP_WRITE, path);
        return old && (cover == COVER_NONE || cover == COVER_MIXED) ? changed : NULL;
    }
    if (entry->mode == GIT_MODE_GITLINK && !(old && old->mode == GIT_MODE_GITLINK)) {
        scoped_free char *config = file_join(path, ".git/config");
        if (access(config, F_OK) == 0 && !is_protected(policy, config))
            return "a repository that it added to the workspace's as a gitlink";
    }
    if (!is_protected(policy, path) || is_from_file(entry, path))
        return NULL;
    return entry->skip_worktree && is_collapsed(before, entry->path) ? NULL : changed;
}

void staged_inspect(const struct staged *staged, const struct policy *policy,
                    void (*visit)(const char *finding, const char *path, void *context),
                    void *context)
{
    const char *workspace = policy_workspace(policy);
    scoped_index struct git_index before = {0}, after = {0};
    scoped_fd int fd = openat(staged->git_dir, "index", OPEN_FLAGS);
    if (read_index(staged->git_dir, fd, &after) < 0) {
        visit("an index that cannot be inspected", workspace, context);
        return;
    }
    /* If the old index was overwritten in place, every entry counts as new. */
    struct stat old, now;
    if (staged->index < 0 || fstat(staged->index, &old) < 0 ||
        old.st_size != staged->status.st_size || old.st_mtime != staged->status.st_mtime ||
        (fstat(fd, &now) == 0 && now.st_ino == old.st_ino) ||
        read_index(staged->git_dir, staged->index, &before) < 0)
        gitindex_release(&before);

    for (size_t i = 0; i < after.count; i++) {
        const struct git_entry *entry = &after.entries[i];
        if (has_same(&before, entry))
            continue;
        scoped_free char *path = string_format("%s/%s", workspace, entry->path);
        const char *finding = judge_entry(policy, &before, entry, path);
        bool gitlink = finding && entry->mode == GIT_MODE_GITLINK;
        scoped_free char *shown = string_format("%s%s", path, gitlink ? "/.git" : "");
        if (finding)
            visit(finding, shown, context);
    }
    for (size_t i = 0; i < before.count; i++) {
        const struct git_entry *entry = &before.entries[i];
        if (entry->mode == GIT_MODE_SPARSE_DIRECTORY || gitindex_find(&after, entry->path))
            continue;
        scoped_free char *path = string_format("%s/%s", workspace, entry->path);
        if (is_protected(policy, path) && access(path, F_OK) == 0)
            visit("the removal of a protected file staged or committed", path, context);
    }
}
