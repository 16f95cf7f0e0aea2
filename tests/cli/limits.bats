#!/usr/bin/env bats
# Limits on time, memory and processes. Every program here is bounded, should a limit fail.
# shellcheck disable=SC2016,SC2154 # inner shells expand their own words; bats sets stderr

load scratch

# Touches that many megabytes, holds them for that many seconds, and leaves a file.
HOG='import sys, time
kept = b"x" * (int(sys.argv[1]) << 20)
time.sleep(float(sys.argv[2]))
open("survived", "w")'
FORTY='for i in $(seq 40); do sleep 20 & done; wait; touch survived'

@test "the time limit ends the command and all that it started" {
    run -143 --separate-stderr cordon run --limit time=1s -c \
        'setsid sleep 20 & echo $! >pid; sleep 20; touch survived'
    [[ $stderr == "cordon: limit time = 1s reached (peak "*"; to raise it: --limit time=2s" ]]
    [[ ! -e survived ]]
    has_ended "$(cat pid)"
    silently cordon run --limit time=1h --limit memory=1G --limit processes=64 -- touch survived
    [[ -e survived ]]
}

@test "a program may tidy up when its time is over, but cannot carry on or succeed" {
    run -143 cordon run --limit time=1s -c 'trap "touch tidied; exit 0" TERM; sleep 20 & wait'
    [[ -e tidied ]]
    run -143 cordon run --limit time=1s -c \
        'trap "wait; exit" TERM; sh -c "trap \"touch resumed\" TERM; kill -STOP \$\$" & wait'
    [[ -e resumed ]]
    run -137 cordon run --limit time=1s -c 'trap "" TERM; sleep 20; touch survived'
    [[ ! -e survived ]]
}

@test "the memory limit counts all processes together" {
    run -137 --separate-stderr cordon run --limit memory=100M -- \
        sh -c 'python3 -c "$1" 60 20 & python3 -c "$1" 60 20; wait' - "$HOG"
    [[ $stderr =~ ^"cordon: limit memory = 100M reached (peak "1[0-9]{2}"M)".*"--limit memory=200M"$ ]]
    [[ ! -e survived ]]
    silently cordon run --limit memory=100M -- python3 -c "$HOG" 60 0.2
    [[ -e survived ]]
}

@test "address space is not counted, and shared pages are counted once" {
    silently cordon run --limit memory=100M -- python3 -c 'import mmap, os, time
reserved = mmap.mmap(-1, 4 << 30, mmap.MAP_PRIVATE | 0x4000)  # MAP_NORESERVE
kept = b"x" * (50 << 20)
children = [os.fork() or (time.sleep(0.3), os._exit(0)) for _ in range(5)]
[os.wait() for _ in children]'
}

@test "the limit on processes counts this run's alone" {
    sleep 20 3>&- &
    local outside=$!
    run -137 --separate-stderr cordon run --limit processes=20 -c "$FORTY"
    contains "$stderr" 'cordon: limit processes = 20 reached (peak '
    [[ ! -e survived ]]
    run ! has_ended "$outside"
    silently cordon run --limit processes=1 -- sleep 0.1
    end_job "$outside"
}

@test "under a memory limit the kernel would kill the command first, and otherwise nothing changes" {
    [[ $(cordon run --limit memory=1G -- cat /proc/self/oom_score_adj) == 1000 ]]
    [[ $(cordon run -- cat /proc/self/oom_score_adj) == "$(cat /proc/self/oom_score_adj)" ]]
}

@test "a session's background process is still limited" {
    silently cordon run --session s --limit time=1s -c 'sleep 60 >/dev/null 2>&1 & echo $! >pid' 3>&-
    eventually has_ended "$(cat pid)"
}

@test "with no supervisor, the limits hold too" {
    imitate listener
    run -137 cordon run --best-effort --limit processes=20 -c "$FORTY"
    contains "$output" 'cordon: limit processes = 20 reached'
    [[ ! -e survived ]]
}

@test "an untrusted file can only lower a limit, and a trusted one yields to the option" {
    limit() { cordon check --json "$@" | jq .limits.processes; }
    printf '[limits]\nprocesses = 20\n' >.cordon.ini
    [[ $(limit) == 20 && $(limit --limit processes=99) == 20 && $(limit --limit processes=9) == 9 ]]
    run -137 cordon run --limit processes=99 -c "$FORTY"
    contains "$output" "--limit cannot raise it, since it is set by $PWD/.cordon.ini"
    cordon trust --yes
    [[ $(limit) == 20 && $(limit --limit processes=99) == 99 ]]
    contains "$(cordon check)" 'processes'
}

@test "nothing raises the administrator's limit" {
    need unshare
    unshare --map-root-user --mount true || skip 'there are no user namespaces'
    mkdir -p "$SCRATCH/etc/cordon"
    printf '[limits]\nprocesses = 20\n' >"$SCRATCH/etc/cordon/policy.ini"
    run -137 unshare --map-root-user --mount sh -ec \
        'mount --bind "$1" /etc; exec cordon audit --limit processes=99 -c "$2"' - "$SCRATCH/etc" "$FORTY"
    contains "$output" '--limit cannot raise it, since it is set by /etc/cordon/policy.ini'
    [[ ! -e survived ]]
}

@test "a command that meets a limit has failed, and the limit that is suggested is above its peak" {
    run -137 cordon run --undo-on-failure --limit memory=1K -c 'sleep 20'
    [[ $output =~ "(peak "([0-9]+)"M)".*"--limit memory="([0-9]+)M ]]
    ((BASH_REMATCH[2] > BASH_REMATCH[1]))
    run -137 cordon run --undo-on-failure --limit processes=20 -c "touch made; $FORTY"
    contains "$output" 'have been put back'
    [[ ! -e made ]]
}

@test "a nested run cannot pretend to lower a limit" {
    run -125 cordon run -- cordon run --limit time=1m -- touch made
    contains "$output" 'cannot lower a limit from inside a sandbox'
    [[ ! -e made ]]
    silently cordon run --limit time=1m -- cordon run --limit time=1m -- touch made
}

@test "a bad value is an error that names the forms" {
    local value
    for value in time=10 time=0s time=-1m time=1e9s time=99999999999999999999h time=; do
        run -125 cordon run --limit "$value" -- touch made
        contains "$output" 'such as 90s, 10m or 2h'
    done
    run -125 cordon run --limit memory=4096 -- touch made
    contains "$output" 'such as 512K, 256M or 2G'
    run -125 cordon run --limit processes=1.5 -- touch made
    contains "$output" 'a whole number above 0'
    [[ ! -e made ]]
    [[ $(cordon check --json --limit 'time=1.5 MIN' --limit memory=2GiB | jq -c '.limits | [.time, .memory]') == '[90000,2147483648]' ]]
}
