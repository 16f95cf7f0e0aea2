/* Compares files, and recognizes git's object store. */
#include "policy/base/scoped.h"
#include "tools/command.h"
#include "tools/undo/model.h"

#define OBJECTS "/objects"

bool same_time(struct journal_time a, struct journal_time b)
{
    return a.seconds == b.seconds && a.nanoseconds == b.nanoseconds;
}

bool same_content(int a, int b)
{
    char left[16 << 10], right[sizeof left];
    for (off_t at = 0;;) {
        ssize_t size = pread(a, left, sizeof left, at);
        if (size < 0 || pread(b, right, sizeof right, at) != size ||
            memcmp(left, right, (size_t)size) != 0)
            return false;
        if (size == 0)
            return true;
        at += size;
    }
}

struct file_version version_of_status(const struct stat *status)
{
    return (struct file_version){status->st_mode,
                                 (uint64_t)status->st_size,
                                 {status->st_mtim.tv_sec, status->st_mtim.tv_nsec},
                                 ""};
}

bool version_same(struct file_version a, struct file_version b)
{
    return a.mode == b.mode && strcmp(a.link_text, b.link_text) == 0 &&
           (!S_ISREG(a.mode) || (a.size == b.size && same_time(a.modified, b.modified)));
}

static bool is_git_directory(const char *path, size_t length)
{
    if (length >= strlen(".git") && memcmp(path + length - strlen(".git"), ".git", 4) == 0)
        return true;
    scoped_free char *head = string_format("%.*s/HEAD", (int)length, path);
    scoped_free char *refs = string_format("%.*s/refs", (int)length, path);
    return access(head, F_OK) == 0 && access(refs, F_OK) == 0;
}

bool is_git_objects(const char *path)
{
    const char *name = strrchr(path, '/');
    return name && strcmp(name, OBJECTS) == 0 && is_git_directory(path, (size_t)(name - path));
}

bool is_in_git_objects(const char *path)
{
    for (const char *at = path; (at = strstr(at, OBJECTS "/")); at++)
        if (is_git_directory(path, (size_t)(at - path)))
            return true;
    return false;
}
