/* Passes the signals that a launcher is sent on to the child that stands for the program. */
#include "interpose/backends/best_effort/forward.h"

#include "policy/base/scoped.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>

static const int forwarded[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};
static volatile sig_atomic_t child, only_sender, arrived[NSIG];

static void pass_on(int number, siginfo_t *info, void *context)
{
    (void)context;
    int saved = errno;
    /* What is typed at the terminal reaches the whole process group already. */
    bool typed =
        (number == SIGINT || number == SIGQUIT) && info->si_code != SI_USER && info->si_pid == 0;
    if (child > 0 && !typed && (!only_sender || info->si_pid == only_sender))
        kill(child, number);
    arrived[number] = true;
    errno = saved;
}

pid_t forward_fork(pid_t sender)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    /* If it were ignored, there would be no status to wait for. */
    void (*on_child)(int) = signal(SIGCHLD, SIG_DFL);
    pid_t pid = or_errno(fork());
    if (pid == 0)
        signal(SIGCHLD, on_child);
    if (pid > 0) {
        child = pid;
        only_sender = sender;
        struct sigaction action = {.sa_sigaction = pass_on, .sa_flags = SA_SIGINFO | SA_RESTART};
        for (size_t i = 0; i < COUNT(forwarded); i++)
            sigaction(forwarded[i], &action, NULL);
        signal(SIGPIPE, SIG_IGN);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return pid;
}

int forward_make_pair(int ends[2])
{
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
        return -errno;
    fcntl(ends[0], F_SETFD, FD_CLOEXEC);
    fcntl(ends[1], F_SETFD, FD_CLOEXEC);
    return 0;
}

bool forward_receive(int fd, void *message, size_t size)
{
    for (char *at = message, *end = at + size; at < end;) {
        ssize_t length = read(fd, at, end - at);
        if (length == 0 || (length < 0 && errno != EINTR))
            return false;
        at += length > 0 ? length : 0;
    }
    return true;
}

int forward_take(void)
{
    for (size_t i = 0; i < COUNT(forwarded); i++) {
        if (arrived[forwarded[i]]) {
            arrived[forwarded[i]] = false;
            return forwarded[i];
        }
    }
    return 0;
}

void forward_stop(void)
{
    child = 0;
}
