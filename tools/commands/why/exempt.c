/* Finds the files that a run started from here could open without any rule. */
#include "interpose/own_settings.h"
#include "policy/base/file.h"
#include "policy/base/scoped.h"
#include "policy/base/text.h"
#include "tools/commands/why/why.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#define LINK_LIMIT 40

/* The descriptor that a chain of symlinks ends at, as /dev/stdout does at 1; or -1. */
static int descriptor_behind(const char *link, const char *own_proc)
{
    scoped_free char *path = string_format("%s", link);
    for (int links = 0; links < LINK_LIMIT; links++) {
        char directory[PATH_MAX], target[PATH_MAX] = "";
        scoped_free char *parent = file_parent(path);
        if (!realpath(parent, directory) || readlink(path, target, sizeof target - 1) < 0)
            break;
        const char *rest = path_beneath(directory, own_proc);
        if (rest && strcmp(strrchr(directory, '/'), "/fd") == 0)
            return (int)strtol(strrchr(path, '/') + 1, NULL, 10);
        free(path);
        path = file_join(directory, target);
    }
    return -1;
}

static bool is_inherited_for(int fd, enum op op, const char *path)
{
    int flags = fcntl(fd, F_GETFL), access = flags & O_ACCMODE;
    if (flags < 0 || fcntl(fd, F_GETFD) & FD_CLOEXEC)
        return false;
    struct stat status;
    if (stat(path, &status) < 0)
        return true; /* a pipe or the like, which has no path for a rule to match */
    return !S_ISDIR(status.st_mode) &&
           (access == O_RDWR || access == (op == OP_WRITE ? O_WRONLY : O_RDONLY));
}

static bool is_own_terminal(const char *path)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++) {
        const char *name = ttyname(fd);
        if (name && strcmp(name, path) == 0)
            return true;
    }
    return false;
}

static bool is_own_setting(const char *path, const char *own_proc)
{
    static const char *const settings[] = {OWN_PROC_SETTINGS};
    for (size_t i = 0; i < COUNT(settings) && path_beneath(path, own_proc); i++)
        if (strcmp(strrchr(path, '/') + 1, settings[i]) == 0)
            return true;
    return false;
}

const char *why_exempt(enum op op, const struct resolved *resolved)
{
    if (op != OP_READ && op != OP_WRITE)
        return NULL;
    scoped_free char *own_proc = string_format("/proc/%d", (int)getpid());
    if (resolved->link &&
        is_inherited_for(descriptor_behind(resolved->link, own_proc), op, resolved->path))
        return "a command may reopen a descriptor that it was started with";
    if (is_own_terminal(resolved->path))
        return "a command may use its own terminal";
    if (op == OP_WRITE && is_own_setting(resolved->path, own_proc))
        return "a process may change its own settings in /proc";
    return NULL;
}
