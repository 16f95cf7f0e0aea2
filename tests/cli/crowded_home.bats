#!/usr/bin/env bats
# Many or large files directly in the home directory, where the floor needs a rule for each name.
# shellcheck disable=SC2016 # inner shells expand their own words

load scratch

@test "a home of 5,000 entries keeps the gate open, and all of it can be read and run" {
    (cd "$HOME" && seq -f file%g 5000 | xargs touch && mkdir dir{1..20})
    printf '#!/bin/sh\necho ran\n' | tee "$HOME"/{program,dir}{1..20}.sh >/dev/null
    chmod +x "$HOME"/*.sh
    silently cordon check
    lacks "$output" 'closes the gate'
    silently cordon run -c 'cat ~/file* && ls ~/dir*/ >/dev/null && for p in ~/*.sh; do "$p"; done'
    [[ ${#lines[@]} -eq 40 ]]
    run -1 cordon run -- cat "$HOME/.ssh/id_ed25519"
}

@test "a large file in the home is readable, but has no Landlock rule to pin its inode" {
    need jq
    echo text | tee "$HOME/small" >"$HOME/large"
    truncate -s 8M "$HOME/large"
    [[ $(cordon why --json read "$HOME/small" | jq -r .held_by) == kernel ]] || skip "no Landlock"
    [[ $(cordon why --json read "$HOME/large" | jq -r .held_by) == supervisor ]]
    for mode in "${MODES[@]}"; do
        silently cordon run "$mode" -- head -n 1 "$HOME/large"
        [[ $output == text ]]
    done
}
