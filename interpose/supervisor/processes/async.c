/*
 * Serves O_ASYNC and F_SETSIG where there is no signal scope. A terminal needs no F_SETOWN: it
 * signals its foreground group, which may be outside. A descriptor can be swapped for a terminal's
 * at any time, so the call is made on a copy.
 */
#include "interpose/supervisor/files/inherited_fds.h"
#include "interpose/supervisor/handlers.h"
#include "interpose/supervisor/supervisor.h"
#include "interpose/system/proc.h"
#include "policy/base/scoped.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>

static int refuse(const struct call *call, const char *what, const char *reason)
{
    return call_refuse(call, EPERM, &(struct refusal){"signal", what, reason});
}

static long without_copy(const struct call *call, const char *what)
{
    if (!inherited_fds_shares_terminal())
        return CALL_CONTINUE;
    return refuse(call, what,
                  "before Linux 6.12, and without pidfd_getfd, it could make the terminal signal "
                  "processes outside; run without a terminal, or give the container --cap-add "
                  "SYS_PTRACE");
}

static int refuse_terminal(const struct call *call, const char *what)
{
    return refuse(call, what, "before Linux 6.12 the terminal could signal processes outside");
}

/* A terminal with no foreground group has taken the worker for its owner. */
static void pass_ownership(const struct call *call, int fd)
{
    struct f_owner_ex owner;
    pid_t caller = proc_thread_group(call->tid);
    if (caller > 0 && fcntl(fd, F_GETOWN_EX, &owner) == 0 && (!owner.pid || owner.pid == gettid()))
        fcntl(fd, F_SETOWN, caller);
}

/* `command` is F_SETFL or FIOASYNC. */
static long set_async(const struct call *call, int command, int value, bool on)
{
    scoped_fd int fd = caller_take_fd(call, (int)call->args[0]);
    if (fd < 0)
        return fd == -EPERM ? without_copy(call, "O_ASYNC") : fd;
    bool signals_group = on && isatty(fd);
    if (signals_group && !inherited_fds_made_terminal(fd))
        return refuse_terminal(call, "O_ASYNC");
    long result = caller_impersonate(call, false);
    if (!result)
        result =
            or_errno(command == F_SETFL ? fcntl(fd, F_SETFL, value) : ioctl(fd, FIOASYNC, &value));
    if (!result && signals_group)
        pass_ownership(call, fd);
    return result;
}

/* Refused on the sandbox's terminals too: a worker may own one for a moment, and can block SIGIO
 * but not SIGKILL. */
static long set_signal(const struct call *call, int number)
{
    scoped_fd int fd = caller_take_fd(call, (int)call->args[0]);
    if (fd < 0)
        return fd == -EPERM ? without_copy(call, "F_SETSIG") : fd;
    return isatty(fd) ? refuse_terminal(call, "F_SETSIG") : or_errno(fcntl(fd, F_SETSIG, number));
}

long async_fcntl(struct call *call)
{
    int command = (int)call->args[1], value = (int)call->args[2];
    if (supervisor_has(call, SWITCH_SCOPED))
        return CALL_CONTINUE;
    if (command == F_SETFL && value & O_ASYNC)
        return set_async(call, F_SETFL, value, true);
    if (command == F_SETSIG && value && value != SIGIO)
        return set_signal(call, value);
    return signal_set_owner(call);
}

long async_ioctl(struct call *call)
{
    if (supervisor_has(call, SWITCH_SCOPED))
        return CALL_CONTINUE;
    int on, error = caller_read(call, call->args[2], &on, sizeof on);
    return error ? error : set_async(call, FIOASYNC, on, on);
}
