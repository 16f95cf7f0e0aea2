/* Keeps and looks up the times that undos gave to files. */
#include "tools/undo/retimed.h"

#include "policy/base/file.h"
#include "policy/base/scoped.h"
#include "tools/command.h"
#include "tools/undo/model.h"

#include <fcntl.h>

#define KEY_SIZE offsetof(struct retimed_entry, earlier)

void retimed_store(const char *directory, const void *entries, size_t size)
{
    scoped_free char *path = file_join(directory, RETIMED_FILE);
    scoped_fd int fd = size ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600) : -1;
    if (fd >= 0 && file_write_fd(fd, RETIMED_MAGIC, strlen(RETIMED_MAGIC)) == 0)
        file_write_fd(fd, entries, size);
}

static struct retimed *find_inode(const struct effect *effect, uint64_t inode)
{
    struct retimed *found;
    unsigned char key[sizeof inode];
    memcpy(key, &inode, sizeof key);
    HASH_FIND(hh, effect->renumbered, key, sizeof key, found);
    return found;
}

static void load_file(struct effect *effect, const char *path)
{
    scoped_free char *bytes = NULL;
    size_t size, at = strlen(RETIMED_MAGIC);
    if (file_read(path, SIZE_MAX, &bytes, &size) < 0 || strncmp(bytes, RETIMED_MAGIC, at) != 0)
        return;
    for (; size - at >= sizeof(struct retimed_entry); at += sizeof(struct retimed_entry)) {
        struct retimed *retimed = effect_allocate(effect, sizeof *retimed);
        memcpy(&retimed->entry, bytes + at, sizeof retimed->entry);
        struct retimed *first = find_inode(effect, retimed->entry.inode);
        if (first) {
            retimed->same_inode = first->same_inode;
            first->same_inode = retimed;
        } else if (retimed->entry.inode) {
            HASH_ADD(hh, effect->renumbered, entry.inode, sizeof(uint64_t), retimed);
        } else {
            HASH_ADD(hh, effect->retimed, entry, KEY_SIZE, retimed);
        }
    }
}

static void load_store(struct effect *effect)
{
    if (effect->retimed_loaded)
        return;
    effect->retimed_loaded = true;
    scoped_free char *store = file_parent(effect->journals[0].reader.directory);
    scoped_dir DIR *dir = opendir(store);
    for (const struct dirent *entry; dir && (entry = readdir(dir));) {
        scoped_free char *path = string_format("%s/%s/" RETIMED_FILE, store, entry->d_name);
        if (entry->d_name[0] != '.')
            load_file(effect, path);
    }
}

static struct file_version first_version(const struct effect *effect, struct file_version version)
{
    for (unsigned left = HASH_COUNT(effect->retimed); left; left--) {
        unsigned char key[KEY_SIZE];
        memcpy(key, &(struct retimed_entry){version.size, .given = version.modified}, KEY_SIZE);
        struct retimed *found;
        HASH_FIND(hh, effect->retimed, key, KEY_SIZE, found);
        if (!found)
            break;
        version.modified = found->entry.earlier;
    }
    return version;
}

bool retimed_same(struct effect *effect, struct file_version a, struct file_version b)
{
    if (version_same(a, b))
        return true;
    load_store(effect);
    return version_same(first_version(effect, a), first_version(effect, b));
}

bool retimed_has_inode(struct effect *effect, uint64_t inode)
{
    load_store(effect);
    return find_inode(effect, inode);
}

bool retimed_any_inode(struct effect *effect, uint64_t inode, struct file_version version,
                       bool (*visit)(uint64_t inode, void *context), void *context)
{
    load_store(effect);
    bool found = false;
    for (struct retimed *step = find_inode(effect, inode); step && !found;
         step = step->same_inode) {
        struct file_version restored = version;
        restored.size = step->entry.size;
        restored.modified = step->entry.given;
        if (step->visited || restored.size != version.size ||
            !same_time(first_version(effect, restored).modified,
                       first_version(effect, version).modified))
            continue;
        step->visited = true; /* numbers are used again, so there can be a cycle */
        found = visit(step->entry.earlier_inode, context) ||
                retimed_any_inode(effect, step->entry.earlier_inode, version, visit, context);
        step->visited = false;
    }
    return found;
}
