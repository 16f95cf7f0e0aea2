/* Resolves a path a component at a time, with readlink, which is not hooked. */
#include "interpose/preload/best_effort/resolve.h"

#include "interpose/preload/best_effort/collector.h"
#include "policy/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define MAX_SYMLINKS 40

/* What is left to resolve stands at the end of the buffer, so that a link can be read before it. */
struct walk {
    struct resolved_path *resolved;
    const char *given;
    size_t length; /* of resolved->path, in which the root is "" */
    char buffer[PATH_MAX + 256];
    char *rest;
    int links;
};

static int start_at(struct resolved_path *resolved, int dirfd)
{
    if (dirfd != AT_FDCWD)
        return resolved_path_name_descriptor(dirfd, resolved->path);
    return getcwd(resolved->path, sizeof resolved->path) ? 0 : -ENOENT;
}

static void cut(struct walk *walk, size_t length)
{
    walk->resolved->path[walk->length = length] = '\0';
}

static void go_up(struct walk *walk)
{
    const char *slash = strrchr(walk->resolved->path, '/');
    cut(walk, slash ? slash - walk->resolved->path : 0);
}

static int follow(struct walk *walk, size_t length)
{
    struct resolved_path *resolved = walk->resolved;
    if (++walk->links > MAX_SYMLINKS)
        return -ELOOP;
    /* Too long for the buffer, though the kernel might take it, so it cannot be checked. */
    if (walk->buffer + length == walk->rest)
        return -EACCES;
    bool relative = walk->buffer[0] != '/';
    if (relative && path_beneath(resolved->path, "/proc") && memchr(walk->buffer, ':', length))
        return -ENXIO;
    int refusal = best_effort_authorize(&(struct collector_request){
        resolved->site, walk->given, {.op = resolved->op, .path = resolved->path}, true});
    walk->rest = memmove(walk->rest - length, walk->buffer, length);
    if (relative)
        go_up(walk);
    else
        cut(walk, 0);
    return refusal;
}

static int enter(struct walk *walk, const char *name, size_t size)
{
    struct resolved_path *resolved = walk->resolved;
    if (walk->length + size + 2 > sizeof resolved->path)
        return -EACCES;
    resolved->path[walk->length] = '/';
    memcpy(resolved->path + walk->length + 1, name, size);
    cut(walk, walk->length + 1 + size);

    int descriptor = *walk->rest ? -1 : resolved_path_descriptor_at(resolved->path);
    if (descriptor >= 0)
        resolved->descriptor = descriptor;
    ssize_t length = readlink(resolved->path, walk->buffer, walk->rest - walk->buffer);
    bool last = !walk->rest[strspn(walk->rest, "/")];
    resolved->exists = length >= 0 || errno == EINVAL;
    if (!resolved->exists)
        return errno == ENOENT && last ? 0 : -ENOENT;
    return length > 0 && (resolved->follows || !last) ? follow(walk, length) : 0;
}

static int walk_on(struct walk *walk)
{
    int error = 0;
    while (!error && *(walk->rest += strspn(walk->rest, "/"))) {
        const char *name = walk->rest;
        size_t size = strcspn(name, "/");
        walk->rest += size;
        if (size == 2 && name[0] == '.' && name[1] == '.')
            go_up(walk);
        else if (size != 1 || name[0] != '.')
            error = enter(walk, name, size);
    }
    return error;
}

int resolved_path_find(struct resolved_path *resolved, struct path_at name)
{
    const char *given = name.path ? name.path : "";
    size_t size = strlen(given) + 1;
    if (size > PATH_MAX)
        return -ENAMETOOLONG;
    resolved->exists = true;
    resolved->descriptor = *given ? -1 : name.dirfd;
    resolved->path[0] = '\0';
    if (*given != '/' && start_at(resolved, name.dirfd) != 0)
        return -ENOENT;

    struct walk walk;
    walk.resolved = resolved;
    walk.given = name.path;
    walk.links = 0;
    walk.rest = memcpy(walk.buffer + sizeof walk.buffer - size, given, size);
    cut(&walk, resolved->path[0] && resolved->path[1] ? strlen(resolved->path) : 0);
    int error = walk_on(&walk);
    if (walk.length == 0)
        memcpy(resolved->path, "/", 2);
    if (!error)
        resolved_path_respell(resolved);
    return error;
}
