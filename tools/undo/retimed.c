/* Keeps and looks up the times that undos gave to files. */
#include "tools/undo/retimed.h"

#include "policy/base/scoped.h"
#include "tools/command.h"
#include "tools/file.h"
#include "tools/undo/model.h"

#include <fcntl.h>

#define KEY_SIZE offsetof(struct retimed_entry, earlier)

struct retimed {
    UT_hash_handle hh;
    struct retimed_entry entry;
};

void retimed_store(const char *directory, const void *entries, size_t size)
{
    scoped_free char *path = file_join(directory, RETIMED_FILE);
    scoped_fd int fd = size ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600) : -1;
    if (fd >= 0 && file_write_fd(fd, RETIMED_MAGIC, strlen(RETIMED_MAGIC)) == 0)
        file_write_fd(fd, entries, size);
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
        HASH_ADD(hh, effect->retimed, entry, KEY_SIZE, retimed);
    }
}

static void load_store(struct effect *effect)
{
    effect->retimed_loaded = true;
    scoped_free char *store = file_parent(effect->journals[0].reader.directory);
    scoped_dir DIR *dir = opendir(store);
    for (const struct dirent *entry; dir && (entry = readdir(dir));) {
        scoped_free char *path = command_format("%s/%s/" RETIMED_FILE, store, entry->d_name);
        if (entry->d_name[0] != '.')
            load_file(effect, path);
    }
}

static struct file_version first_version(const struct effect *effect, struct file_version version)
{
    for (unsigned left = HASH_COUNT(effect->retimed); left; left--) {
        struct retimed_entry key = {.size = version.size, .given = version.modified};
        struct retimed *found;
        HASH_FIND(hh, effect->retimed, &key, KEY_SIZE, found);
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
    if (!effect->retimed_loaded)
        load_store(effect);
    return version_same(first_version(effect, a), first_version(effect, b));
}

void retimed_free(struct effect *effect)
{
    HASH_CLEAR(hh, effect->retimed);
}
