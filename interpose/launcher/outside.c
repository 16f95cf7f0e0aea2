/* Runs the command that answers a question, from an observer that is itself in no sandbox. */
#include "interpose/sandbox.h"

#include "policy/base/scoped.h"

#include <poll.h>
#include <signal.h>
#include <sys/wait.h>

#define CHECKS_PER_SECOND 100

int sandbox_run_outside(char *const argv[], pid_t job, int input_fd, int timeout_seconds)
{
    pid_t pid = or_errno(fork());
    if (pid == 0) {
        sigset_t none;
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, NULL);
        signal(SIGPIPE, SIG_DFL);
        signal(SIGXFSZ, SIG_DFL);
        setpgid(0, job);
        if (dup2(input_fd, STDIN_FILENO) >= 0 && dup2(STDERR_FILENO, STDOUT_FILENO) >= 0)
            execvp(argv[0], argv);
        _exit(127);
    }
    if (pid < 0)
        return pid;
    int status;
    for (int checks = timeout_seconds * CHECKS_PER_SECOND; checks > 0; checks--) {
        pid_t ended = or_errno(waitpid(pid, &status, WNOHANG));
        if (ended != 0)
            return ended < 0 ? ended : status;
        poll(NULL, 0, 1000 / CHECKS_PER_SECOND);
    }
    kill(pid, SIGKILL);
    waitpid(pid, &status, 0);
    return -ETIMEDOUT;
}
