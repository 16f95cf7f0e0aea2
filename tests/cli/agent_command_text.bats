#!/usr/bin/env bats
# A run under an agent is known by the command that the model wrote, and by nothing less.
# shellcheck disable=SC2016 # other shells expand the commands

load scratch

setup() {
    scratch_setup
    unset "${!CLAUDE@}" OPENCODE GOOSE_SHELL CORDON_AGENT
    need jq
    SNAPSHOT="source $HOME/shell-snapshots/snapshot-bash-1.sh 2>/dev/null || true"
    OPTIONS='\builtin shopt -u extglob failglob 2>/dev/null || true'
    AFTER="< /dev/null && pwd -P >| $PWD/claude-1a2b-cwd"
}

recorded() { cordon log last --json | jq -r "select(.type == \"start\") | $1"; }

hooked() {
    jq -n --arg command "$2" '{tool_name: "Bash", session_id: "one", tool_input: {command: $command}}' |
        cordon hook "$1" | jq -r '.. | .command? // empty'
}

@test "log, why, diff and undo show the model's command, and argv keeps the wrapper" {
    script="$SNAPSHOT && $OPTIONS && eval 'echo '\"'\"'a b'\"'\"' >made; cat ~/.ssh/*' $AFTER"
    CLAUDECODE=1 run -1 cordon-bash "$script"
    [ "$(recorded '.argv[2]')" = "$script" ]
    for words in log 'log last' why 'diff --stat' 'undo --list' undo; do
        # shellcheck disable=SC2086 # several words
        run -0 cordon $words
        contains "${lines[0]}${lines[1]}" "echo 'a b' >made; cat ~/.ssh/*"
    done
}

@test "a wrapper with anything more in it is shown whole" {
    for script in "$SNAPSHOT && touch hidden && eval ls $AFTER" \
        "source $HOME/other.sh 2>/dev/null || true && eval ls $AFTER" \
        "source /\$(touch hidden)/shell-snapshots/snapshot-1.sh 2>/dev/null || true && eval ls $AFTER" \
        "$SNAPSHOT && eval ls\"\$(touch hidden)\" $AFTER" "$SNAPSHOT && eval ls $AFTER; touch hidden" \
        "$SNAPSHOT && eval ls && pwd -P >| $PWD/hidden" "$SNAPSHOT && eval 'ls"; do
        CLAUDECODE=1 run cordon-bash "$script"
        [ "$(recorded .command)" = "$script" ]
    done
}

@test "a hook's wrapping is taken off, but not a model's imitation of an agent's" {
    for command in 'echo "a b"' 'cd . && ls' "$SNAPSHOT && eval ls $AFTER"; do
        for agent in claude codex; do
            bash -c "$(hooked $agent "$command")"
            [ "$(recorded .command)" = "$command" ]
        done
    done
}

@test "there is no command without an agent, or for a program that is only named like a shell" {
    cordon run -c true
    [ "$(recorded .command)" = null ]
    cp /bin/true bash
    CORDON_AGENT=codex cordon run -- ./bash -c ls
    [ "$(recorded .command)" = null ]
}

@test "a command stays text on one line, and a cut one says so" {
    cordon-bash -c $': \e[2J\n: '"$(printf '%05000d' 0)"
    run -0 cordon log
    [ "${#lines[@]}" = 2 ]
    lacks "$output" $'\e'
    [[ $(recorded .command) == *000... ]]
}
