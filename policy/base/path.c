/* Tells absence from failure, and walks up through parents and down through symlinks. */
#include "policy/base/path.h"

#include "policy/base/scoped.h"

#include <string.h>

#define LINK_LIMIT 40 /* the kernel's */

bool path_go_up(char *path)
{
    char *slash = strrchr(path, '/');
    if (!slash || strcmp(path, "/") == 0)
        return false;
    slash[slash == path] = '\0';
    return true;
}

static long read_link(void *context, const struct text *path, char target[PATH_MAX])
{
    (void)context;
    return or_errno(readlink(path->data, target, PATH_MAX - 1));
}

static void fail(struct path_walk *walk, int error)
{
    if (!walk->error)
        walk->error = error;
}

void path_walk_start(struct path_walk *walk, const char *directory, const char *name)
{
    struct text rest = text_start(walk->rest_buffer, sizeof walk->rest_buffer);
    text_add(&rest, name);
    walk->rest = rest.data;
    walk->path = text_start(walk->path_buffer, sizeof walk->path_buffer);
    if (name[0] != '/' && strcmp(directory, "/") != 0)
        text_add(&walk->path, directory);
    walk->target[0] = '\0';
    walk->links = 0;
    walk->unseen = 0;
    walk->error = rest.overflowed ? -ENAMETOOLONG : 0;
    walk->read_link = read_link;
    walk->context = NULL;
}

static void walk_up(struct path_walk *walk)
{
    path_go_up(walk->path.data);
    if (strcmp(walk->path.data, "/") == 0)
        walk->path.data[0] = '\0';
    walk->path.length = strlen(walk->path.data);
    if (walk->path.length < walk->unseen)
        walk->unseen = 0;
}

static void follow(struct path_walk *walk)
{
    size_t length = strlen(walk->target), rest = strlen(walk->rest);
    if (walk->links == LINK_LIMIT || length + rest >= sizeof walk->rest_buffer) {
        fail(walk, walk->links == LINK_LIMIT ? -ELOOP : -ENAMETOOLONG);
        return;
    }
    walk->links++;
    memmove(walk->rest_buffer + length, walk->rest, rest + 1);
    walk->rest = memcpy(walk->rest_buffer, walk->target, length);
    if (walk->target[0] == '/')
        walk->path = text_start(walk->path_buffer, sizeof walk->path_buffer);
    else
        walk_up(walk);
}

static bool is_at_link(struct path_walk *walk)
{
    if (walk->error || walk->unseen || !walk->read_link)
        return false;
    long length = walk->read_link(walk->context, &walk->path, walk->target);
    if (path_is_absent((int)length))
        walk->unseen = walk->path.length;
    else if (length < 0 && length != -EINVAL)
        fail(walk, (int)length);
    walk->target[length > 0 ? length : 0] = '\0';
    return length > 0;
}

bool path_walk_next(struct path_walk *walk)
{
    if (walk->target[0])
        follow(walk);
    walk->target[0] = '\0';
    while (*(walk->rest += strspn(walk->rest, "/"))) {
        const char *name = walk->rest;
        size_t length = strcspn(name, "/");
        walk->rest += length;
        if (length == 2 && name[0] == '.' && name[1] == '.') {
            walk_up(walk);
        } else if (length != 1 || name[0] != '.') {
            text_add(&walk->path, "/");
            text_add_bytes(&walk->path, name, length);
            if (walk->path.overflowed)
                fail(walk, -ENAMETOOLONG);
            if (is_at_link(walk))
                return true;
        }
    }
    if (walk->path.length == 0)
        text_add(&walk->path, "/");
    return false;
}

void path_walk_stop(struct path_walk *walk)
{
    walk->target[0] = '\0';
    walk->read_link = NULL;
    path_walk_next(walk);
}

int path_resolve(struct path_walk *walk, const char *path)
{
    path_walk_start(walk, "/", path);
    while (path_walk_next(walk))
        continue;
    return walk->error;
}

bool path_is_absent(int error)
{
    return error == -ENOENT || error == -ENOTDIR;
}

/* The last file on the way to `path` that can be seen, which is the one that caused a failure. */
static const char *find_obstacle(struct path_walk *walk, const char *path, struct stat *info)
{
    path_resolve(walk, path);
    *info = (struct stat){0};
    while (lstat(walk->path.data, info) < 0 && path_go_up(walk->path.data))
        continue;
    return walk->path.data;
}

int path_refuse(const char *path, int error, struct problem *problem)
{
    struct path_walk walk;
    struct stat info;
    const char *obstacle = find_obstacle(&walk, path, &info);
    bool is_directory = S_ISDIR(info.st_mode);
    const char *advice = "see what is wrong with: ls -ld ";
    if (error == -EACCES && info.st_uid == geteuid())
        advice = is_directory ? "mend it with: chmod u+rwx " : "mend it with: chmod u+r ";
    else if (error == -ELOOP && S_ISLNK(info.st_mode))
        advice = "remove the symlink with: rm ";
    else if (error == -ENOTCONN)
        advice = "its file system has gone; unmount it, after finding it with: findmnt -T ";
    else if (error == -EMFILE)
        advice = "raise the limit with: ulimit -n 1024";

    char shown[600];
    struct text name = text_start(shown, sizeof shown);
    text_add_printable(&name, path);
    problem_set(problem, -error, "cannot read %s%s: %s; ", shown, name.overflowed ? "..." : "",
                error == -ENODEV ? "Not a regular file" : strerror(-error));
    size_t used = strlen(problem->text);
    struct text remedy = text_start(problem->text + used, sizeof problem->text - used);
    text_add(&remedy, error == -ENAMETOOLONG ? "shorten the path or its symlinks" : advice);
    if (error != -EMFILE && error != -ENAMETOOLONG)
        text_add_shell_word(&remedy, obstacle);
    return error;
}

static bool is_in_closed_directory_of_another(const char *path)
{
    struct path_walk walk;
    struct stat info;
    const char *obstacle = find_obstacle(&walk, path, &info);
    return S_ISDIR(info.st_mode) && info.st_uid != geteuid() && access(obstacle, X_OK) < 0;
}

int path_check(const char *path, int error, struct problem *problem)
{
    if (!error || path_is_absent(error) ||
        (error == -EACCES && is_in_closed_directory_of_another(path)))
        return 0;
    return path_refuse(path, error, problem);
}

int path_lstat(const char *path, struct stat *info, struct problem *problem)
{
    if (lstat(path, info) == 0)
        return 0;
    *info = (struct stat){0};
    return path_check(path, -errno, problem);
}

/* The length of the directories that two paths start with, less the last slash. */
static size_t common_length(const char *one, const char *other)
{
    size_t length = 0;
    for (size_t i = 0; one[i] && one[i] == other[i]; i++)
        length = one[i] == '/' ? i : length;
    return length;
}

bool path_is_outside_workspaces(const char *path, const char *home)
{
    size_t length = (size_t)(strrchr(path, '/') - path);
    return strncmp(path, home, length) == 0 && (home[length] == '/' || !home[length]);
}

bool path_link_is_suspect(const char *link, const char *end, const char *home)
{
    if (path_is_outside_workspaces(link, home))
        return false;
    if (path_beneath(link, end) || path_beneath(home, end))
        return true;
    /* Dotfile managers link one dot file to another. */
    const char *in_home = path_beneath(link, home);
    return !(in_home && in_home[1] == '.') && strstr(end + common_length(link, end), "/.");
}
