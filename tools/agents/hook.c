/* `cordon hook`: rewrites the shell command of an agent's tool call to run under Cordon. */
#include "interpose/sandbox.h"
#include "policy/base/file.h"
#include "policy/base/scoped.h"
#include "tools/agents/agent.h"
#include "tools/command.h"
#include "tools/project/project.h"

#include <ctype.h>
#include <jansson.h>
#include <signal.h>
#include <string.h>

#define INPUT_LIMIT (16 << 20)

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

/* A model can choose the directory of its first command, and so would choose the workspace. The
 * hook runs in the agent's own directory, so the session begins here. */
static int begin_session(const char *session, struct problem *problem)
{
    if (!*session || sandbox_is_inside())
        return 0;
    const struct options options = {.session = session};
    scoped_project struct project project = {0};
    int result = project_find(&options, &project, problem);
    return result < 0 ? result : project_begin_session(&options, &project, problem);
}

static int reply(const struct agent_hook *hook, json_t *input, struct problem *problem)
{
    json_auto_t *answer =
        json_pack("{s:s*, s:s*, s:O}", "hookEventName", hook->event, "permissionDecision",
                  hook->must_allow ? "allow" : NULL, hook->input, input);
    json_auto_t *whole =
        hook->event ? json_pack("{s:O}", "hookSpecificOutput", answer) : json_incref(answer);
    if (json_dumpf(whole, stdout, JSON_COMPACT) < 0 || puts("") < 0 || fflush(stdout) != 0)
        return problem_set(problem, EIO, "cannot write the hook's reply: %s", strerror(errno));
    return 0;
}

static int rewrite(const struct agent *agent, json_t *call, struct problem *problem)
{
    const char *tool = json_string_value(json_object_get(call, "tool_name"));
    if (tool && strcmp(tool, agent->hook.tool) != 0)
        return 0;
    json_t *input = json_object_get(call, "tool_input");
    const char *command = json_string_value(json_object_get(input, "command"));
    if (!command)
        return problem_set(problem, EINVAL, "the hook's input has no tool_input.command string");

    const char *id = json_string_value(json_object_get(call, "session_id"));
    const char *session = id ? id : "";
    int result = begin_session(session, problem);
    if (result < 0)
        return result;

    scoped_free char *cordon = project_installed_file("bin/cordon");
    if (!cordon)
        return problem_set(problem, ENOENT, "cannot find bin/cordon; install Cordon again");
    scoped_free char *wrapped = wrap(agent, cordon, session, command);
    if (json_object_set_new(input, "command", json_string(wrapped)) < 0)
        return problem_set(problem, EINVAL, "cannot put %s in JSON; is that path UTF-8?", cordon);
    return reply(&agent->hook, input, problem);
}

static int serve(const struct agent *agent, struct problem *problem)
{
    if (isatty(STDIN_FILENO))
        return problem_set(problem, EINVAL,
                           "a hook reads a tool call from its agent; try `cordon setup %s`",
                           agent->name);
    scoped_free char *text = NULL;
    size_t size;
    int result = file_read_fd(STDIN_FILENO, INPUT_LIMIT, &text, &size);
    if (result < 0)
        return problem_set(problem, -result, "cannot read the hook's input: %s",
                           result == -EFBIG ? "it is over 16 MB" : strerror(-result));
    json_error_t error;
    json_auto_t *call = json_loadb(text, size, JSON_REJECT_DUPLICATES, &error);
    if (!call)
        return problem_set(problem, EINVAL, "the hook's input is not valid JSON: %s", error.text);
    return rewrite(agent, call, problem);
}

static int hook_main(const struct options *options)
{
    /* An agent blocks the command on status 2, and runs it bare after any other failure. */
    signal(SIGPIPE, SIG_IGN);
    struct problem problem;
    const struct agent *agent =
        agent_find(options->operand_count == 1 ? options->operands[0] : NULL, true, &problem);
    if (!agent || serve(agent, &problem) < 0)
        return command_fail(&problem, EXIT_ERROR);
    return 0;
}

const struct command command_hook = {
    .name = "hook",
    .usage = "claude|codex|gemini|crush",
    .summary = "wrap an agent's shell command (the agent calls this)",
    .help = "Reads a tool call as JSON on standard input, and prints the reply that makes the\n"
            "agent run that command under Cordon. Any error gives exit status 2, on which the\n"
            "agent blocks the command. `cordon setup` writes the setting that calls it.\n",
    .options = "",
    .main = hook_main,
};
