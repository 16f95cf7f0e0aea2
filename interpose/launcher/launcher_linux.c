/*
 * The launcher: the process that the user's shell waits for. It stands in for the program, passing
 * signals on and stopping when the program stops. It ends the sandbox if the supervisor or the
 * reporter is killed, as the supervisor does if the launcher is.
 */
#include "interpose/launcher/fallback.h"
#include "interpose/launcher/reporter.h"
#include "interpose/limits/cgroup.h"
#include "interpose/limits/watchdog.h"
#include "interpose/observer.h"
#include "interpose/supervisor/lifecycle/descendants.h"
#include "interpose/supervisor/lifecycle/main.h"
#include "interpose/supervisor/lifecycle/startup_fds.h"
#include "interpose/system/proc.h"
#include "policy/base/scoped.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define PRIOR_CHILDREN_LIMIT 256
/* A command that ends sooner, with nothing to report, needs no reporter. */
#define REPORTER_DELAY_MS 20

struct launcher {
    const struct sandbox *sandbox;
    struct saved_signals saved_signals;
    int signals;
    pid_t supervisor, reporter; /* the latter is 0 until it is needed */
    int to_supervisor, from_reporter;
    bool started;
    /* Children from before Cordon was executed, as after `server & exec cordon run ...`. */
    pid_t prior_children[PRIOR_CHILDREN_LIMIT];
    size_t prior_count;
};

static void note_prior_child(pid_t pid, void *context)
{
    struct launcher *launcher = context;
    struct proc_stat process;
    if (launcher->prior_count < PRIOR_CHILDREN_LIMIT && proc_stat(pid, &process) == 0 &&
        process.parent == getpid())
        launcher->prior_children[launcher->prior_count++] = pid;
}

/* What the terminal sends goes to the whole foreground group, so the program has it already. But
 * only a session's leader gets SIGHUP on a hang-up. */
static bool should_pass_on(const struct launcher *launcher, const struct signalfd_siginfo *info)
{
    int number = (int)info->ssi_signo;
    pid_t sender = (pid_t)info->ssi_pid;
    if (number == SIGCHLD || sender == launcher->supervisor || sender == getpid() ||
        (sender && sender == launcher->reporter))
        return false;
    if (info->ssi_code != SI_KERNEL)
        return true;
    return number == SIGALRM || ((number == SIGHUP || number == SIGCONT) && getsid(0) == getpid());
}

static void pass_signal_on(const struct launcher *launcher)
{
    struct signalfd_siginfo info;
    if (read(launcher->signals, &info, sizeof info) == sizeof info &&
        should_pass_on(launcher, &info))
        frame_send_number(launcher->to_supervisor, FRAME_SIGNAL, info.ssi_signo, -1);
}

/* While the reporter has the terminal, to ask a question, the job has not really stopped. */
static bool reporter_has_terminal(const struct launcher *launcher)
{
    scoped_fd int terminal = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return terminal >= 0 && tcgetpgrp(terminal) == launcher->reporter;
}

static void stop_too(const struct launcher *launcher, int number)
{
    if (number != SIGSTOP && reporter_has_terminal(launcher))
        return;
    /* With no job-control shell above, the kernel would have ignored Ctrl-Z. It did not, since the
     * program has a parent in another group. */
    if (number == SIGTSTP && getpgrp() == getsid(0)) {
        kill(0, SIGCONT);
        return;
    }
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    sigprocmask(SIG_BLOCK, &set, NULL);
}

/* As fork, but returns -errno, and gives each process its end of a socket pair. */
static pid_t fork_connected(int *socket)
{
    int ends[2];
    if (frame_socket_pair(ends) < 0)
        return -errno;
    fflush(NULL);
    pid_t child = (pid_t)or_errno(fork());
    *socket = ends[child == 0];
    close(ends[child != 0]);
    return child;
}

static int fork_reporter(struct launcher *launcher, struct received_frame *first)
{
    pid_t reporter = fork_connected(&launcher->from_reporter);
    if (reporter == 0) {
        if (launcher->started)
            watchdog_start(launcher->sandbox, launcher->supervisor, 0);
        reporter_main(launcher->sandbox, launcher->to_supervisor, launcher->from_reporter, first);
        cgroup_remove();
        _exit(0);
    }
    launcher->reporter = reporter < 0 ? 0 : reporter;
    return reporter < 0 ? reporter : 0;
}

static int fork_supervisor(struct launcher *launcher)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            startup_fds_silence(fd);
    if (waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT) == 0)
        proc_each(note_prior_child, launcher);
    startup_fds_find();
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    scoped_fd int pidfd = (int)syscall(SYS_pidfd_open, getpid(), 0);
    launcher->supervisor = fork_connected(&launcher->to_supervisor);
    if (launcher->supervisor == 0) {
        supervisor_main(launcher->sandbox, launcher->to_supervisor, pidfd,
                        &launcher->saved_signals);
        _exit(0);
    }
    return launcher->supervisor < 0 ? launcher->supervisor : 0;
}

/* Its socket may stay open after that: until execve the program's process shares the supervisor's
 * descriptors. */
static bool supervisor_was_killed(const struct launcher *launcher)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)launcher->supervisor, &info, WEXITED | WNOHANG | WNOWAIT) == 0 &&
           info.si_pid && info.si_code != CLD_EXITED;
}

