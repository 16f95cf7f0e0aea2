/* Resolves a path a component at a time, with readlink, which is not hooked. */
#include "interpose/preload/best_effort/resolve.h"

#include "interpose/preload/best_effort/collector.h"
#include "policy/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define MOST_LINKS 40

/* What is left to resolve stands at the end of the buffer, so that a link can be read before it. */
struct walk {
    struct spot *spot;
    const char *given;
    size_t length; /* of the spot's path, in which the root is "" */
    char buffer[PATH_MAX + 256];
    char *rest;
    int links;
};

static int start_at(struct spot *spot, int dirfd)
{
    if (dirfd != AT_FDCWD)
        return spot_name_descriptor(dirfd, spot->path);
    return getcwd(spot->path, sizeof spot->path) ? 0 : -ENOENT;
}

static void cut(struct walk *walk, size_t length)
{
    walk->spot->path[walk->length = length] = '\0';
}

static void go_up(struct walk *walk)
{
    const char *slash = strrchr(walk->spot->path, '/');
    cut(walk, slash ? slash - walk->spot->path : 0);
}

static int follow(struct walk *walk, size_t length)
{
    struct spot *spot = walk->spot;
    if (++walk->links > MOST_LINKS)
        return -ELOOP;
    /* Too long to hold here, though the kernel might take it: it cannot be judged. */
    if (walk->buffer + length == walk->rest)
        return -EACCES;
    bool relative = walk->buffer[0] != '/';
    if (relative && path_beneath(spot->path, "/proc") && memchr(walk->buffer, ':', length))
        return -ENXIO;
    int refusal = alone_settle(
        &(struct question){spot->origin, walk->given, {.op = spot->op, .path = spot->path}, true});
    walk->rest = memmove(walk->rest - length, walk->buffer, length);
    if (relative)
        go_up(walk);
    else
        cut(walk, 0);
    return refusal;
}

static int enter(struct walk *walk, const char *name, size_t size)
{
    struct spot *spot = walk->spot;
    if (walk->length + size + 2 > sizeof spot->path)
        return -EACCES;
    spot->path[walk->length] = '/';
    memcpy(spot->path + walk->length + 1, name, size);
    cut(walk, walk->length + 1 + size);

    int descriptor = *walk->rest ? -1 : spot_descriptor_at(spot->path);
    if (descriptor >= 0)
        spot->descriptor = descriptor;
    ssize_t length = readlink(spot->path, walk->buffer, walk->rest - walk->buffer);
    bool last = !walk->rest[strspn(walk->rest, "/")];
    spot->exists = length >= 0 || errno == EINVAL;
    if (!spot->exists)
        return errno == ENOENT && last ? 0 : -ENOENT;
    return length > 0 && (spot->follows || !last) ? follow(walk, length) : 0;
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

int spot_find(struct spot *spot, struct name name)
{
    const char *given = name.path ? name.path : "";
    size_t size = strlen(given) + 1;
    if (size > PATH_MAX)
        return -ENAMETOOLONG;
    spot->exists = true;
    spot->descriptor = *given ? -1 : name.dirfd;
    spot->path[0] = '\0';
    if (*given != '/' && start_at(spot, name.dirfd) != 0)
        return -ENOENT;

    struct walk walk;
    walk.spot = spot;
    walk.given = name.path;
    walk.links = 0;
    walk.rest = memcpy(walk.buffer + sizeof walk.buffer - size, given, size);
    cut(&walk, spot->path[0] && spot->path[1] ? strlen(spot->path) : 0);
    int error = walk_on(&walk);
    if (walk.length == 0)
        memcpy(spot->path, "/", 2);
    if (!error)
        spot_respell(spot);
    return error;
}

int spot_number(const char *rest)
{
    size_t digits = rest && *rest ? strspn(rest + 1, "0123456789") : 0;
    if (digits == 0 || digits > 9 || rest[1 + digits])
        return -1;
    int number = 0;
    while (*++rest)
        number = 10 * number + (*rest - '0');
    return number;
}
