#!/usr/bin/env bats
# Hosts that are approved from a watcher, or granted.
# shellcheck disable=SC2154,SC2153

load watch
load ../network/world

teardown() {
    end_job "${WATCHER:-}"
    stop_started "$BATS_TEST_TMPDIR"
    scratch_teardown
}

@test "one answer serves a name and its address, with the proxy and without, and only once" {
    start_watcher --ask
    for bypass in none '*'; do
        : >"$WORLD/seen"
        begin here cordon run -c "for i in 1 2; do curl -sSf --noproxy '$bypass' allowed.test; done"
        next_question
        contains "$QUESTION" '"target":"allowed.test:80"'
        lacks "$(seen)" allowed.test
        cordon answer "$ID" once
        reply no
        wait "$JOB" || true
        [[ $(grep -o hello "$SCRATCH/output" | wc -l) == 1 ]]
    done
    [[ $(count_questions) == 4 ]]
}

@test "a name that leads to this machine is offered with its address, unless that is denied" {
    start_watcher --ask
    start here python3 -m http.server --bind 127.0.0.1 8123 2>/dev/null
    eventually here curl -so /dev/null 127.0.0.1:8123
    fetch=(curl -4 -sSf -o /dev/null localhost:8123)
    run ! here cordon run --deny connect=127.0.0.1 -- "${fetch[@]}"
    [[ $(count_questions) == 0 ]]
    begin here cordon run -- "${fetch[@]}"
    reply session
    finish 0
    contains "$QUESTION" 127.0.0.1
}

@test "a grant opens its host, and no other" {
    cordon allow --for 1h connect=allowed.test
    for bypass in none '*'; do
        silently here cordon run -- curl -sSf --noproxy "$bypass" allowed.test
        denied 'connect denied.test' here cordon run -- curl -sSf --noproxy "$bypass" denied.test
    done
    lacks "$(seen)" denied.test
}
