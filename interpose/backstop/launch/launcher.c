/*
 * The launcher: the process that the user's shell waits for. It stands in for the program, passing
 * signals on and stopping when the program stops. It and the supervisor each end the sandbox if the
 * other is killed.
 */
#include "interpose/backstop/launch/descendants.h"
#include "interpose/backstop/launch/fallback.h"
#include "interpose/backstop/launch/inherited.h"
#include "interpose/backstop/launch/outside.h"
#include "interpose/backstop/launch/supervise.h"
#include "interpose/backstop/proc.h"
#include "policy/scoped.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#define MOST_ELDERS 256

struct launcher {
    struct heritage heritage;
    pid_t supervisor;
    int channel, signals;
    /* Children from before Cordon was executed, as after `server & exec cordon run ...`. */
    pid_t elders[MOST_ELDERS];
    size_t elder_count;
};

static void note_elder(pid_t pid, void *context)
{
    struct launcher *launcher = context;
    struct proc_stat process;
    if (launcher->elder_count < MOST_ELDERS && proc_stat(pid, &process) == 0 &&
        process.parent == getpid())
        launcher->elders[launcher->elder_count++] = pid;
}

/* What the terminal sends goes to the whole foreground group, so the program has it already. But
 * only a session's leader hears of a hang-up. */
static bool should_pass_on(const struct launcher *launcher, const struct signalfd_siginfo *info)
{
    int number = (int)info->ssi_signo;
    if (number == SIGCHLD || (pid_t)info->ssi_pid == launcher->supervisor ||
        (pid_t)info->ssi_pid == getpid())
        return false;
    if (info->ssi_code != SI_KERNEL)
        return true;
    return number == SIGALRM || ((number == SIGHUP || number == SIGCONT) && getsid(0) == getpid());
}

static void take_signal(const struct launcher *launcher)
{
    struct signalfd_siginfo info;
    if (read(launcher->signals, &info, sizeof info) == sizeof info &&
        should_pass_on(launcher, &info))
        channel_say(launcher->channel, WORD_SIGNAL, (int)info.ssi_signo);
}

/* While the supervisor has the terminal, to ask a question, the job has not really stopped. */
static bool supervisor_has_terminal(const struct launcher *launcher)
{
    scoped_fd int terminal = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return terminal >= 0 && tcgetpgrp(terminal) == launcher->supervisor;
}

static void stop_too(const struct launcher *launcher, int number)
{
    if (number != SIGSTOP && supervisor_has_terminal(launcher))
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

/* The channel may stay open after that: until execve the program's process shares the supervisor's
 * descriptors. */
static bool supervisor_was_killed(const struct launcher *launcher)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)launcher->supervisor, &info, WEXITED | WNOHANG | WNOWAIT) == 0 &&
           info.si_pid && info.si_code != CLD_EXITED;
}

/* Returns false if the supervisor went without a last word. */
static bool wait_for_last_word(const struct launcher *launcher, struct word *word)
{
    for (;;) {
        struct pollfd events[] = {{launcher->signals, POLLIN, 0}, {launcher->channel, POLLIN, 0}};
        poll(events, COUNT(events), -1);
        if (events[0].revents)
            take_signal(launcher);
        if (events[0].revents && supervisor_was_killed(launcher))
            return false;
        if (!events[1].revents)
            continue;
        if (!channel_receive(launcher->channel, word))
            return false;
        if (word->kind == WORD_STARTED) {
            inherited_release();
        } else if (word->kind == WORD_STOPPED) {
            stop_too(launcher, word->value);
        } else if (word->kind == WORD_RUN) {
            while (waitpid(0, NULL, WNOHANG) > 0)
                continue;
            outside_serve(launcher->channel, word, &launcher->heritage);
        } else {
            return true;
        }
    }
}

/* Its processes are the launcher's now. Every call that it mediated fails for them already. */
static int end_orphans(const struct launcher *launcher)
{
    int status = SIGKILL;
    waitpid(launcher->supervisor, &status, 0);
    struct descendants orphans = {.spared = launcher->elders,
                                  .spared_count = launcher->elder_count};
    /* A process that forks and exits quickly can slip one census, so two must find nothing. */
    for (int empty = 0; empty < 2; empty = orphans.count ? 0 : empty + 1) {
        descendants_signal(&orphans, SIGKILL);
        while (waitpid(-1, NULL, WNOHANG | __WALL) > 0)
            orphans.count++;
        poll(NULL, 0, 1);
    }
    dprintf(STDERR_FILENO, "cordon: the supervisor died, so the command was ended\n");
    return WIFSIGNALED(status) ? status : SIGKILL;
}

static int fork_supervisor(struct launcher *launcher, const struct sandbox *sandbox)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            inherited_silence(fd);
    if (waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT) == 0)
        proc_each(note_elder, launcher);
    inherited_note();
    int ends[2];
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return -errno;
    fflush(NULL);
    launcher->supervisor = (pid_t)or_errno(fork());
    if (launcher->supervisor == 0) {
        close(ends[0]);
        supervise(sandbox, ends[1], &launcher->heritage);
        _exit(0);
    }
    close(ends[1]);
    launcher->channel = ends[0];
    return launcher->supervisor < 0 ? launcher->supervisor : 0;
}

int sandbox_run(const struct sandbox *sandbox, struct problem *problem)
{
    struct launcher launcher = {.channel = -1};
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &launcher.heritage.mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &launcher.heritage.child_action);
    int error = fork_supervisor(&launcher, sandbox);
    __attribute__((unused)) scoped_fd int channel = launcher.channel;
    if (error)
        return problem_set(problem, -error, "cannot start the supervisor: %s", strerror(-error));
    __attribute__((unused)) scoped_fd int signals = launcher.signals =
        signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK);

    /* Signals stay blocked after a run, so that a late one cannot replace the program's status. */
    struct word word;
    if (!wait_for_last_word(&launcher, &word))
        return end_orphans(&launcher);
    if (word.kind == WORD_FINISHED && sandbox->tidy)
        sandbox->tidy(sandbox->tidy_context);
    if (word.kind != WORD_LINGERS)
        waitpid(launcher.supervisor, NULL, 0);
    if (word.kind == WORD_FINISHED || word.kind == WORD_LINGERS)
        return word.value;
    heritage_restore(&launcher.heritage);
    *problem = word.problem;
    return word.kind == WORD_UNSUPPORTED ? fallback_run(sandbox, problem) : -word.value;
}
