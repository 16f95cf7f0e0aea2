#!/usr/bin/env bats
# Signals and threads: what blocks can be interrupted, and nothing else is.
# shellcheck disable=SC2016 # inner shells expand their own words

load scratch

# Plays a scene bare, where it must print $2, and then in each mode, where it must print the same.
as_outside() {
    silently "$HELPERS/signals" "$1"
    contains "$output" "$2"
    local expected=$output
    for mode in "${MODES[@]}"; do
        silently cordon run "$mode" -- "$HELPERS/signals" "$1"
        diff <(echo "$expected") <(echo "$output")
    done
}

@test "under a fast timer, no call fails with EINTR or is made twice, even those inside libc" {
    for mode in "${MODES[@]}"; do
        scene=storm
        # With no hooks, only a handler that asks for restarts is safe.
        [ "$mode" != --no-preload ] || scene=restarting-storm
        silently cordon run "$mode" -- "$HELPERS/signals" "$scene"
        [ "$output" = calm ]
    done
}

@test "a signal interrupts each call that blocks, the opening of a FIFO included" {
    as_outside interrupt "direct openat: Interrupted system call"
    lacks "$output" "done"
}

@test "a connect is interrupted only if it waits" {
    unset 'MODES[2]' # with no hooks, any connect can be
    as_outside connect $'with room: done\nwith none: Interrupted system call'
}

@test "a handler does not inherit the mark of the call that it interrupts" {
    as_outside mark $'open: done\n0 marks'
}

@test "a handler with SA_RESTART interrupts none" {
    as_outside restart "read: done"
}

@test "sigaction and its kin read back what was set" {
    as_outside read-back "sigaction: with_details"
}

@test "a thread can be cancelled in a blocking open" {
    as_outside cancel $'cleaned up\ncancelled'
}

@test "a process can fork while its threads are in hooks" {
    as_outside fork "0 failures"
}

@test "dash pipelines neither hang nor lose a redirection" {
    need dash
    loop='i=0; while [ $i -lt $0 ]; do : | : | echo $i >>out & : >>out; i=$((i + 1)); done; wait'
    for mode in "${MODES[@]:0:2}"; do
        silently cordon run "$mode" -- dash -c "$loop" "${PIPELINES:-150}"
        [ "$(sort -u out | wc -l)" -eq "${PIPELINES:-150}" ]
        [ "$(wc -l <out)" -eq "${PIPELINES:-150}" ]
        rm out
    done
}

@test "a busy Go program, which signals itself all the time, sees no stray EINTR" {
    need go
    cp "$SOURCE/tests/preload/busy.go" .
    go build -o busy busy.go
    for mode in "${MODES[@]}"; do
        silently cordon run "$mode" -- ./busy
        [ "$output" = calm ]
    done
}
