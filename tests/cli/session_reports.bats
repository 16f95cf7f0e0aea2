#!/usr/bin/env bats
# What `learn` and `why` say of a whole session.
# shellcheck disable=SC2088 # the text is meant literally

load scratch

setup() {
    scratch_setup
    mkdir ~/one ~/two ~/three ~/other
    run -1 cordon run --session L touch ~/one/f
    cordon run --session L true
    CORDON_SESSION=L run -1 cordon run touch ~/two/f
    run -0 cordon audit --session L touch ~/three/f
    run -1 cordon run --session M touch ~/other/f
}

covers_the_session() {
    for name in one two three; do contains "$output" "~/$name"; done
    lacks "$output" "~/other"
}

@test "learn covers every run of a session, and no other" {
    CORDON_SESSION=L run -0 cordon learn
    covers_the_session
    run -0 cordon learn --session L --write
    covers_the_session
    silently cordon run touch ~/one/f ~/two/f ~/three/f
    run -0 cordon learn --session N
    contains "$output" "no recorded run of session 'N' had a denial"
}

@test "why --session covers it too, inside a sandbox as well" {
    run -0 cordon why --session L
    covers_the_session
    contains "$output" "3 runs"
    run -0 cordon run --session L cordon why --session L
    covers_the_session
}
