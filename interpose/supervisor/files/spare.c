/* Makes the spare directories, and puts them in place. */
#include "interpose/supervisor/files/spare.h"

#include "interpose/supervisor/credentials.h"
#include "interpose/supervisor/supervisor.h"
#include "policy/base/scoped.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <pthread.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/xattr.h>

/* Each costs start-up time. The first are for speed, as for a build's output; the others are kept
 * for writable directories that do not exist yet. */
#define FOR_SPEED 2
#define FOR_MISSING 4
_Static_assert(FOR_SPEED + FOR_MISSING <= FLOOR_LATE_RULES, "each spare needs a late grant");

/* What a new directory takes from its parent, or its file system gives to every directory. */
#define INCIDENTAL_FLAGS (FS_INDEX_FL | FS_EXTENT_FL | FS_INLINE_DATA_FL | FS_TOPDIR_FL)

static struct {
    pthread_mutex_t lock;
    int directory;
    ino_t inodes[FOR_SPEED + FOR_MISSING];
    int count, left_for_speed;
} spares = {.lock = PTHREAD_MUTEX_INITIALIZER, .directory = -1};

/* An ACL or a security label would be the spare's, and not its new parent's. */
static bool has_no_xattrs(int fd)
{
    return flistxattr(fd, NULL, 0) <= 0;
}

void spares_open(const struct sandbox *sandbox, struct floor *floor)
{
    const char *path = sandbox->spare_dir;
    if (!path || !floor->abi || policy_cover(sandbox->policy, OP_DELETE, path) != COVER_ALL)
        return;
    spares.directory = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (spares.directory >= 0 && has_no_xattrs(spares.directory))
        floor->spare_mount = fd_mount_id(spares.directory);
}

static void ignore_name(const char *name, void *context)
{
    (void)name;
    (void)context;
}

static bool would_speed_up(const struct sandbox *sandbox, const struct floor *floor)
{
    const char *workspace = policy_workspace(sandbox->policy);
    scoped_fd int fd = open(workspace, O_PATH | O_CLOEXEC);
    return !sandbox->trace && fd >= 0 && fd_mount_id(fd) == floor->spare_mount &&
           policy_cover_children(sandbox->policy, OP_DELETE, workspace, ignore_name, NULL) ==
               COVER_ALL;
}

static void make(const struct floor *floor, int wanted)
{
    while (spares.count < wanted) {
        const char name[] = {(char)('0' + spares.count), '\0'};
        scoped_fd int fd = mkdirat(spares.directory, name, 0700) == 0
                               ? openat(spares.directory, name, O_PATH | O_NOFOLLOW | O_CLOEXEC)
                               : -1;
        struct stat status;
        if (fd < 0 || fstat(fd, &status) < 0 ||
            landlock_grant(floor->ruleset, floor->abi, fd, true, RIGHTS_ALL) < 0)
            return;
        spares.inodes[spares.count++] = status.st_ino;
    }
}

void spares_make_for_speed(const struct sandbox *sandbox, const struct floor *floor)
{
    spares.left_for_speed = floor->spare_mount && would_speed_up(sandbox, floor) ? FOR_SPEED : 0;
    make(floor, spares.left_for_speed);
}

void spares_make_for_missing(const struct floor *floor)
{
    make(floor, spares.left_for_speed + (floor->needs_spares ? FOR_MISSING : 0));
}

static int inherited_flags(int fd)
{
    int flags = 0;
    ioctl(fd, FS_IOC_GETFLAGS, &flags);
    return flags & ~INCIDENTAL_FLAGS;
}

/* Whether mkdir in this parent would give just what the spare has. */
static bool matches_mkdir(int spare, const struct stat *status,
                          const struct resolved_path *resolved)
{
    scoped_fd int parent = openat(resolved->parent, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct stat parent_status;
    return parent >= 0 && fstat(parent, &parent_status) == 0 &&
           !(parent_status.st_mode & S_ISGID) && parent_status.st_gid == getegid() &&
           status->st_gid == getegid() &&
           fgetxattr(parent, "system.posix_acl_default", NULL, 0) < 0 &&
           inherited_flags(parent) == inherited_flags(spare);
}

/* The sandbox may write where its spares are kept, so it can tamper with one. That gains it
 * nothing: the name that a spare goes to is one that it could have renamed anything to. */
static bool move_last(struct floor *floor, const struct resolved_path *resolved, mode_t mode)
{
    const char name[] = {(char)('0' + spares.count - 1), '\0'};
    scoped_fd int fd =
        openat(spares.directory, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0 || status.st_ino != spares.inodes[spares.count - 1] ||
        !matches_mkdir(fd, &status, resolved) ||
        renameat2(spares.directory, name, resolved->parent, resolved->name, RENAME_NOREPLACE) < 0)
        return false;
    mode_t mask = umask(0);
    umask(mask);
    fchmod(fd, mode & ~mask & 01777);
    futimens(fd, NULL);
    spares.count--;
    floor_add_late(floor, resolved->path, &status);
    return true;
}

void spares_stop_for_speed(void)
{
    pthread_mutex_lock(&spares.lock);
    spares.left_for_speed = 0;
    pthread_mutex_unlock(&spares.lock);
}

/* With the lock held. A directory that can be read through the floor needs a spare only for speed.
 */
static bool has_spare(const struct floor *floor, const char *path, bool *for_speed)
{
    *for_speed = spares.count && floor_allows(floor, path, RIGHT_READ);
    return spares.count && (!*for_speed || spares.left_for_speed);
}

bool spares_can_serve(const struct call *call, const char *path)
{
    const struct floor *floor = &call->supervisor->floor;
    if (!floor->spare_mount || credentials_differ())
        return false;
    bool for_speed;
    pthread_mutex_lock(&spares.lock);
    bool available = has_spare(floor, path, &for_speed);
    pthread_mutex_unlock(&spares.lock);
    /* A later step's changes in it would not be seen. */
    if (for_speed && call->sandbox->journal.steps && call->sandbox->journal.directory &&
        policy_journals(call->sandbox->policy, path))
        return false;
    return available && !floor_allows(floor, path, RIGHT_WRITE) &&
           policy_cover(call->sandbox->policy, OP_DELETE, path) == COVER_ALL;
}

int spares_move_into_place(struct floor *floor, const struct resolved_path *resolved, mode_t mode)
{
    bool for_speed;
    pthread_mutex_lock(&spares.lock);
    bool moved = has_spare(floor, resolved->path, &for_speed) && move_last(floor, resolved, mode);
    spares.left_for_speed -= moved && for_speed;
    pthread_mutex_unlock(&spares.lock);
    return moved ? 0 : -EAGAIN;
}
