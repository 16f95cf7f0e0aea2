/* Follows an agent's edits, turns and sessions. */
#include "tools/agents/lifecycle.h"

#include "interpose/sandbox.h"
#include "policy/base/scoped.h"
#include "tools/agents/access.h"
#include "tools/agents/started.h"
#include "tools/formats/log/record.h"
#include "tools/project/session.h"
#include "tools/project/turn.h"
#include "tools/report/edits.h"

#include <fcntl.h>
#include <string.h>

#define POLL_MICROSECONDS 200000

static int settle(const struct hook_call *call, const char *key, struct project *project,
                  struct problem *problem)
{
    int error = call_join_session(call, project, problem);
    if (error || !edits_are_pending(project))
        return error;
    error = project_load_policy(&(struct options){.messages = "none"}, project, problem);
    if (!error)
        edits_settle(project, key, !key);
    return error;
}

static int end_edit(const struct hook_call *call, struct problem *problem)
{
    if (!call->tool || !agent_find_tool(call->agent, call->tool))
        return 0;
    scoped_accesses struct accesses accesses = {0};
    scoped_project struct project project = {0};
    int error = accesses_find(call, &accesses, problem);
    scoped_free char *key = error ? NULL : accesses_key(call, &accesses);
    return error ?: settle(call, key, &project, problem);
}

static int begin_turn(const struct hook_call *call, struct problem *problem)
{
    scoped_project struct project project = {0};
    int error = settle(call, NULL, &project, problem);
    /* Even if the policy does not load, or the next turn would be taken for part of this one. */
    if (project.dirs.workspace && project.session)
        error = turn_begin(&project, record_now().text, problem) ?: error;
    if (call->agent->hook.must_answer)
        puts("{\"continue\":true}");
    return error;
}

/* The agent's servers and its other hooks for this event are among the session's processes, so
 * a child waits until the agent has gone. Returns 1 in that child, then; 0 in the hook; or -1. */
static int outlast_agent(void)
{
    pid_t agent = getppid();
    unsigned long long started = started_at(agent);
    pid_t child = fork();
    if (child != 0)
        return child < 0 ? -1 : 0;
    setsid();
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        dup2(nothing, fd);
    for (int fd = STDERR_FILENO + 1; fd < 256; fd++)
        close(fd);
    while (started && started_at(agent) == started)
        usleep(POLL_MICROSECONDS);
    return 1;
}

static int end_session(const struct hook_call *call, struct problem *problem)
{
    if (!call->session)
        return 0;
    /* A session is found by its id alone, so it is stopped even if its workspace is gone. */
    scoped_project struct project project = {0};
    int error = settle(call, NULL, &project, problem);
    if (!call->own_session || !project.session_dir ||
        (call->agent->hook.outlives_session && outlast_agent() == 0))
        return error;
    int alive = session_stop(&project, problem);
    return alive < 0 ? alive : error;
}

int lifecycle_handle(const struct hook_call *call, enum hook_event event, struct problem *problem)
{
    /* There the supervisor journals the agent's edits, and its processes end with the run. */
    if (sandbox_is_inside()) {
        scoped_close(&(int){event == HOOK_PROMPT ? sandbox_query("step turn") : -1});
        return 0;
    }
    return (event == HOOK_AFTER    ? end_edit
            : event == HOOK_PROMPT ? begin_turn
                                   : end_session)(call, problem);
}