static bool ends_run(const struct launcher *launcher, enum frame_kind kind)
{
    return kind == FRAME_FINISHED || kind == FRAME_FAILED || kind == FRAME_UNSUPPORTED ||
           (kind == FRAME_LINGERS && launcher->reporter);
}

static int handle_frame(struct launcher *launcher, struct received_frame *frame)
{
    const struct observer *observer = launcher->sandbox->observer;
    if (frame->kind == FRAME_STARTED) {
        launcher->started = true;
        startup_fds_release();
        observer->started(observer->context, (pid_t)wire_number(&frame->reader),
                          launcher->supervisor);
        return watchdog_is_needed(launcher->sandbox->policy) ? fork_reporter(launcher, NULL) : 0;
    }
    if (!launcher->reporter)
        return fork_reporter(launcher, frame);
    if (frame->kind == FRAME_STOPPED) {
        stop_too(launcher, (int)wire_number(&frame->reader));
        frame_send_number(launcher->to_supervisor, FRAME_CONTINUED, 0, -1);
    }
    return 0;
}

/* Returns 0 with the frame that ends the run, -EPIPE if its sender died, or the error of a fork. */
static int wait_for_end(struct launcher *launcher, struct received_frame *frame)
{
    int error = 0;
    while (!error) {
        int socket = launcher->reporter ? launcher->from_reporter : launcher->to_supervisor;
        struct pollfd ready[] = {{launcher->signals, POLLIN, 0}, {socket, POLLIN, 0}};
        bool delays = launcher->started && !launcher->reporter;
        if (poll(ready, COUNT(ready), delays ? REPORTER_DELAY_MS : -1) == 0)
            error = fork_reporter(launcher, NULL);
        if (ready[0].revents)
            pass_signal_on(launcher);
        if (ready[0].revents && supervisor_was_killed(launcher))
            return -EPIPE;
        if (ready[1].revents && !(error = frame_receive(socket, frame))) {
            if (ends_run(launcher, frame->kind))
                return 0;
            error = handle_frame(launcher, frame);
        }
        frame_release(frame);
    }
    return error;
}

/* Whatever is left of the sandbox descends from the launcher, which is a subreaper. */
static int abort_run(const struct launcher *launcher, int error)
{
    /* A supervisor that has closed its socket may take a moment more to be seen as dead. */
    scoped_fd int pidfd = (int)syscall(SYS_pidfd_open, launcher->supervisor, 0);
    poll(&(struct pollfd){pidfd, POLLIN, 0}, 1, error == -EPIPE ? 200 : 0);
    int status = SIGKILL;
    bool supervisor_died = waitpid(launcher->supervisor, &status, WNOHANG) > 0 && status != 0;
    struct descendants orphans = {.excluded = launcher->prior_children,
                                  .excluded_count = launcher->prior_count};
    /* A process that forks and exits quickly can slip one scan, so two must find nothing. */
    for (int empty = 0; empty < 2; empty = orphans.count ? 0 : empty + 1) {
        descendants_signal(&orphans, SIGKILL);
        while (waitpid(-1, NULL, WNOHANG | __WALL) > 0)
            orphans.count++;
        poll(NULL, 0, 1);
    }
    if (error == -EPIPE)
        dprintf(STDERR_FILENO, "cordon: the %s died, so the command was ended\n",
                supervisor_died ? "supervisor" : "reporter");
    else
        dprintf(STDERR_FILENO, "cordon: cannot start the reporter: %s; the command was ended\n",
                strerror(-error));
    return WIFSIGNALED(status) ? status : SIGKILL;
}

/* Signals stay blocked after a run, so that a late one cannot replace the program's status. */
static int finish_run(struct launcher *launcher, struct problem *problem)
{
    scoped_frame struct received_frame frame = RECEIVED_FRAME_INIT;
    int error = wait_for_end(launcher, &frame);
    if (error)
        return abort_run(launcher, error);
    bool ran = frame.kind == FRAME_FINISHED || frame.kind == FRAME_LINGERS;
    int status = ran ? (int)wire_number(&frame.reader) : 0;
    if (frame.kind == FRAME_LINGERS)
        return status;
    if (ran && !launcher->reporter)
        status = reporter_finish(launcher->sandbox->observer, status);
    waitpid(launcher->supervisor, NULL, 0);
    if (launcher->reporter)
        waitpid(launcher->reporter, NULL, 0);
    if (ran)
        return status;
    cgroup_remove();
    saved_signals_restore(&launcher->saved_signals);
    error = problem_set(problem, EIO, "%s", wire_string(&frame.reader));
    return frame.kind == FRAME_UNSUPPORTED ? fallback_run(launcher->sandbox, problem) : error;
}

int sandbox_run(const struct sandbox *sandbox, struct problem *problem)
{
    if (watchdog_check_support(sandbox, problem) < 0)
        return -ENOTSUP;
    struct sandbox limited = *sandbox;
    limited.cgroup = cgroup_make(sandbox->policy);
    struct launcher launcher = {.sandbox = &limited, .to_supervisor = -1, .from_reporter = -1};
    struct saved_signals *saved = &launcher.saved_signals;
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &saved->mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &saved->child_action);
    int error = fork_supervisor(&launcher);
    launcher.signals = signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK);
    int status =
        error ? problem_set(problem, -error, "cannot start the supervisor: %s", strerror(-error))
              : finish_run(&launcher, problem);
    scoped_close(&launcher.signals);
    scoped_close(&launcher.to_supervisor);
    scoped_close(&launcher.from_reporter);
    return status;
}
