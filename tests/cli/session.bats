#!/usr/bin/env bats
# Sessions, and `cordon stop`.
# shellcheck disable=SC2016,SC2154 # scripts expand in the sandbox; bats sets $stderr

load scratch

teardown() {
    cd "$WORKSPACE" && CORDON_SESSION='' cordon stop 2>/dev/null
    scratch_teardown
}

# The substitution ends only when nothing holds its pipe.
start_sleeper() {
    pid=$(cordon run "$@" -c 'sleep 300 >/dev/null 2>&1 & echo $!' 2>&1 3>&-)
    kill -0 "$pid"
}

ends() {
    for _ in $(seq 200); do
        kill -0 "$1" 2>/dev/null || return 0
        sleep 0.05
    done
    false
}

@test "a background process outlives its run, and only its own session can signal it" {
    start_sleeper --session one
    run -1 cordon run -c "kill $pid"
    run -1 cordon run --session two -c "kill $pid"
    kill -0 "$pid"
    silently cordon run --session one -c "kill $pid"
    ends "$pid"
}

@test "stop ends one session, or all of this workspace" {
    start_sleeper --session one
    first=$pid
    start_sleeper --session two
    CORDON_SESSION=one cordon stop
    ends "$first"
    cordon stop --workspace "$SIBLING"
    kill -0 "$pid"
    cordon stop
    ends "$pid"
    [ -z "$(ls "$HOME/.local/state/cordon/sessions")" ]
    run -0 cordon stop --session never-begun
}

@test "cd never moves a session's workspace" {
    export CORDON_SESSION=one
    silently cordon run true
    cd "$SIBLING"
    run -1 cordon run touch new
    [ ! -e new ]
    silently cordon run touch "$WORKSPACE/new"
    silently cordon run --workspace . touch named
    run -1 cordon why write new
    cordon stop
    silently cordon run touch new
}

@test "first runs at the same time agree on one workspace" {
    for i in 1 2 3 4 5 6; do
        mkdir "../dir$i"
        (cd "../dir$i" && cordon run --session one touch made 2>/dev/null) 3>&- &
        pids+=($!)
    done
    wait "${pids[@]}" || true
    [ "$(find .. -name made | wc -l)" -eq 1 ]
}

@test "any text is an id, and the command finds it in CORDON_SESSION" {
    for id in ../../../escape . $'a\nb\xff' "$(printf '%01000d' 0)"; do
        silently cordon run --session "$id" -c 'printf %s "$CORDON_SESSION"'
        [ "$output" = "$id" ]
    done
    [ "$(find "$HOME/.local/state/cordon/sessions" -mindepth 1 -type d -perm 700 | wc -l)" -eq 4 ]
    run -125 cordon run --session "$(printf '%02000d' 0)" true
}

@test "a symlink in the workspace's place does not carry the session away" {
    mkdir ../first
    cordon run --session one --workspace ../first true
    rmdir ../first
    ln -s sibling ../first
    run -125 cordon run --session one touch "$SIBLING/new"
    contains "$output" "cordon stop"
    cordon stop --session one
    silently cordon run --session one true
}

@test "old sessions are pruned, unless something in them lives" {
    cordon run --session dead true
    start_sleeper --session alive
    sessions=$HOME/.local/state/cordon/sessions
    touch -t 202001010000 "$sessions"/* "$sessions/.pruned"
    cordon run --session new true
    [ "$(cat "$sessions"/*/session | tr '\0' '\n' | grep -xE 'dead|alive|new' | sort | xargs)" = \
        'alive new' ]
}

@test "a workspace whose path is too long for a record is refused" {
    name=$(printf 'd%.0s' {1..250})
    for _ in {1..30}; do mkdir "$name"; cd "$name"; done
    run -125 cordon run --session deep true
    contains "$output" 'change to a directory higher up'
}
