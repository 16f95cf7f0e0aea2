/*
 * cordon-step: under a whole agent, the hooks hand each `bash -c` to this. A model's command
 * becomes a step, with no setting in the agent. Any other shell goes on as it was.
 */
#include "tools/agents/step.h"

#include "interpose/steps.h"
#include "policy/base/scoped.h"
#include "tools/commands/step.h"
#include "tools/commands/unwrap.h"

#include <fnmatch.h>
#include <string.h>

static const struct {
    const char *agent;
    const char *marker;  /* a variable that its commands have */
    const char *scripts; /* a pattern that their scripts match */
} sources[] = {
    {"claude", "CLAUDECODE", "* && pwd -P >| *-cwd"},
    {"codex", "CODEX_TOOL_CALL_ID", "*"},
    {"gemini", "GEMINI_CLI_IN_SHELL", "*"},
    {"opencode", "OPENCODE_PID", "*"},
};

/* These go on to start the command in a process that makes the step: Codex's shell that loads its
 * snapshot, and what `cordon hook` has wrapped. */
static const char *const forerunners[] = {"__CODEX_SNAPSHOT_*", "CORDON_AGENT=* run *",
                                          "cordon_pwd=*CORDON_AGENT=* run *"};

static const char *agent_of(const char *script, const char *command)
{
    for (size_t i = 0; i < COUNT(forerunners); i++)
        if (fnmatch(forerunners[i], command, 0) == 0)
            return NULL;
    for (size_t i = 0; i < COUNT(sources); i++)
        if (getenv(sources[i].marker) && fnmatch(sources[i].scripts, script, 0) == 0)
            return sources[i].agent;
    return NULL;
}

/* The arguments are the shell's file, and its own three. */
int step_main(int argc, char **argv)
{
    if (argc != 5) {
        command_say(STEP_PROGRAM_NAME " is started by Cordon itself; try `cordon run`");
        return EXIT_NOT_STARTED;
    }
    char *file = argv[1], *script = argv[4];
    /* With its name as $0, which it would have anyway, the hooks leave the shell alone. */
    char *words[] = {argv[2], argv[3], script, argv[2], NULL};
    char *shown[] = {file, argv[3], script, NULL};
    bool wraps = getenv("CLAUDECODE") || getenv("GEMINI_CLI_IN_SHELL");
    scoped_free char *command = unwrap_command(shown, wraps);
    const char *agent = agent_of(script, command ? command : script);
    if (agent && step_begin(shown, command)) {
        setenv("CORDON_AGENT", agent, true);
        unsetenv(STEP_VARIABLE);
        words[3] = NULL;
    }
    execv(file, words);
    command_say("cannot run %s: %s", file, strerror(errno));
    return EXIT_NOT_STARTED;
}
