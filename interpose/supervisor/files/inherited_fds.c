/* Keeps track of what the sandbox may use although no rule names it. */
#include "interpose/supervisor/files/inherited_fds.h"

#include "interpose/own_settings.h"
#include "interpose/supervisor/lifecycle/startup_fds.h"
#include "interpose/supervisor/procfs.h"
#include "interpose/supervisor/session.h"
#include "interpose/system/proc.h"
#include "policy/base/scoped.h"

#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/ioctl.h>
#include <utlist.h>

/* Each is pinned by an O_PATH descriptor, so its inode cannot become another file's. */
struct inherited_file {
    struct inherited_file *next;
    int fd;
    dev_t device;
    ino_t inode;
    int access; /* O_RDONLY, O_WRONLY or O_RDWR */
    bool is_terminal;
    bool is_inherited;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct inherited_file *all;

static void add(const char *path, int access, bool is_terminal, bool is_inherited)
{
    scoped_fd int fd = open(path, O_PATH | O_CLOEXEC);
    struct stat status;
    struct inherited_file *inherited =
        fd >= 0 && fstat(fd, &status) == 0 ? malloc(sizeof *inherited) : NULL;
    if (!inherited)
        return;
    *inherited = (struct inherited_file){NULL,   scoped_take(&fd), status.st_dev, status.st_ino,
                                         access, is_terminal,      is_inherited};
    pthread_mutex_lock(&lock);
    LL_PREPEND(all, inherited);
    pthread_mutex_unlock(&lock);
}

static void add_inherited(int fd)
{
    struct stat status;
    int flags = fcntl(fd, F_GETFL);
    if (flags < 0 || flags & O_PATH || fstat(fd, &status) < 0 || S_ISDIR(status.st_mode) ||
        S_ISSOCK(status.st_mode))
        return;
    add(fd_proc_path(fd).text, flags & O_ACCMODE, S_ISCHR(status.st_mode) && isatty(fd), true);
}

static void add_all_inherited(void)
{
    startup_fds_each(add_inherited);
}

void inherited_fds_record(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, add_all_inherited);
}

/* A terminal's number, and with it its inode number, passes to the next one made by anyone. */
static void forget_closed_terminals(void)
{
    struct inherited_file *inherited, *next;
    LL_FOREACH_SAFE(all, inherited, next)
    {
        struct stat status;
        if (inherited->is_terminal && (fstat(inherited->fd, &status) < 0 || status.st_nlink == 0)) {
            LL_DELETE(all, inherited);
            close(inherited->fd);
            free(inherited);
        }
    }
}

void inherited_fds_add_terminal(int master)
{
    unsigned number;
    if (ioctl(master, TIOCGPTN, &number) < 0)
        return;
    pthread_mutex_lock(&lock);
    forget_closed_terminals();
    pthread_mutex_unlock(&lock);
    char path[32];
    snprintf(path, sizeof path, "/dev/pts/%u", number);
    add(path, O_RDWR, true, false);
}

/* With `access` -1, looks for a terminal. */
static bool is_listed(const struct stat *status, int access)
{
    inherited_fds_record();
    pthread_mutex_lock(&lock);
    if (access < 0)
        forget_closed_terminals();
    const struct inherited_file *inherited = all;
    for (; inherited; inherited = inherited->next)
        if (inherited->device == status->st_dev && inherited->inode == status->st_ino &&
            (access < 0 ? inherited->is_terminal
                        : inherited->access == O_RDWR || inherited->access == access))
            break;
    pthread_mutex_unlock(&lock);
    return inherited;
}

bool inherited_fds_is_terminal(const struct resolved_path *resolved)
{
    if (resolved->object < 0 || !S_ISCHR(resolved->status.st_mode))
        return false;
    struct proc_stat own;
    return is_listed(&resolved->status, -1) || (proc_stat(getpid(), &own) == 0 && own.terminal &&
                                                own.terminal == resolved->status.st_rdev);
}

/* With `status` NULL, any will do. */
static bool has_terminal(const struct stat *status, bool is_inherited)
{
    inherited_fds_record();
    pthread_mutex_lock(&lock);
    forget_closed_terminals();
    const struct inherited_file *inherited = all;
    for (; inherited; inherited = inherited->next)
        if (inherited->is_terminal && inherited->is_inherited == is_inherited &&
            (!status ||
             (inherited->device == status->st_dev && inherited->inode == status->st_ino)))
            break;
    pthread_mutex_unlock(&lock);
    return inherited;
}

/* The master side of a pseudo-terminal has no foreground. */
bool inherited_fds_made_terminal(int fd)
{
    unsigned number;
    struct stat status;
    return ioctl(fd, TIOCGPTN, &number) == 0 ||
           (fstat(fd, &status) == 0 && has_terminal(&status, false));
}

bool inherited_fds_shares_terminal(void)
{
    struct proc_stat own;
    return proc_stat(getpid(), &own) < 0 || own.terminal || has_terminal(NULL, true);
}

static bool is_own_setting(const struct call *call, const struct resolved_path *resolved)
{
    static const char *const settings[] = {OWN_PROC_SETTINGS};
    const char *entry;
    pid_t owner = procfs_owner(resolved->path, &entry);
    for (size_t i = 0; owner && i < COUNT(settings); i++)
        if (strcmp(entry, settings[i]) == 0)
            return session_membership(call->sandbox, owner) == IN_SANDBOX;
    return false;
}

bool inherited_fds_may_open(const struct call *call, const struct resolved_path *resolved,
                            int flags)
{
    if (resolved->object < 0)
        return false;
    int access = flags & O_ACCMODE;
    if (access == O_RDONLY && flags & O_TRUNC)
        access = O_RDWR;
    return inherited_fds_is_terminal(resolved) ||
           (resolved->through_fd && is_listed(&resolved->status, access)) ||
           (access != O_RDONLY && is_own_setting(call, resolved));
}
