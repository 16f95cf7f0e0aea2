/* The table of agents. */
#include "tools/agents/agent.h"

#include "policy/base/scoped.h"
#include "policy/base/text.h"
#include "tools/command.h"

#include <string.h>

#define PLAIN_CHARACTERS "_-./abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

static const struct agent agents[] = {
    {
        .name = "claude",
        .title = "Claude Code",
        /* Not the hook: with the prefix, its permission rules see what the model asked for. */
        .attachment = ATTACH_SHELL,
        .section = "env",
        .key = "CLAUDE_CODE_SHELL_PREFIX",
        .user_file = {{"CLAUDE_CONFIG_DIR", "settings.json"}, {"HOME", ".claude/settings.json"}},
        .project_file = ".claude/settings.local.json",
        .hook = {"Bash", "PreToolUse", .input = "updatedInput", .users_shell = true,
                 .keeps_directory = true},
        .shell = {.marker = "CLAUDECODE",
                  .session = "CLAUDE_CODE_SESSION_ID",
                  .cuts_path_at = " -"},
        .advice = "Its hooks and local MCP servers run under the policy too; `cordon why` shows\n"
                  "what they were denied. Leave its own sandbox off.\n",
    },
    {
        .name = "codex",
        .title = "Codex",
        .attachment = ATTACH_HOOK_GROUP,
        .section = "hooks",
        .key = "PreToolUse",
        .user_file = {{"CODEX_HOME", "hooks.json"}, {"HOME", ".codex/hooks.json"}},
        .project_file = ".codex/hooks.json",
        .hook = {"Bash", "PreToolUse", .input = "updatedInput", .must_allow = true,
                 .users_shell = true},
        .advice = "Two steps are left, in this order:\n"
                  "  1. Start Codex and trust the hook under /hooks. Until then Codex skips it.\n"
                  "  2. Turn off Codex's own sandbox, in which Cordon cannot start: put\n"
                  "     sandbox_mode = \"danger-full-access\" in its config.toml.\n"
                  "Codex's rules for commands see the wrapped command: move denials to [exec].\n",
    },
    {
        .name = "gemini",
        .title = "Gemini CLI",
        .attachment = ATTACH_HOOK_GROUP,
        .section = "hooks",
        .key = "BeforeTool",
        .user_file = {{"GEMINI_CLI_HOME", ".gemini/settings.json"},
                      {"HOME", ".gemini/settings.json"}},
        .project_file = ".gemini/settings.json",
        .hook = {"run_shell_command", "BeforeTool", .input = "tool_input"},
        .advice =
            "In a folder that you have not trusted, Gemini skips hooks and runs commands bare.\n"
            "Gemini's rules for commands see the wrapped command: move denials to [exec].\n",
    },
    {
        .name = "opencode",
        .title = "opencode",
        .attachment = ATTACH_SHELL,
        .key = "shell",
        .user_file = {{"XDG_CONFIG_HOME", "opencode/opencode.json"},
                      {"HOME", ".config/opencode/opencode.json"}},
        .project_file = "opencode.json",
        .reads_jsonc = true,
        .shell = {.marker = "OPENCODE"},
        .advice = "If Cordon is moved or removed, opencode silently goes back to a plain shell.\n",
    },
    {
        .name = "goose",
        .title = "goose",
        .attachment = ATTACH_VARIABLE,
        .key = "GOOSE_SHELL",
        .shell = {.marker = "GOOSE_SHELL", .fixed_directory = true},
        .advice = "",
    },
    {
        .name = "crush",
        .title = "crush",
        .attachment = ATTACH_HOOK,
        .section = "hooks",
        .key = "PreToolUse",
        .user_file = {{"CRUSH_GLOBAL_CONFIG", "crush.json"},
                      {"XDG_CONFIG_HOME", "crush/crush.json"},
                      {"HOME", ".config/crush/crush.json"}},
        .project_file = "crush.json",
        .hook = {"bash", .input = "updated_input"},
        .advice = "Its sub-agents skip hooks, and its list of banned commands sees only the\n"
                  "wrapped command: put the denials that you want in [exec].\n",
    },
};

const struct agent *agent_at(size_t index)
{
    return index < COUNT(agents) ? &agents[index] : NULL;
}

const struct agent *agent_find(const char *name, bool with_hook, struct problem *problem)
{
    char buffer[128];
    struct text names = text_start(buffer, sizeof buffer);
    for (const struct agent *agent = agents; agent < agents + COUNT(agents); agent++) {
        if (with_hook && !agent->hook.tool)
            continue;
        if (name && !strcmp(name, agent->name))
            return agent;
        text_add(&names, names.length ? ", " : "");
        text_add(&names, agent->name);
    }
    if (name)
        problem_set(problem, EINVAL, "%s '%s'; name one of %s",
                    with_hook ? "no hook for" : "unknown agent", name, buffer);
    else
        problem_set(problem, EINVAL, "name one agent: %s", buffer);
    return NULL;
}

char *agent_quote(const char *string)
{
    if (!string[strspn(string, PLAIN_CHARACTERS)])
        return string_format("%s", *string ? string : "''");
    char *word = memory_allocate(strlen(string) + 1, 3);
    /* Never two quotes in a row, which zsh can be set to read as one. */
    for (char *end = word; *string;) {
        int length = (int)strcspn(string, "'");
        end += length ? sprintf(end, "'%.*s'", length, string) : sprintf(end, "\\'");
        string += length ? length : 1;
    }
    return word;
}
