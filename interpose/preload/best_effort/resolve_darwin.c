/* What resolving a path needs of macOS, whose usual file system takes a name in any letter case. */
#include "interpose/preload/best_effort/resolve.h"

#include "policy/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/attr.h>
#include <unistd.h>

int resolved_path_name_descriptor(int fd, char path[PATH_MAX])
{
    return fcntl(fd, F_GETPATH, path) == 0 ? 0 : -ENOENT;
}

int resolved_path_descriptor_at(const char *path)
{
    return resolved_path_number(path_beneath(path, "/dev/fd"));
}

/* This also undoes a firmlink: /System/Volumes/Data/Users is /Users. */
void resolved_path_respell(struct resolved_path *resolved)
{
    struct attrlist wanted = {.bitmapcount = ATTR_BIT_MAP_COUNT, .commonattr = ATTR_CMN_FULLPATH};
    struct {
        uint32_t length;
        attrreference_t path;
        char room[PATH_MAX];
    } reply;
    char *missing = resolved->exists ? strchr(resolved->path, '\0') : strrchr(resolved->path, '/');
    char first = *missing;
    *missing = '\0';
    int failed = getattrlist(resolved->path, &wanted, &reply, sizeof reply, FSOPT_NOFOLLOW);
    *missing = first;
    if (failed || resolved->descriptor >= 0)
        return;
    const char *found = (const char *)&reply.path + reply.path.attr_dataoffset;
    size_t length = strlen(found), tail = strlen(missing) + 1;
    if (length > 1 && length + tail <= PATH_MAX) {
        memmove(resolved->path + length, missing, tail);
        memcpy(resolved->path, found, length);
    }
}
