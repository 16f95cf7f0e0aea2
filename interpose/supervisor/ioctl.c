/*
 * Restricts ioctl to an allow-list, since file systems have requests that write through a
 * descriptor opened for reading. The verdict rests on the request number alone, which is in a
 * register, so an allowed call can continue.
 */
#include "interpose/supervisor/handlers.h"
#include "interpose/supervisor/net/net.h"
#include "interpose/supervisor/supervisor.h"
#include "policy/base/scoped.h"

#include <linux/fiemap.h>
#include <linux/fs.h>
#include <linux/random.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>

#define SET_SOCKET_OWNER 0x8901 /* FIOSETOWN */
#define SET_SOCKET_GROUP 0x8902 /* SIOCSPGRP */

/* Requests that only newer kernel headers define, under names of our own so as not to clash. */
#define SCAN_PAGE_MAP 0xc0606610U     /* PAGEMAP_SCAN */
#define QUERY_MEMORY_MAP 0xc0686611U  /* PROCMAP_QUERY */
#define GET_FS_UUID 0x80111500U       /* FS_IOC_GETFSUUID */
#define GET_FS_SYSFS_PATH 0x80811501U /* FS_IOC_GETFSSYSFSPATH */

static const struct {
    unsigned request;
    const char *name, *reason;
} refused[] = {
    {TIOCSTI, "TIOCSTI", "it types into the terminal, for the shell outside to run"},
    {TIOCLINUX, "TIOCLINUX", "it pastes into the terminal, for the shell outside to run"},
    {TIOCSETD, "TIOCSETD", "it loads another line discipline into the terminal"},
    {TIOCCONS, "TIOCCONS", "it redirects the console"},
};

static const unsigned harmless[] = {
    FS_IOC_GETFLAGS, FS_IOC_GETVERSION, FS_IOC_FSGETXATTR, FS_IOC_FIEMAP,     FS_IOC_GETFSLABEL,
    FICLONERANGE,    BLKGETSIZE64,      BLKGETSIZE,        BLKSSZGET,         RNDGETENTCNT,
    SCAN_PAGE_MAP,   QUERY_MEMORY_MAP,  GET_FS_UUID,       GET_FS_SYSFS_PATH,
};

/* Families that act on a terminal, a socket, a process descriptor, or a graphics or KVM device that
 * the policy let the program open. No file system has requests in them. */
static const unsigned char harmless_families[] = {'T', 0x89, 0xff, 0xb7, 'd', 'F', 0x00, 0xae};

static bool is_harmless(unsigned request)
{
    for (size_t i = 0; i < COUNT(harmless); i++)
        if (request == harmless[i])
            return true;
    for (size_t i = 0; i < COUNT(harmless_families); i++)
        if (_IOC_TYPE(request) == harmless_families[i])
            return true;
    return false;
}

static long refuse_unknown(const struct call *call, unsigned request)
{
    /* Programs probe for features this way, and go on without them. */
    if (_IOC_DIR(request) == _IOC_READ)
        return -ENOTTY;
    struct stat status;
    int error = caller_stat_fd(call, (int)call->args[0], &status);
    if (error || S_ISCHR(status.st_mode) || S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode))
        return error ? error : -ENOTTY;
    char number[16];
    snprintf(number, sizeof number, "%#x", request);
    return call_refuse(
        call, ENOTTY,
        &(struct refusal){"ioctl", number, "it is not among the requests known to change no file"});
}

long ioctl_check(struct call *call)
{
    unsigned request = (unsigned)call->args[1];
    switch (request) {
    case MESSAGE_QUERY:
        return message_query(call);
    case MESSAGE_LOOKUP:
        return net_lookup(call);
    case FS_IOC_SETFLAGS:
    case FS_IOC_FSSETXATTR:
        return metadata_set_flags(call);
    case FIOASYNC:
        return async_ioctl(call);
    case SET_SOCKET_OWNER:
    case SET_SOCKET_GROUP:
        return signal_set_socket_owner(call);
    default:
        break;
    }
    for (size_t i = 0; i < COUNT(refused); i++)
        if (request == refused[i].request)
            return call_refuse(call, EPERM,
                               &(struct refusal){"ioctl", refused[i].name, refused[i].reason});
    return is_harmless(request) ? CALL_CONTINUE : refuse_unknown(call, request);
}
