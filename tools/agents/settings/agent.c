/* The table of agents. */
#include "tools/agents/settings/agent.h"

#include "policy/base/file.h"
#include "policy/base/hash.h"
#include "policy/base/scoped.h"
#include "policy/base/text.h"
#include "tools/command.h"

#include <inttypes.h>
#include <string.h>

#define PLAIN_CHARACTERS "_-./abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

#define USES(tool, how, key)                             \
    {                                                    \
        .name = (tool), .use = USE_##how, .field = (key) \
    }
#define WRITES(tool, key, new, old)            \
    {                                          \
        (tool), USE_WRITE, (key), (new), (old) \
    }
#define BLOCK_ON_FAILURE "{\"onFailure\": \"block\"}"

static const struct agent_tool claude_tools[] = {
    USES("Read", READ, "file_path"),
    USES("Glob", SEARCH, "path"),
    USES("Grep", SEARCH, "path"),
    WRITES("Write", "file_path", "content", NULL),
    WRITES("Edit", "file_path", "new_string", "old_string"),
    USES("NotebookEdit", WRITE, "notebook_path"),
    USES("WebFetch", FETCH, "url"),
    {0},
};

static const struct agent_tool codex_tools[] = {
    USES("view_image", READ, "path"),
    USES("apply_patch", PATCH, "command"),
    {0},
};

static const struct agent_tool gemini_tools[] = {
    USES("read_file", READ, "file_path"),
    USES("read_many_files", READ, "include"),
    USES("list_directory", SEARCH, "dir_path"),
    USES("glob", SEARCH, "dir_path"),
    USES("grep_search", SEARCH, "dir_path"),
    WRITES("write_file", "file_path", "content", NULL),
    WRITES("replace", "file_path", "new_string", "old_string"),
    USES("web_fetch", FETCH_TEXT, "prompt"),
    USES("web_fetch", FETCH, "url"),
    {0},
};

static const struct agent_tool opencode_tools[] = {
    USES("read", READ, "filePath"),
    USES("glob", SEARCH, "path"),
    USES("grep", SEARCH, "path"),
    WRITES("write", "filePath", "content", NULL),
    WRITES("edit", "filePath", "newString", "oldString"),
    USES("apply_patch", PATCH, "patchText"),
    USES("webfetch", FETCH, "url"),
    {0},
};

static const struct agent_tool goose_tools[] = {
    USES("read", READ, "path"),
    USES("read_image", READ_OR_FETCH, "source"),
    USES("tree", SEARCH, "path"),
    USES("analyze", SEARCH, "path"),
    WRITES("write", "path", "content", NULL),
    WRITES("edit", "path", "after", "before"),
    {0},
};

static const struct agent_tool crush_tools[] = {
    USES("view", READ, "file_path"),
    USES("ls", SEARCH, "path"),
    USES("glob", SEARCH, "path"),
    USES("grep", SEARCH, "path"),
    WRITES("write", "file_path", "content", NULL),
    WRITES("edit", "file_path", "new_string", "old_string"),
    USES("multiedit", WRITE, "file_path"),
    USES("download", WRITE, "file_path"),
    USES("download", FETCH, "url"),
    USES("fetch", FETCH, "url"),
    {0},
};

static const struct agent_tool cursor_tools[] = {
    USES("Read", READ, "file_path"),
    USES("List", SEARCH, "file_path"),
    USES("Grep", SEARCH, "file_path"),
    WRITES("Write", "file_path", "content", NULL),
    USES("Delete", DELETE, "file_path"),
    USES("Fetch", FETCH, "url"),
    {0},
};

