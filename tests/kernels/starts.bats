#!/usr/bin/env bats
# A long loop of starts. Such loops have preceded crashes, so this runs only in a virtual machine.
# shellcheck disable=SC2016 # inner shells expand their own words

export BATS_TEST_TIMEOUT=3600
load ../cli/scratch

# Starts Cordon in each mode in turn, with bubblewrap between.
start_many() {
    local n status modes=(--messages=stderr --preset=dotenv --no-preload --trace)
    for ((n = 0; n < $1; n++)); do
        status=0
        cordon run "${modes[n % 4]}" -- sh -c 'sleep 600 & true >"$0" || exit 7' "$SIBLING/new" \
            2>/dev/null || status=$?
        [[ $status -eq 7 ]]
        bwrap --ro-bind / / --unshare-all true
    done
}

no_sleep_is_left() { ! pgrep -u "$EUID" -fx 'sleep 600'; }

@test "starts on two processors leave no process, signal no bystander and raise no kernel warning" {
    [[ -n ${CORDON_GUEST:-} ]] || skip "only for make test-kernels"
    [[ $(nproc) -eq 2 && $(</proc/sys/kernel/panic_on_warn) -eq 1 ]]
    local bystander loops=() loop
    sleep 3600 3>&- &
    bystander=$!
    for loop in 0 1; do
        start_many $(((STARTS + loop) / 2)) 3>&- &
        loops+=($!)
    done
    for loop in "${loops[@]}"; do wait "$loop"; done
    [[ ! -e $SIBLING/new ]]
    eventually no_sleep_is_left
    grep -q '^State:.S' "/proc/$bystander/status"
    kill "$bystander"
}
