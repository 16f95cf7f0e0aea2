/* Makes and removes a run's spare directory, under Cordon's state where no other run can reach it.
 */
#include "tools/project/spare.h"

#include "policy/base/file.h"
#include "policy/base/scoped.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>

#define MOST_DEPTH 32
#define PRUNE_ONE_IN 256
#define PRUNE_AFTER_SECONDS (24 * 60 * 60)

void spare_make(struct project *project)
{
    scoped_free char *parent = file_join(project->state_dir, "spare");
    for (int tries = 0; tries < 2; tries++) {
        project->spare_dir = file_join(parent, "XXXXXX");
        if (mkdtemp(project->spare_dir))
            return;
        free(project->spare_dir);
        project->spare_dir = NULL;
        file_make_directories(parent, 0700);
    }
}

/* A run locks its directory if its processes need the certificates in it. */
static bool is_in_use(int parent, const char *name)
{
    scoped_fd int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    return fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK;
}

/* By descriptor and never through a link, since a sandbox could write here. With `before`, only
 * what was last changed before that time goes. */
static void empty(int parent, const char *name, time_t before, int depth)
{
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    scoped_dir DIR *dir = fd < 0 ? NULL : fdopendir(fd);
    for (const struct dirent *entry; dir && (entry = readdir(dir));) {
        const char *child = entry->d_name;
        struct stat status;
        if (strcmp(child, ".") == 0 || strcmp(child, "..") == 0 ||
            (before && (fstatat(fd, child, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
                        status.st_ctime >= before || is_in_use(fd, child))) ||
            unlinkat(fd, child, AT_REMOVEDIR) == 0 || unlinkat(fd, child, 0) == 0)
            continue;
        if (depth < MOST_DEPTH)
            empty(fd, child, 0, depth + 1);
        unlinkat(fd, child, AT_REMOVEDIR);
    }
}

void spare_remove(struct project *project)
{
    scoped_free char *path = project->spare_dir;
    project->spare_dir = NULL;
    if (!path || is_in_use(AT_FDCWD, path))
        return;
    empty(AT_FDCWD, path, 0, 0);
    if (rmdir(path) < 0)
        unlink(path);
    if (getpid() % PRUNE_ONE_IN == 0) {
        scoped_free char *parent = file_parent(path);
        empty(AT_FDCWD, parent, time(NULL) - PRUNE_AFTER_SECONDS, 0);
    }
}