static const struct agent_tool copilot_tools[] = {
    USES("view", READ, "path"),
    USES("glob", SEARCH, "paths"),
    USES("grep", SEARCH, "paths"),
    USES("rg", SEARCH, "paths"),
    WRITES("create", "path", "file_text", NULL),
    WRITES("edit", "path", "new_str", "old_str"),
    USES("apply_patch", PATCH, "input"),
    USES("web_fetch", FETCH, "url"),
    {0},
};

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
                 .keeps_directory = true, .tools = claude_tools,
                 .events = {"PreToolUse", "PostToolUse", "UserPromptSubmit", "SessionEnd"},
                 /* The prefix would put a hook that a shell runs in the sandbox. */
                 .form = FORM_GROUP_EXEC, .fail_closed = BLOCK_ON_FAILURE,
                 .decision = "permissionDecision", .reasons = {"permissionDecisionReason"},
                 .wraps_decision = true, .can_ask = true, .outlives_session = true,
                 .notes = {"plans/*", "projects/*/memory/*", "agent-memory/*"}},
        .shell = {.marker = "CLAUDECODE",
                  .session = "CLAUDE_CODE_SESSION_ID",
                  .cuts_path_at = " -"},
        .advice = "Its other hooks and local MCP servers run under the policy too; `cordon why`\n"
                  "shows what they were denied. Leave its own sandbox off.\n",
    },
    {
        .name = "codex",
        .title = "Codex",
        .attachment = ATTACH_HOOK,
        .user_file = {{"CODEX_HOME", "hooks.json"}, {"HOME", ".codex/hooks.json"}},
        .project_file = ".codex/hooks.json",
        .hook = {"Bash", "PreToolUse", .input = "updatedInput", .must_allow = true,
                 .users_shell = true, .tools = codex_tools,
                 .events = {"PreToolUse", "PostToolUse", "UserPromptSubmit", "SessionEnd"},
                 .form = FORM_GROUP, .fail_closed = BLOCK_ON_FAILURE, .needs_trust = true,
                 /* It takes "ask" for an error, and runs the tool. */
                 .decision = "permissionDecision", .reasons = {"permissionDecisionReason"},
                 .wraps_decision = true},
        .advice =
            "Two steps are left, in this order:\n"
            "  1. Start Codex and trust the hooks under /hooks. Until then Codex skips them.\n"
            "  2. Turn off Codex's own sandbox, in which Cordon cannot start: put\n"
            "     sandbox_mode = \"danger-full-access\" in its config.toml.\n"
            "Codex's rules for commands see the wrapped command: move denials to [exec].\n",
    },
    {
        .name = "gemini",
        .title = "Gemini CLI",
        .attachment = ATTACH_HOOK,
        .user_file = {{"GEMINI_CLI_HOME", ".gemini/settings.json"},
                      {"HOME", ".gemini/settings.json"}},
        .project_file = ".gemini/settings.json",
        .hook = {"run_shell_command", "BeforeTool", .input = "tool_input", .tools = gemini_tools,
                 .events = {"BeforeTool", "AfterTool", "BeforeAgent", "SessionEnd"},
                 .form = FORM_GROUP, .decision = "decision", .reasons = {"reason"},
                 .guesses_paths = true,
                 /* Its undocumented "ask" lifts its own denials, and hangs without a terminal. */
                 .notes = {"tmp/*/plans/*", "tmp/*/memory/*", "GEMINI.md"}},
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
        .plugin = "lib/cordon/opencode.js",
        .hook = {"bash", .input = "updated_input", .tools = opencode_tools, .decision = "decision",
                 .reasons = {"reason"}},
        .shell = {.marker = "OPENCODE"},
        .advice = "If Cordon is moved or removed, opencode silently goes back to a plain shell.\n",
    },
    {
        .name = "goose",
        .title = "goose",
        .attachment = ATTACH_VARIABLE,
        .key = "GOOSE_SHELL",
        .user_file = {{"GOOSE_PATH_ROOT", ".agents/plugins/cordon/hooks/hooks.json"},
                      {"HOME", ".agents/plugins/cordon/hooks/hooks.json"}},
        .has_manifest = true,
        .hook = {"shell", .tools = goose_tools, .tool_prefix = "developer__",
                 .events = {"PreToolUse", "PostToolUse", "UserPromptSubmit", "SessionEnd"},
                 /* Its own 30 seconds would cut short the wait for a watcher. */
                 .form = FORM_GROUP, .fail_closed = "{\"on_failure\": \"block\", \"timeout\": 600}",
                 .decision = "decision", .reasons = {"reason"}, .denial = "block",
                 .must_answer = true, .keeps_tilde = true},
        .shell = {.marker = "GOOSE_SHELL", .session = "AGENT_SESSION_ID", .fixed_directory = true},
        .advice = "Without GOOSE_SHELL in its environment, its commands run outside Cordon.\n",
    },
    {
        .name = "crush",
        .title = "crush",
        .attachment = ATTACH_HOOK,
        .user_file = {{"CRUSH_GLOBAL_CONFIG", "crush.json"},
                      {"XDG_CONFIG_HOME", "crush/crush.json"},
                      {"HOME", ".config/crush/crush.json"}},
        .project_file = "crush.json",
        .hook = {"bash", .input = "updated_input", .tools = crush_tools, .events = {"PreToolUse"},
                 .form = FORM_FLAT, .decision = "decision", .reasons = {"reason"}},
        .advice =
            "It needs version 0.63 or later: an older one has no hooks, and runs commands bare.\n"
            "Its sub-agents skip hooks, and its list of banned commands sees only the\n"
            "wrapped command: put the denials that you want in [exec].\n",
    },
    {
        .name = "cursor",
        .title = "Cursor",
        .attachment = ATTACH_HOOK,
        .user_file = {{"HOME", ".cursor/hooks.json"}},
        .project_file = ".cursor/hooks.json",
        .hook = {"Shell", .input = "updated_input", .must_allow = true, .users_shell = true,
                 .keeps_directory = true, .tools = cursor_tools,
                 .events = {"preToolUse", "postToolUse", "beforeSubmitPrompt", "sessionEnd"},
                 .form = FORM_FLAT, .fail_closed = "{\"failClosed\": true}", .versioned = true,
                 .session_key = "conversation_id", .decision = "permission",
                 .reasons = {"agent_message", "user_message"}, .must_answer = true,
                 .notes = {"plans/*"}},
        .advice = "Turn off Cursor's own sandbox, in which Cordon cannot start. Its rules for\n"
                  "commands see the wrapped command: move denials to [exec].\n",
    },
    {
        .name = "copilot",
        .title = "GitHub Copilot CLI",
        .attachment = ATTACH_HOOK,
        .user_file = {{"COPILOT_HOME", "hooks/cordon.json"},
                      {"HOME", ".copilot/hooks/cordon.json"}},
        .project_file = ".github/hooks/cordon.json",
        .hook = {"bash", .input = "modifiedArgs", .keeps_directory = true, .tools = copilot_tools,
                 .events = {"preToolUse", "postToolUse", "userPromptSubmitted", "sessionEnd"},
                 .form = FORM_FLAT_BASH, .versioned = true, .tool_key = "toolName",
                 .input_key = "toolArgs", .session_key = "sessionId",
                 .decision = "permissionDecision", .reasons = {"permissionDecisionReason"},
                 .can_ask = true,
                 .notes = {"../session-state/*/plan.md", "../session-state/*/files/*"}},
        .advice = "Its rules for commands see the wrapped command: move denials to [exec].\n",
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

const struct agent_tool *agent_find_tool(const struct agent *agent, const char *name)
{
    const char *prefix = agent->hook.tool_prefix;
    if (prefix && !strncmp(name, prefix, strlen(prefix)))
        name += strlen(prefix);
    for (const struct agent_tool *tool = agent->hook.tools; tool && tool->name; tool++)
        if (!strcmp(tool->name, name))
            return tool;
    return NULL;
}

/* goose's ids are a date and a count, and a session may be moved to another directory. Neither may
 * bring along the workspace of an earlier one. */
char *agent_session(const struct agent *agent, const char *id)
{
    if (!agent->shell.fixed_directory)
        return string_format("%s", id);
    scoped_free char *directory = getcwd(NULL, 0);
    return string_format("%s-%s-%" PRIx64, agent->name, id, hash_string(directory ?: ""));
}

const char *agent_event_word(enum hook_event event)
{
    static const char *const words[HOOK_EVENT_COUNT] = {
        [HOOK_AFTER] = "after", [HOOK_PROMPT] = "prompt", [HOOK_END] = "end"};
    return words[event];
}

char *agent_user_file(const struct agent *agent)
{
    for (size_t i = 0; i < COUNT(agent->user_file); i++) {
        const struct settings_place *place = &agent->user_file[i];
        const char *directory = place->variable ? getenv(place->variable) : NULL;
        if (directory && *directory)
            return file_join(directory, place->path);
    }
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
