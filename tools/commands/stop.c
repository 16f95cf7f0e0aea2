/* `cordon stop`: ends what a session's commands left running, and forgets the session. */
#include "tools/project/session.h"

#include <errno.h>

static int stop_main(const struct options *options)
{
    struct problem problem;
    scoped_project struct project project = {0};
    int error = project_refuse_inside("stop", &problem);
    if (!error)
        error = project_find_user(options, &project, &problem);

    /* A session is found by its id alone, so it can be stopped once its workspace is gone. */
    if (!error && !project.session) {
        project_release(&project);
        error = project_find(options, &project, &problem);
    }
    int alive = error ? error : session_stop(&project, &problem);
    if (alive == -ETIMEDOUT)
        problem_set(&problem, ETIMEDOUT,
                    "a run of the session has not ended, and may be stopped; it will end once it "
                    "is continued, as by 'fg' or 'kill -CONT'");
    if (alive < 0)
        return command_fail(&problem, EXIT_ERROR);
    if (alive == 0)
        command_say("nothing was running");
    else
        command_say("ended the processes of %d run%s", alive, alive == 1 ? "" : "s");
    return 0;
}

const struct command command_stop = {
    .name = "stop",
    .usage = "[--session ID]",
    .summary = "end a session's background processes",
    .help = "Ends every process that the runs of a session left behind, and forgets the\n"
            "session's workspace and answers. Without --session or $CORDON_SESSION, it stops\n"
            "all sessions of this workspace.\n",
    .options = "session workspace",
    .no_operands = true,
    .main = stop_main,
};
