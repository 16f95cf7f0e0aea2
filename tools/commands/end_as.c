/* Ends as a child did. */
#include "tools/commands/end_as.h"
#include "tools/project/system.h"

#include <signal.h>
#include <stddef.h>
#include <sys/wait.h>

/* A shell must see the signal itself: it stops a loop for a child that died of SIGINT. */
int end_as(int status)
{
    if (!WIFSIGNALED(status))
        return WEXITSTATUS(status);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, WTERMSIG(status));
    system_forbid_core();
    signal(WTERMSIG(status), SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(WTERMSIG(status));
    return 128 + WTERMSIG(status);
}
