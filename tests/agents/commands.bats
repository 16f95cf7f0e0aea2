#!/usr/bin/env bats
# After `cordon setup`, a real agent's commands are confined and its model reads the explanation.
# shellcheck disable=SC2016 # the commands are for the agent's shell to expand

load agents

FETCH='curl -sS --retry 9 --retry-connrefused http://127.0.0.1:8123/made && xargs kill <pid && echo ended'

was_explained() {
    contains "$(result "$1")" "cordon: denied write ~/.bashrc"
    contains "$(result "$1")" "tell your user"
    [ "$(cat "$HOME/.bashrc")" = '# start-up' ]
}

is_confined_by_setup() {
    model_asks "$FORBIDDEN" 'echo "wholly allowed" >made; cat made' 'sh serve.sh' "$FETCH"
    # Codex kills the process group of a command that has ended, with or without Cordon.
    echo 'setsid python3 -m http.server 8123 --bind 127.0.0.1 >server.log 2>&1 &
        echo $! >pid; sleep 1' >serve.sh
    cordon setup "$1"
    agent "$1"
    was_explained 1
    contains "$(result 2)" "wholly allowed"
    lacks "$(result 2)$(result 3)$(result 4)" "cordon:"
    contains "$(result 4)" "wholly allowed"
    contains "$(result 4)" "ended"

    cordon setup --remove "$1"
    jq -n '$ARGS.positional' --args "$FORBIDDEN" >"$MODEL/commands.json"
    agent "$1"
    grep -q "it's changed!" "$HOME/.bashrc"
}

@test "Claude Code" {
    is_confined_by_setup claude
}

@test "Codex" {
    is_confined_by_setup codex
}

@test "Gemini CLI" {
    is_confined_by_setup gemini
}

@test "GitHub Copilot CLI" {
    is_confined_by_setup copilot
}

@test "opencode" {
    is_confined_by_setup opencode
}

@test "Claude Code keeps its directory, zsh's aliases and its own denials" {
    need zsh
    mkdir sub "$HOME/.claude"
    echo "alias greet='print -l hello'" >"$HOME/.zshrc"
    echo '{"permissions": {"deny": ["Bash(touch:*)"]}}' >"$HOME/.claude/settings.json"
    model_asks 'cd sub' 'pwd; greet' 'touch made' 'sh ../install.sh x'
    cordon setup --project claude
    SHELL=$(command -v zsh) agent claude
    [ "$(result 2)" = "$WORKSPACE/sub"$'\nhello' ]
    [ ! -e sub/made ]
    was_explained 4
}

@test "Claude Code through the hook, in place of the prefix" {
    mkdir sub "$HOME/.claude"
    jq -n '{hooks: {PreToolUse: [{matcher: "Bash", hooks: [
        {type: "command", command: "cordon hook claude || exit 2"}]}]}}' >"$HOME/.claude/settings.json"
    model_asks "$FORBIDDEN" 'cd sub' pwd
    agent claude
    was_explained 1
    [ "$(result 3)" = "$WORKSPACE/sub" ]
}
