#!/usr/bin/env bats
# goose: a variable names its shell, and a plugin holds the hooks for its own tools.
# shellcheck disable=SC2016,SC2154 # other shells expand the commands, and bats sets stderr

load scratch

setup() {
    scratch_setup
    unset "${!CLAUDE@}" "${!GOOSE@}" OPENCODE AGENT_SESSION_ID CORDON_AGENT
    need jq
    PLUGIN=$HOME/.agents/plugins/cordon
    HOOKS=$PLUGIN/hooks/hooks.json
    LINE="export GOOSE_SHELL=$BUILD/bin/cordon-bash"
    mkdir -p "$HOME/.config/cordon"
    printf '[read]\ndeny = **/.env\n' >"$HOME/.config/cordon/policy.ini"
    echo KEY=dummy-secret >.env
    echo one >file
}

# Usage: emit EVENT [TOOL ARGUMENTS]. Runs the hook that matches, as goose does. Only a tool's
# events name the directory, which need not be the one that the hook starts in.
emit() {
    local command input
    command=$(jq -er --arg event "$1" --arg tool "${2-}" \
        '.hooks[$event][] | select(.matcher as $m | $tool | test($m // "")) | .hooks[].command' "$HOOKS")
    input='{"session_id": "20260101_1"'${2:+", \"working_dir\": \"$PWD\", \"tool_name\": \"$2\", \"tool_input\": $3"}'}'
    (cd "${2:+/}." && sh -c "$command" <<<"$input")
}

shell() { AGENT_SESSION_ID=20260101_1 "$GOOSE_SHELL" -c "$1"; }

blocked() {
    run -0 --separate-stderr emit PreToolUse "$2" "$3"
    contains "$(jq -r 'select(.decision == "block").reason' <<<"$output")" "denied $1"
}

state() { cordon status --json | jq -r '.agents[] | select(.agent == "goose") | .state, .warnings[]'; }

@test "setup goose prints only a line for a shell, and writes and removes a plugin" {
    run -0 --separate-stderr cordon setup --print goose
    [ "$output" = "$LINE" ]
    [ ! -e "$PLUGIN" ]
    printed=$stderr
    [ "$(cordon setup goose)" = "$LINE" ]
    contains "$printed" "$(cat "$HOOKS")"
    jq -e '.name == "cordon"' "$PLUGIN/plugin.json"
    jq -e '.hooks.PreToolUse[0].hooks[0].on_failure == "block"' "$HOOKS"
    [ "$(cordon setup --remove goose)" = "$LINE" ]
    [ ! -e "$PLUGIN" ]

    mkdir -p "$PLUGIN/hooks"
    echo '{' >"$HOOKS"
    run -2 --separate-stderr cordon setup goose
    [ "$output" = "$LINE" ]
    [ "$(cat "$HOOKS")" = '{' ]
}

@test "goose's own tools get the policy's verdicts, under either of their names" {
    cordon setup goose
    blocked read read '{"path": ".env"}'
    blocked read read_image '{"source": ".env"}'
    blocked connect read_image '{"source": "https://cordon.invalid/a.png"}'
    blocked write write '{"path": "../sibling/file", "content": ""}'
    blocked write developer__edit "{\"path\": \"$HOOKS\", \"before\": \"a\", \"after\": \"b\"}"
    [ "$(emit PreToolUse tree '{"path": "."}')" = '{"decision":"allow"}' ]
    run -2 emit PreToolUse read_image '{"source": "file:.env"}'
    run -2 emit PreToolUse write '{"path": "~/file", "content": ""}'
    run -2 cordon hook goose <<<'{"tool_input": {"command": "true"}}'
}

@test "goose's edits and commands share a turn, and its processes end with its session" {
    eval "$(cordon setup goose)"
    emit UserPromptSubmit
    shell 'echo kept >earlier'
    emit UserPromptSubmit
    call='{"path": "file", "before": "one", "after": "two"}'
    emit PreToolUse edit "$call"
    echo two >file
    emit PostToolUse edit "$call"
    shell 'rm earlier'
    cordon undo --turn
    [ "$(cat file earlier)" = $'one\nkept' ]

    need flock
    shell 'exec 8>lock; flock 8; sleep 60 >/dev/null 2>&1 &' 3>&-
    run -1 flock -n lock true
    emit SessionEnd
    flock -w 20 lock true
}

@test "the line alone confines goose's commands, and an id used elsewhere brings no workspace along" {
    eval "$LINE"
    [ "$(shell 'echo "$CORDON_AGENT"')" = goose ]
    [ "$("$GOOSE_SHELL" -c 'echo "$CORDON_AGENT"')" = goose ]
    first=$PWD
    cd "$SIBLING"
    run ! shell "touch made; rm '$first/file'"
    [ -e made ]
    rm "$first/file"
}

@test "doctor warns when goose lacks its variable or its hooks, or a project turns them off" {
    [ "$(state)" = absent ]
    eval "$LINE"
    contains "$(state)" $'stale\n$GOOSE_SHELL covers only shell commands'
    cordon setup goose
    [ "$(state)" = set-up ]
    contains "$(GOOSE_SHELL=bash state)" 'commands would run outside'
    mkdir -p .config/goose .agents/plugins/cordon
    echo '{"disabledPlugins": ["cordon"]}' >.config/goose/settings.local.json
    run cordon doctor
    contains "$output" "settings.local.json turns Cordon's hooks off"
    contains "$output" "takes the place of Cordon's hooks"
}

@test "a command cannot change goose's hooks, or the settings that turn them off" {
    export GOOSE_PATH_ROOT=$PWD/root
    cordon setup goose
    [ -s root/.agents/plugins/cordon/hooks/hooks.json ]
    for path in {root,"$HOME"}/{.agents/plugins/cordon/hooks/hooks.json,.config/goose/settings.json} \
        .agents/plugins/cordon/plugin.json .config/goose/settings.local.json; do
        mkdir -p "${path%/*}"
        run ! cordon run --preset goose -- sh -c 'echo changed >"$0"' "$path"
        run ! grep -q changed "$path"
        echo changed >"$path"
    done
}

@test "a file named .config, as Kconfig keeps, can still be made and replaced" {
    cordon run -c 'echo a >.config'
    cordon run -c 'mv .config .config.old && echo b >new && mv new .config'
    [ "$(cat .config.old .config)" = $'a\nb' ]
}
