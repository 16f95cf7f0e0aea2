/* `cordon answer`: answers a waiting question from a script, an editor or another terminal. */
#include "tools/approval/mailbox.h"
#include "tools/approval/watchers.h"

#include <errno.h>

static int answer_main(const struct options *options)
{
    struct problem problem;
    scoped_project struct project project = {0};
    enum answer answer =
        options->operand_count == 2 ? mailbox_parse_answer(options->operands[1]) : ANSWER_NONE;
    if (project_refuse_inside("answer", &problem) < 0 ||
        project_find(options, &project, &problem) < 0)
        return command_fail(&problem, EXIT_ERROR);
    if (!answer) {
        command_say("answer takes a question's id, and then once, session, always or no; "
                    "`cordon status` lists the ids");
        return EXIT_ERROR;
    }
    /* Even a late answer shows that someone is there. */
    watchers_set_away(&project, false);
    int error = mailbox_answer(&project, options->operands[0], answer, &problem);
    return error ? command_fail(&problem, error == -ENOENT ? EXIT_DENIED : EXIT_ERROR) : 0;
}

const struct command command_answer = {
    .name = "answer",
    .usage = "ID once|session|always|no",
    .summary = "answer a question that is waiting for a watcher",
    .help = "Answers a question that 'cordon watch' or 'cordon status' shows, and frees every\n"
            "call that waits with the same one. 'always' adds a rule to your own for this\n"
            "workspace. The exit status is 1 if the question no longer waits.\n",
    .options = "workspace",
    .main = answer_main,
};
