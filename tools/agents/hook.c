/* `cordon hook`: rewrites an agent's shell command to run under Cordon, and passes on the rest. */
#include "tools/agents/hook.h"

#include "interpose/sandbox.h"
#include "policy/base/file.h"
#include "policy/base/scoped.h"
#include "tools/agents/call.h"
#include "tools/agents/judge.h"
#include "tools/agents/lifecycle.h"
#include "tools/command.h"
#include "tools/project/project.h"

#include <ctype.h>
#include <signal.h>
#include <string.h>

/* The shell that runs the wrapped command names its own kind. */
#define SAME_SHELL "\"${BASH:-${ZSH_NAME:-sh}}\""

/*
 * The agent asks the outer shell where a command ended up, so the inner one passes that out on
 * descriptor 9. A pipe would be held open by background jobs, and a file that still had a name
 * could be swapped, from inside, for a link to a secret. For the moment that it has one, it is in
 * Cordon's state, out of every sandbox's reach. The outer shell is not confined, so it takes
 * nothing from PATH.
 */
#define FOLLOW_BEFORE "cordon_pwd=$(command -p mktemp %s) && { command -p rm -f \"$cordon_pwd\" && "
#define FOLLOW_INSIDE "'eval \"shift; $1\" 9>&- && pwd >&9' " SAME_SHELL " "
#define FOLLOW_AFTER                                                                \
    " 8<&- && if IFS= read -r cordon_pwd <&8; then builtin cd \"$cordon_pwd\"; fi;" \
    " } 8<\"$cordon_pwd\" 9>>\"$cordon_pwd\""

static bool has_word(const char *command, const char *word)
{
    for (const char *at = command; (at = strstr(at, word)); at++)
        if ((at == command || !isalnum((unsigned char)at[-1])) &&
            !isalnum((unsigned char)at[strlen(word)]))
            return true;
    return false;
}

static bool may_change_directory(const char *command)
{
    static const char *const words[] = {"cd", "pushd", "popd", "source", "eval"};
    for (size_t i = 0; i < COUNT(words); i++)
        if (has_word(command, words[i]))
            return true;
    return false;
}

/* The start of a wrapped command whose directory is followed, to be freed; or NULL. */
static char *start_following(void)
{
    if (sandbox_is_inside())
        return string_format(FOLLOW_BEFORE, "");
    struct problem ignored;
    scoped_project struct project project = {0};
    if (project_find_user(&(struct options){0}, &project, &ignored) < 0 ||
        file_make_directories(project.state_dir, 0700) < 0)
        return NULL;
    scoped_free char *template = file_join(project.state_dir, "pwd.XXXXXX");
    scoped_free char *word = agent_quote(template);
    return string_format(FOLLOW_BEFORE, word);
}

/* No command is passed over, not even one that starts with `cordon`: nested, it can only tighten.
 */
static char *wrap(const struct agent *agent, const char *cordon, const char *session,
                  const char *command)
{
    scoped_free char *follow =
        agent->hook.keeps_directory && may_change_directory(command) ? start_following() : NULL;
    scoped_free char *program = agent_quote(cordon), *script = agent_quote(command);
    scoped_free char *id = agent_quote(session);
    return string_format("%sCORDON_AGENT=%s %s run%s%s -- %s -c %s%s%s", follow ? follow : "",
                         agent->name, program, *session ? " --session " : "", *session ? id : "",
                         agent->hook.users_shell ? SAME_SHELL : "bash", follow ? FOLLOW_INSIDE : "",
                         script, follow ? FOLLOW_AFTER : "");
}

static int rewrite(const struct hook_call *call, struct problem *problem)
{
    const char *command = json_string_value(json_object_get(call->input, "command"));
    if (!command)
        return problem_set(problem, EINVAL, "the hook's input has no tool_input.command string");
    scoped_project struct project project = {0};
    int result =
        call->session && !sandbox_is_inside() ? call_join_session(call, &project, problem) : 0;
    if (result < 0)
        return result;

    scoped_free char *cordon = project_installed_file("bin/cordon");
    if (!cordon)
        return problem_set(problem, ENOENT, "cannot find bin/cordon; install Cordon again");
    scoped_free char *wrapped = wrap(call->agent, cordon, call->session ?: "", command);
    if (json_object_set_new(call->input, "command", json_string(wrapped)) < 0)
        return problem_set(problem, EINVAL, "cannot put %s in JSON; is that path UTF-8?", cordon);
    return call_reply_input(call, problem);
}

static int serve(const struct agent *agent, enum hook_event event, struct problem *problem)
{
    scoped_call struct hook_call call;
    int result = call_read(agent, event, &call, problem);
    /* Cursor also runs the hooks in Claude Code's settings. */
    if (result < 0 ||
        (agent->attachment == ATTACH_SHELL && json_object_get(call.json, "cursor_version")))
        return result;
    if (event != HOOK_BEFORE)
        return lifecycle_handle(&call, event, problem);
    if (agent->hook.input && (!call.tool || !strcmp(call.tool, agent->hook.tool)))
        return rewrite(&call, problem);
    if (!call.tool)
        return problem_set(problem, EINVAL, "the hook's input has no tool_name string");
    if (agent_find_tool(agent, call.tool))
        return judge_call(&call, problem);
    return call_reply_pass(&call, NULL, problem);
}

static int find_event(const struct options *options, struct problem *problem)
{
    if (options->operand_count == 1)
        return HOOK_BEFORE;
    for (int event = HOOK_AFTER; event < HOOK_EVENT_COUNT && options->operand_count == 2; event++)
        if (!strcmp(options->operands[1], agent_event_word(event)))
            return event;
    return problem_set(problem, EINVAL, "the agent may be followed by after, prompt or end");
}

static int hook_main(const struct options *options)
{
    /* An agent blocks the call on status 2, and lets it through after any other failure. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    struct problem problem;
    const struct agent *agent =
        agent_find(options->operand_count ? options->operands[0] : NULL, true, &problem);
    int event = agent ? find_event(options, &problem) : -EINVAL;
    if (event < 0)
        return command_fail(&problem, EXIT_ERROR);
    /* Status 2 would also throw away a prompt, or hide the result of an edit that was made. */
    if (serve(agent, event, &problem) < 0)
        return command_fail(&problem, event == HOOK_BEFORE ? EXIT_ERROR : EXIT_FAILURE);
    return 0;
}

bool hook_lost_its_arguments(void)
{
    return (getenv("COPILOT_PROJECT_DIR") || getenv("CURSOR_PROJECT_DIR")) && !isatty(STDIN_FILENO);
}

const struct command command_hook = {
    .name = "hook",
    .usage = "claude|codex|gemini|opencode|goose|crush|cursor|copilot",
    .summary = "wrap or check an agent's tool call (the agent calls this)",
    .help = "Reads a tool call as JSON on standard input. For a shell command, it prints the\n"
            "reply that makes the agent run it under Cordon. For one of the agent's own tools\n"
            "it gives the policy's verdict, and saves the files that an edit will change. Any\n"
            "error gives exit status 2, on which the agent blocks the call.\n\n"
            "Followed by after, prompt or end, it notes the end of an edit, a new turn or the\n"
            "end of the session, and an error gives 1. `cordon setup` writes these settings.\n",
    .options = "",
    .main = hook_main,
};
