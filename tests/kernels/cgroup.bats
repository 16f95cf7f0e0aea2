#!/usr/bin/env bats
# Limits in a delegated cgroup. These change the hierarchy, and so run only in a virtual machine.
# shellcheck disable=SC2016 # inner shells expand their own words
# bats file_tags=root

load ../cli/scratch

SLICE=/sys/fs/cgroup/user

# Delegates as systemd does: a slice with both controllers, and a scope in it for the terminal.
setup() {
    scratch_setup
    [[ -n ${CORDON_GUEST:-} ]] || skip "only for make test-kernels"
    chown -R nobody: "$SCRATCH"
    mountpoint -q /sys/fs/cgroup || mount -t cgroup2 none /sys/fs/cgroup
    mkdir -p "$SLICE/terminal"
    echo '+memory +pids' >/sys/fs/cgroup/cgroup.subtree_control
    echo '+memory +pids' >"$SLICE/cgroup.subtree_control"
    echo max >"$SLICE/terminal/memory.max"
    chown -R nobody: "$SLICE"
}

in_terminal() { (echo "$BASHPID" >"$SLICE/terminal/cgroup.procs" && unprivileged "$@"); }
leaves_no_cgroup() { ! compgen -G "$SLICE/cordon-*"; }

@test "doctor says which is in force" {
    contains "$(in_terminal cordon doctor)" 'the kernel enforces the limits'
    contains "$(unprivileged cordon doctor)" 'a watchdog enforces the limits'
    leaves_no_cgroup
}

@test "only a run with such a limit gets a cgroup, which it cannot leave or change" {
    [[ $(in_terminal cordon run --limit time=1h -- cat /proc/self/cgroup) == 0::/user/terminal ]]
    run -0 in_terminal cordon run --limit memory=64M -c "own=/sys/fs/cgroup\$(cut -d: -f3 /proc/self/cgroup)
        echo 0 >$SLICE/terminal/cgroup.procs; echo max >\$own/memory.max
        cat /proc/self/cgroup \$own/memory.max"
    contains "$output" 0::/user/cordon-
    contains "$output" $((64 << 20))
    leaves_no_cgroup
}

@test "the kernel ends a command at its memory limit" {
    local hog='kept = b"x" * (96 << 20); open("survived", "w")'
    run -137 in_terminal cordon run --limit memory=48M -- python3 -c "$hog"
    contains "$output" 'cordon: limit memory = 48M reached (peak 48M)'
    [[ ! -e survived ]]
    leaves_no_cgroup
    silently in_terminal cordon run --limit memory=192M -- python3 -c "$hog"
    [[ -e survived ]]
}

@test "a refused fork ends the command, even if it would have carried on" {
    run -137 in_terminal cordon run --limit processes=5 -- python3 -c 'import os, time
for _ in range(10):
    try: os.fork() or (time.sleep(60), os._exit(0))
    except OSError: pass
time.sleep(60); open("survived", "w")'
    contains "$output" 'cordon: limit processes = 5 reached (peak 5)'
    [[ ! -e survived ]]
    leaves_no_cgroup
}

@test "a command does not escape a limit on Cordon's own cgroup" {
    echo 400M >"$SLICE/terminal/memory.max"
    [[ $(in_terminal cordon run --limit memory=1G -- cat /proc/self/cgroup) == 0::/user/terminal ]]
}
