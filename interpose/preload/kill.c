/* Hooks for sending signals to processes. */
#include "interpose/preload/hook.h"

int hook_kill(pid_t pid, int number)
{
    return PERFORM(.action = ACTION_KILL, .kill = {pid, number});
}

int hook_killpg(pid_t group, int number)
{
    if (group < 0)
        return hook_result(-EINVAL);
    return PERFORM(.action = ACTION_KILL, .kill = {-group, number});
}
