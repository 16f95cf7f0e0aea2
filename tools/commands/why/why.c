/* `cordon why`: chooses between explaining a run and explaining one decision. */
#include "tools/commands/why/why.h"

#include "policy/base/scoped.h"

#include <errno.h>
#include <string.h>

/* OP=TARGET, as a denial's fix has it. */
static bool is_rule(const char *word)
{
    size_t length = strcspn(word, "=");
    scoped_free char *op = string_format("%.*s", (int)length, word);
    return word[length] && op_parse(op) >= 0 && access(word, F_OK) < 0;
}

static int check_operands(const struct options *options, int op, struct problem *problem)
{
    const char *first = options->operands[0];
    int count = options->operand_count;
    if (op < 0 && count > 1)
        return problem_set(problem, EINVAL,
                           "unknown operation '%.80s'; use read, write, delete, exec, connect, "
                           "listen, http or env",
                           first);
    if (op < 0 && count == 1 && is_rule(first))
        return problem_set(problem, EINVAL, "why takes OP and TARGET as two words, with no '='");
    if (op < 0 && options->rule_count > 0)
        return problem_set(problem, EINVAL,
                           "--%s has no bearing on a run that is over; to try a rule on one, use "
                           "'cordon check --against RUN'",
                           options->rules[0].key);
    if (op >= 0 && (count < 2 || options->operands[1][0] == '\0'))
        return problem_set(problem, EINVAL, "why %s needs a target; see 'cordon why --help'",
                           first);
    if (op >= 0 && op != OP_EXEC && count > 2 + (op == OP_HTTP))
        return problem_set(problem, EINVAL, "why %s takes one target, but '%.80s' follows it",
                           first, options->operands[count - 1]);
    return 0;
}

static int why_main(const struct options *options)
{
    struct problem problem;
    scoped_project struct project project = {0};
    int op = options->operand_count > 0 ? op_parse(options->operands[0]) : -1;
    if (check_operands(options, op, &problem) < 0)
        return command_fail(&problem, EXIT_ERROR);
    /* A broken policy must not keep a past run from being explained. */
    if ((op < 0 ? project_find : project_load)(options, &project, &problem) < 0)
        return command_fail(&problem, EXIT_ERROR);
    return op < 0 ? why_run(&project, options->operands[0], options->session && project.session,
                            options->json)
                  : why_target(&project, op, options->operands + 1, options->json);
}

const struct command command_why = {
    .name = "why",
    .usage = "[OPTIONS] [RUN | OP TARGET]",
    .summary = "explain the latest denials, or what the policy says of one target",
    .help = "With no argument, explains the denials of this workspace's latest run that had\n"
            "any, or with --session those of a whole session. A RUN is an id, 'last' or a log\n"
            "file. With OP and TARGET, shows each rule that matches, why one wins and what\n"
            "enforces it, and runs nothing. Both forms work inside a sandbox.\n\n"
            "  cordon why write ~/.bashrc\n"
            "  cordon why exec git push --force\n"
            "  cordon why http DELETE api.github.com/repos/acme/site\n"
            "  cordon why --preset node connect example.com:443\n\n"
            "For a target, the exit status is 0 if allowed, 1 if denied and 3 if Cordon would\n"
            "ask. It is 2 after an error.\n",
    .options = POLICY_OPTIONS " json",
    .program_follows = "exec",
    .main = why_main,
};
