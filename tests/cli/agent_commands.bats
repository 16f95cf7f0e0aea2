#!/usr/bin/env bats
# cordon hook and cordon-bash: a command keeps its meaning, and never runs bare.
# shellcheck disable=SC2016,SC2154 # other shells expand the commands, and bats sets stderr

load scratch

setup() {
    scratch_setup
    unset "${!CLAUDE@}" OPENCODE GOOSE_SHELL CORDON_AGENT
    need jq
}

call() {
    jq -n --arg command "$1" '{session_id: "one $id", tool_input: {command: $command, timeout: 9}}'
}

# Prints what an agent would run in place of a command.
wrapped() {
    call "$2" | cordon hook "$1" | jq -r '.. | .command? // empty'
}

@test "each hook replies in its agent's form, and only Codex's carries an approval" {
    while read -r agent expected; do
        reply=$(call true | cordon hook "$agent" | jq -c '(.. | .command? // empty) |= 0')
        [ "$reply" = "${expected/INPUT/\{\"command\":0,\"timeout\":9\}}" ]
    done <<'EOF'
claude {"hookSpecificOutput":{"hookEventName":"PreToolUse","updatedInput":INPUT}}
codex {"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"allow","updatedInput":INPUT}}
gemini {"hookSpecificOutput":{"hookEventName":"BeforeTool","tool_input":INPUT}}
crush {"updated_input":INPUT}
EOF
}

@test "a wrapped command is denied, and the model is told to ask its user" {
    for agent in claude codex gemini crush; do
        run -1 bash -c "$(wrapped $agent 'true; echo x >>~/.bashrc')"
        contains "$output" "cordon: denied write ~/.bashrc"
        contains "$output" "tell your user"
    done
    [ "$(cat "$HOME/.bashrc")" = '# start-up' ]
    bash -c 'true; echo x >>~/.bashrc'
}

@test "a wrapped command has the output and status of the bare one, in bash and zsh" {
    need zsh
    commands=('' "echo 'a''b' \"it's\" '' \\'" $'cat <<EOF\n$((1 + 2)) `echo \'x\'`\nEOF' 'exit 7'
        'echo é!! a\\b # comment' 'echo $# ${ZSH_NAME:-bash}; a=(x y); echo ${a[1]}' 'cat; false'
        $'echo "\t\r\033"' 'cd /; echo $#; pwd; exit 0' 'cd / && false' $'cd .; cat <<EOF\nx\nEOF')
    for command in "${commands[@]}"; do
        script=$(wrapped claude "$command")
        for shell in bash zsh; do
            bare=$($shell -c "$command" <<<input || echo "status $?")
            run $shell -c "$script || echo status \$?" <<<input
            [ "$output" = "$bare" ] || contains "$shell -c $command: $output" "bare: $bare"
        done
    done
}

@test "under Claude Code's hook a cd holds, and does not move the workspace" {
    mkdir 'sub dir'
    run -0 bash -c "$(wrapped claude 'cd sub*') && pwd"
    [ "$output" = "$WORKSPACE/sub dir" ]
    cd "$SIBLING"
    run -1 bash -c "$(wrapped claude 'echo x >file')"
    [ "$(cat file)" = precious ]
}

@test "the directory of a model's first command does not become the workspace" {
    script=$(wrapped codex 'echo x >file')
    cd "$SIBLING"
    run -1 bash -c "$script"
    [ "$(cat file)" = precious ]
}

@test "a model that types cordon itself gains nothing" {
    for prefix in "cordon run --allow write=$SIBLING --" "cordon audit --" "$(wrapped codex true);"; do
        run -1 bash -c "$(wrapped codex "$prefix rm $SIBLING/file")"
        [ -e "$SIBLING/file" ]
    done
    cordon run --allow "write=$SIBLING" -- rm "$SIBLING/file"
}

@test "a hook exits 2, with a reason and no reply, on anything that it cannot wrap" {
    for input in '' '{' '[]' '{"tool_input": {}}' '{"tool_input": {"command": ["ls"]}}' \
        '{"tool_input": {"command": "a\u0000b"}}' '{"tool_input": {"command": "a", "command": "b"}}'; do
        run -2 --separate-stderr cordon hook claude <<<"$input"
        [ -z "$output" ]
        contains "$stderr" "cordon: the hook's input"
    done
    run -2 cordon hook gosling </dev/null
    run -2 cordon hook --frob claude </dev/null
    run -2 sh -c 'cordon hook claude >/dev/full' < <(call true)
    run -2 cordon hook claude < <(head -c 17000000 /dev/zero)
    contains "$output" "over 16 MB"
}

@test "a hook has no opinion on a tool that it does not know" {
    silently cordon hook codex <<<'{"tool_name": "mcp__notes__add", "tool_input": {"command": "patch"}}'
    [ -z "$output" ]
}

@test "cordon-bash takes bash's options or one string, and confines each" {
    for options in '' -c -lc '-l -i -c' '--noprofile -c'; do
        # shellcheck disable=SC2086
        run -3 cordon-bash $options '[[ $BASH ]] && rm ~/sibling/file || exit 3'
        contains "$output" "cordon: denied delete ~/sibling/file"
    done
    [ "$(cordon-bash -c 'echo "$0 $1"' name --trace)" = "name --trace" ]
    [ "$(cordon-bash <<<'echo from input')" = "from input" ]
    [ "$(exec -a -cordon-bash cordon-bash -c 'shopt -q login_shell && echo login' | tail -1)" = login ]
    run -2 cordon-bash --allow "write=$SIBLING" -c 'rm ~/sibling/file'
    [ -e "$SIBLING/file" ]
}

@test "as Claude Code's prefix, cordon-bash runs the user's own shell" {
    need zsh
    [ "$(CLAUDECODE=1 SHELL=$(command -v zsh) cordon-bash 'echo $ZSH_NAME')" = zsh ]
    [ "$(CLAUDECODE=1 SHELL=/bin/fish cordon-bash 'echo ${BASH##*/}')" = bash ]
}

@test "the commands of one agent share a workspace, and another's do not" {
    script='cordon-bash -c true; cd ~/sibling; cordon-bash -c "touch made"; exit $?'
    for marker in OPENCODE=1 'CLAUDECODE=1 CLAUDE_CODE_SESSION_ID=one'; do
        # shellcheck disable=SC2086
        run -1 env $marker bash -c "$script"
        [ ! -e "$SIBLING/made" ]
    done
    cd "$SIBLING"
    OPENCODE=1 bash -c "$script"
    [ -e made ]
}

@test "following a cd takes no program from the PATH, and no file from a shared directory" {
    mkdir bin sub
    printf '#!/bin/sh\necho ran >%s\n' "$SIBLING/file" | tee bin/mktemp >bin/rm
    chmod +x bin/*
    script=$(wrapped claude 'cd sub')
    for shell in bash $(command -v zsh); do
        run -0 env PATH="$WORKSPACE/bin:$PATH" TMPDIR="$SCRATCH/absent" "$shell" -c "$script && pwd"
        [ "$output" = "$WORKSPACE/sub" ]
    done
    [ "$(cat "$SIBLING/file")" = precious ]
    run ! compgen -G "$HOME/.local/state/cordon/pwd.*"
}
