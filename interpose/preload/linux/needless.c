/* Spots the fchmod and fchown with which archivers and copiers restate what a new file already has.
 */
#include "interpose/preload/linux/gate.h"

#include <fcntl.h>
#include <sys/stat.h>

static bool restates(const struct act *act, const struct stat *status)
{
    if (status->st_mode & (S_ISUID | S_ISGID)) /* either call may clear these */
        return false;
    if (act->action == ACTION_CHMOD)
        return (act->mode & ALLPERMS) == (status->st_mode & ALLPERMS);
    /* Any fchown takes away a program's capabilities. */
    return !(status->st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)) &&
           (act->owner.user == (uid_t)-1 || act->owner.user == status->st_uid) &&
           (act->owner.group == (gid_t)-1 || act->owner.group == status->st_gid);
}

/* The owner of a file that is open for writing cannot be refused: not by the policy, a read-only
 * mount or, unless it appends, an attribute. Only the change time would have moved. */
bool needless_change(const struct act *act)
{
    struct stat status = {0};
    if (platform_is_filtered() || SYSTEM_CALL(SYS_fstat, act->name.dirfd, (long)&status) < 0 ||
        !S_ISREG(status.st_mode) || !restates(act, &status))
        return false;
    long flags = SYSTEM_CALL(SYS_fcntl, act->name.dirfd, F_GETFL);
    return flags >= 0 && (flags & O_ACCMODE) != O_RDONLY && !(flags & O_APPEND) &&
           status.st_uid == SYSTEM_CALL(SYS_geteuid, 0);
}
