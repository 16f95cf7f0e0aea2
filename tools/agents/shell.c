/* cordon-bash: bash under Cordon, for agents that let their shell be chosen. */
#include "policy/base/scoped.h"
#include "policy/base/text.h"
#include "tools/agents/settings/agent.h"
#include "tools/agents/started.h"
#include "tools/commands/run.h"

#include <string.h>
#include <sys/stat.h>

static const char *variable(const char *name)
{
    const char *value = name ? getenv(name) : NULL;
    return value && *value ? value : NULL;
}

static const struct agent *calling_agent(void)
{
    const struct agent *agent;
    for (size_t i = 0; (agent = agent_at(i)); i++)
        if (variable(agent->shell.marker))
            break;
    return agent;
}

/* With no id from the agent, its process stands for the session. A session keeps its workspace, so
 * the start time is there to tell apart a later process with the same number. */
static char *name_session(const struct agent *agent)
{
    const char *id = variable(agent->shell.session);
    if (id)
        return agent_session(agent, id);
    pid_t parent = getppid();
    scoped_free char *process =
        string_format("%s-%d-%llx", agent->name, (int)parent, started_at(parent));
    struct stat directory;
    if (agent->shell.fixed_directory && stat(".", &directory) == 0)
        return string_format("%s-%llx", process, (unsigned long long)directory.st_ino);
    return string_format("%s", process);
}

/* A lone string is how Claude Code calls a prefix, and it writes for the user's own shell. */
static char *shell_for_string(void)
{
    static char bash[] = "bash";
    char *chosen = variable("CLAUDE_CODE_SHELL") ? getenv("CLAUDE_CODE_SHELL") : getenv("SHELL");
    if (!chosen || !variable("CLAUDECODE"))
        return bash;
    const char *name = path_last_name(chosen);
    bool understood = !strncmp(name, "zsh", 3) || !strncmp(name, "bash", 4);
    return understood && (name == chosen || access(chosen, X_OK) == 0) ? chosen : bash;
}

/* Every argument is the shell's, so that none can be an option of Cordon's. */
static int shell_arguments(int argc, char **argv, char **words)
{
    static char bash[] = "bash", login[] = "-l", string[] = "-c";
    bool lone_string = argc == 2 && argv[1][0] != '-';
    int count = 0;
    words[count++] = lone_string ? shell_for_string() : bash;
    if (argv[0][0] == '-')
        words[count++] = login;
    if (lone_string)
        words[count++] = string;
    for (int i = 1; i < argc; i++)
        words[count++] = argv[i];
    return count;
}

int shell_main(int argc, char **argv)
{
    const struct agent *agent = calling_agent();
    scoped_free char **words = memory_allocate(argc + 3, sizeof *words);
    if (setenv("CORDON_AGENT", agent ? agent->name : "unknown", agent != NULL) < 0) {
        command_say("cannot start the shell: %s", strerror(errno));
        return EXIT_NOT_STARTED;
    }
    scoped_free char *session = agent && !variable("CORDON_SESSION") ? name_session(agent) : NULL;
    struct options options = {.operands = words, .session = session};
    options.operand_count = shell_arguments(argc, argv, words);
    return run_agent_shell(&options);
}
