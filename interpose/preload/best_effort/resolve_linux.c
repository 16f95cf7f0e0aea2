/* What resolving a path needs of Linux: procfs. */
#include "interpose/preload/best_effort/resolve.h"

#include "policy/base/text.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define DELETED " (deleted)"

int resolved_path_name_descriptor(int fd, char path[PATH_MAX])
{
    char link[48];
    struct text text = text_start(link, sizeof link);
    text_add(&text, "/proc/self/fd/");
    text_add_number(&text, fd);
    ssize_t length = readlink(link, path, PATH_MAX - 1);
    if (length <= 0 || path[0] != '/')
        return -ENOENT;
    path[length] = '\0';
    ssize_t mark = length - strlen(DELETED);
    return mark > 0 && strcmp(path + mark, DELETED) == 0 && access(path, F_OK) != 0 ? -ENOENT : 0;
}

int resolved_path_descriptor_at(const char *path)
{
    if (!path_beneath(path, "/proc"))
        return -1;
    char own[48];
    struct text text = text_start(own, sizeof own);
    text_add(&text, "/proc/");
    text_add_number(&text, getpid());
    text_add(&text, "/fd");
    return resolved_path_number(path_beneath(path, own));
}

void resolved_path_respell(struct resolved_path *resolved)
{
    (void)resolved;
}
