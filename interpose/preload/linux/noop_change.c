/* Detects an fchmod or fchown that changes nothing, as archivers make for every new file. */
#include "interpose/preload/linux/gate.h"

#include <fcntl.h>
#include <sys/stat.h>

static bool changes_nothing(const struct hooked_call *hooked, const struct stat *status)
{
    if (status->st_mode & (S_ISUID | S_ISGID)) /* either call may clear these */
        return false;
    if (hooked->action == ACTION_CHMOD)
        return (hooked->mode & ALLPERMS) == (status->st_mode & ALLPERMS);
    /* Any fchown takes away a program's capabilities. */
    return !(status->st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)) &&
           (hooked->owner.user == (uid_t)-1 || hooked->owner.user == status->st_uid) &&
           (hooked->owner.group == (gid_t)-1 || hooked->owner.group == status->st_gid);
}

/* The owner of a file that is open for writing cannot be refused: not by the policy, a read-only
 * mount or, unless it appends, an attribute. Only the change time would have moved. */
bool change_is_noop(const struct hooked_call *hooked)
{
    struct stat status = {0};
    if (platform_has_own_filter() ||
        SYSTEM_CALL(SYS_fstat, hooked->name.dirfd, (long)&status) < 0 || !S_ISREG(status.st_mode) ||
        !changes_nothing(hooked, &status))
        return false;
    long flags = SYSTEM_CALL(SYS_fcntl, hooked->name.dirfd, F_GETFL);
    return flags >= 0 && (flags & O_ACCMODE) != O_RDONLY && !(flags & O_APPEND) &&
           status.st_uid == SYSTEM_CALL(SYS_geteuid, 0);
}
