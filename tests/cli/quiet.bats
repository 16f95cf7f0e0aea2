#!/usr/bin/env bats
# The [quiet] section, which silences denials of every kind and lifts none.

load scratch

policy() { printf '%s\n' "$@" >"$SCRATCH/policy.ini"; }
strict() { cordon run --policy "$SCRATCH/policy.ini" --fail-on-denial "$@"; }

@test "a refusal that no rule can allow is silenced, logged and still enforced" {
    local mode probe="kill -s URG $$ 2>/dev/null || echo refused"
    [[ -z $(sh -c "$probe") ]]
    policy '[quiet]' 'syscall = mount' 'signal = another*'
    run -124 strict -c "$probe"
    contains "$output" 'cordon: denied signal'
    policy '[quiet]' 'Signal = *'
    for mode in "${MODES[@]}"; do
        rm -f "$SCRATCH/log"
        silently strict "$mode" --log "$SCRATCH/log" -c "$probe"
        [[ $output == refused ]]
        grep '"op":"signal"' "$SCRATCH/log" | grep -q '"quiet":true'
    done
}

@test "a path covers what is beneath it, and no other denial" {
    policy '[quiet]' 'write = ~/sibling'
    silently strict -c 'exec 2>/dev/null; touch ~/sibling/new; rm ~/sibling/file; true'
    [[ -e $SIBLING/file && ! -e $SIBLING/new ]]
    run -0 cordon learn --policy "$SCRATCH/policy.ini"
    contains "$output" 'needs no new rule'
    run -124 strict -c 'touch ~/sibling/new ~/sibling2; true'
    contains "$output" 'denied write ~/sibling2'
    lacks "$output" 'denied write ~/sibling/'
}

@test "a quiet rule still counts for --fail-on-denial" {
    policy '[write]' 'quiet = ~/sibling'
    run -124 strict -c 'touch ~/sibling/new; true'
}

@test "it needs trust" {
    local probe='touch ~/sibling/new 2>/dev/null; true'
    printf '[quiet]\nwrite = ~/sibling\n' >.cordon.ini
    run -124 cordon run --fail-on-denial -c "$probe"
    run -0 cordon trust
    contains "$output" '[quiet] write = ~/sibling'
    silently cordon run --fail-on-denial -c "$probe"
    silently cordon check
    contains "$output" 'write = ~/sibling'
    echo 'signal = *' >>.cordon.ini
    run -124 cordon run --fail-on-denial -c "$probe"
}

@test "a line that could match nothing is an error" {
    local line
    for line in 'sycall = mount' 'allow = mount' 'syscall =' 'write = file' 'socket = [raw'; do
        policy '[quiet]' "$line"
        run -125 strict true
        contains "$output" 'policy.ini:2: '
    done
}

@test "the browser preset's entries follow XDG_CACHE_HOME" {
    mkdir ~/moved
    XDG_CACHE_HOME=~/moved silently cordon run --preset browser --fail-on-denial \
        -c 'mkdir ~/moved/fontconfig 2>/dev/null; true'
    [[ ! -e ~/moved/fontconfig ]]
}
