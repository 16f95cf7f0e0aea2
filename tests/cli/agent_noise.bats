#!/usr/bin/env bats
# How much a model has to read.
# shellcheck disable=SC2016,SC2088 # the text is meant literally

load scratch

NOISE='for d in ~/d*; do touch $d/a $d/b; done 2>/dev/null'

setup() {
    scratch_setup
    mkdir ~/d{1..30}
    export CORDON_AGENT=claude
}

@test "a command that succeeded gets one line for all its harmless denials" {
    run -0 cordon run -c "$NOISE; true"
    [ "${#lines[@]}" -eq 1 ]
    contains "$output" "denied write ~/d1/a and 59 more"
    run -0 cordon why
    contains "$output" "~/d30"
    run -0 cordon run --messages stderr -c "$NOISE; true"
    [ "${#lines[@]}" -gt 15 ]
}

@test "a failure, or a protected file, gets at most fifteen lines, the gravest first" {
    for status in 0 1; do
        NPM_TOKEN=dummy run "-$status" cordon run -c \
            "$NOISE; cat ~/.ssh/id_ed25519 2>/dev/null; exit $status"
        [ "${#lines[@]}" -le 15 ]
        contains "${lines[0]}" "denied read ~/.ssh/id_ed25519"
        contains "$output" "do not work around this"
        contains "$output" "cordon why"
    done
}

@test "an audit under an agent says one line, which leads to the report on the whole session" {
    export CORDON_SESSION='a day'
    run -0 cordon audit touch "$SIBLING/first"
    [ "${#lines[@]}" -eq 1 ]
    run -0 cordon audit touch "$SIBLING/second"
    [[ ${#lines[@]} -eq 1 && -e $SIBLING/second ]]
    contains "$output" "audit"
    contains "$output" "cordon why --session 'a day'"
    run -0 cordon why --session 'a day'
    contains "$output" first
    contains "$output" second
}
