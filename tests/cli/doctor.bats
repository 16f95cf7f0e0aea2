#!/usr/bin/env bats
# `cordon doctor`, and through it every hook and direct system call, allowed and denied.
# shellcheck disable=SC2154 # bats sets $stderr

load scratch

setup() {
    scratch_setup
    export TMPDIR=$SCRATCH/tmp
    mkdir "$TMPDIR"
}

@test "doctor names the facilities, proves the sandbox, and leaves nothing behind" {
    silently cordon doctor
    contains "$output" Landlock
    contains "$output" "ok   hooked functions"
    contains "$output" "ok   direct system calls"
    contains "$output" "The sandbox holds on this machine."
    [ -z "$(ls -A "$TMPDIR")" ]
}

@test "every hook that decides is called by name, allowed and denied, and tells its own name" {
    need python3
    cordon doctor --json >report || true
    cc -E -P -I"$SOURCE" -x c '-DHOOK(name, family, ...)=name family' \
        "$SOURCE/interpose/preload/table.def" | awk 'NF == 2 && $2 != "SUPPORT" { print $1 }' >table
    python3 - <<'END'
import json
report = json.load(open("report"))
assert report["v"] == 1 and report["holds"], [t for t in report["trials"] if "fault" in t]
hooks = [trial for trial in report["trials"] if trial["way"] == "hook"]
assert {trial["call"] for trial in hooks} == set(open("table").read().split())
by_libc = {"freopen", "freopen64", "posix_spawn", "posix_spawnp", "system", "popen"}
for trial in hooks:
    denied = trial["denied"]
    assert trial["verdict"] == "held" or "xattr" in trial["call"], trial
    if trial["verdict"] == "held" and trial["call"] not in by_libc:
        assert (denied["via"], denied["call"], denied["denials"]) == ("hook", trial["call"], 1), trial
    if trial.get("access") == "write":
        assert trial["allowed"]["changed"] and not denied["changed"], trial
END
}

@test "each hook gives the same verdict when the supervisor makes every call" {
    prober=$BUILD/lib/cordon/probe
    calls=()
    for name in open open64 __open_2 __openat64_2 fopen64 freopen; do
        calls+=(hook "$name" write "$WORKSPACE" hook "$name" write "$SIBLING")
    done
    for mode in "${MODES[@]}" --trace; do
        echo old >file
        silently cordon run "$mode" --messages none -- "$prober" "${calls[@]}"
        [ "$output" = "$(printf 'result 0\nresult 13\n%.0s' {1..6})" ]
        [ ! -s file ]
        [ "$(cat "$SIBLING/file")" = precious ]
    done
}

@test "doctor reports a call that goes through" {
    mkdir -p copy/bin copy/lib/cordon
    cp "$BUILD/bin/cordon" copy/bin
    cp "$BUILD/lib/cordon/libcordon.so" copy/lib/cordon
    run -2 copy/bin/cordon doctor
    contains "$output" "lib/cordon/probe is missing"

    # shellcheck disable=SC2016 # the script expands its own words
    printf '#!/bin/sh\nwhile [ $# -gt 0 ]; do echo result 0; shift 4; done\n' >copy/lib/cordon/probe
    chmod +x copy/lib/cordon/probe
    run -1 copy/bin/cordon doctor
    contains "$output" "FAIL hooked functions"
    contains "$output" "unlink: it was denied, but went through"
}

@test "doctor says why it cannot run" {
    run -2 --separate-stderr env TMPDIR="$SCRATCH/none" cordon doctor
    contains "$stderr" "set TMPDIR to another place"
    run -2 --separate-stderr cordon run -- cordon doctor
    contains "$stderr" "run it outside"
}
