#!/usr/bin/env bats
# The sandbox's processes: what they can reach, and how they end.
# shellcheck disable=SC2016,SC2154 # inner shells expand their own words; bats sets $stderr

load scratch

teardown() {
    end_job "${OUTSIDER:-}"
    scratch_teardown
}

start_outsider() {
    OUTSIDE_SECRET=dummy sleep 300 3>&- &
    OUTSIDER=$!
}

@test "a process outside cannot be signalled" {
    local how
    for how in kill kill-direct sigqueue pidfd tgkill; do
        start_outsider
        run -1 cordon run -- "$HELPERS/attempt" "$how" "$OUTSIDER"
        contains "$output" EPERM
        [[ $how == tgkill ]] || contains "$output" "cordon: denied signal pid $OUTSIDER"
        run ! has_ended "$OUTSIDER"
        "$HELPERS/attempt" "$how" "$OUTSIDER"
        eventually has_ended "$OUTSIDER"
    done
}

@test "pkill finds a process outside, and is told why it cannot end it" {
    need pkill
    local mode only=(--pidfile "$SIBLING/pid")
    start_outsider
    echo "$OUTSIDER" >"$SIBLING/pid"
    for mode in "${MODES[@]}"; do
        run cordon run "$mode" -- pkill "${only[@]}"
        contains "$output" "cordon: denied signal pid $OUTSIDER"
        run ! has_ended "$OUTSIDER"
    done
    pkill "${only[@]}"
    eventually has_ended "$OUTSIDER"
}

@test "a process inside can be signalled, in every way" {
    local how
    for how in kill kill-direct sigqueue pidfd tgkill; do
        run -0 cordon run -- sh -c 'sleep 300 & "$0" "$1" $!; wait $!; echo $?' "$HELPERS/attempt" "$how"
        contains "$output" 143
        lacks "$output" cordon
    done
}

@test "a signal to the whole group reaches only the sandbox" {
    run -0 setsid -w bash -c 'cordon run -- sh -c "sleep 300 & kill -TERM 0"; echo "outside saw $?"'
    contains "$output" "outside saw 143"
}

@test "a process outside cannot be traced, read, limited or slowed" {
    local how mode
    start_outsider
    for how in trace peek limit nice; do
        run -1 cordon run -- "$HELPERS/attempt" "$how" "$OUTSIDER"
        contains "$output" EPERM
        [[ $how == peek ]] || contains "$output" "cordon: denied"
    done
    [[ $(cut -d ' ' -f 19 "/proc/$OUTSIDER/stat") -ne 19 ]]
    for mode in "${MODES[@]}"; do
        run -1 cordon run "$mode" -- cat "/proc/$OUTSIDER/environ"
        lacks "$output" OUTSIDE_SECRET
    done
    grep -q OUTSIDE_SECRET "/proc/$OUTSIDER/environ"
    "$HELPERS/attempt" nice "$OUTSIDER"
}

@test "the supervisor hands out nothing of its own" {
    local mode
    for mode in "${MODES[@]}"; do
        DUMMY_TOKEN=hidden-value run -0 cordon run "$mode" -- sh -c '
            ln -sf /proc/$PPID/environ link
            for entry in environ mem maps fd/2 task/$PPID/environ; do
                for how in libc direct forged; do
                    "$0" $how read /proc/$PPID/$entry; "$0" $how read-reopen /proc/$PPID/$entry
                done
            done | grep -v ENOENT | sort -u
            for thread in /proc/$PPID/task/*; do "$0" direct read "/proc/${thread##*/}/environ"; done | sort -u
            "$0" direct read link; grep -c . /proc/$PPID/stat' "$HELPERS/act"
        [[ $output == $'EACCES\nEACCES\nEACCES\n1' ]]
    done
}

@test "calls that no rule can allow are refused and explained" {
    local what
    for what in namespace chroot keyring device; do
        run -1 cordon run -- "$HELPERS/attempt-static" "$what"
        contains "$output" EPERM
        imitates docker || contains "$output" "cordon: denied syscall"
    done
    [[ ! -e device ]]
}

@test "calls that would get round the supervisor fail as if the kernel lacked them" {
    local pair
    for pair in io_uring:ENOSYS clone3:ENOSYS listener:EBUSY; do
        run -1 cordon run -- "$HELPERS/attempt-static" "${pair%:*}"
        [[ $output == "${pair#*:}" ]]
    done
    run -1 cordon run -- "$HELPERS/attempt-static" landlock
    [[ $output == EOPNOTSUPP || $output == ENOSYS ]]
    "$HELPERS/attempt-static" listener
}

@test "the 32-bit calling convention is refused with a message" {
    "$HELPERS/attempt-static" old-abi || skip "this kernel has no 32-bit calls"
    run -1 cordon run -- "$HELPERS/attempt-static" old-abi
    contains "$output" "cordon: denied syscall 32-bit"
}

# bats test_tags=root
@test "root keeps only the capabilities over files, ids, signals and low ports" {
    need_root
    run -0 cordon run -- grep -E '^Cap(Prm|Eff)' /proc/self/status
    [[ $((16#${lines[0]##*$'\t'} & ~0x4ff)) -eq 0 && $((16#${lines[1]##*$'\t'} & ~0x4ff)) -eq 0 ]]
}

# bats test_tags=root
@test "root can signal its own child that has given up root" {
    need_root
    ! imitates docker || skip "without CAP_SYS_PTRACE a change of ids is refused"
    need setpriv
    run -124 cordon run -- timeout --foreground 0.3 setpriv --reuid 65534 sleep 300
    [[ -z $output ]]
}

@test "without Landlock, no core file is left in a denied directory" {
    [[ $(cat /proc/sys/kernel/core_pattern) == core* && $(ulimit -Hc) != 0 ]] ||
        skip "this machine writes no core file in the current directory"
    local crash='cd ../sibling && ulimit -c hard && exec sh -c "kill -ABRT \$\$"'
    imitate no-landlock
    run -134 cordon run -- bash -c "$crash"
    [[ $(ls "$SIBLING") == file ]]
    run -134 bash -c "$crash"
    compgen -G "$SIBLING/core*"
}

@test "a denial in a grandchild with no standard error is reported with its chain" {
    run -0 cordon run -- sh -c 'bash -c "cat ~/.ssh/id_ed25519 2>/dev/null; true"; true'
    [[ $output =~ by:\ +cat.*\<\ bash.*\<\ sh ]]
}

@test "statuses for a command that is missing or cannot be run" {
    run -127 cordon run -- no-such-command
    contains "$output" "no-such-command: command not found"
    echo 'echo "ran $1"' >script
    run -126 cordon run -- ./script
    chmod +x script
    run -0 cordon run -- ./script once
    [[ $output == "ran once" ]]
}

@test "a signal to Cordon reaches the command, whose trap decides the status" {
    cordon run -c 'trap "echo trapped >out; exit 9" TERM; touch ready; while :; do sleep 0.05; done' 3>&- &
    eventually test -e ready
    kill -TERM $!
    wait $! || status=$?
    [[ $status -eq 9 && $(cat out) == trapped ]]
}

@test "the command starts with the signal state that Cordon was given" {
    # The standard signals, without those that glibc keeps for itself.
    local show=(sed -nE 's/^(Sig(Blk|Ign)):.{10}/\1 /p' /proc/self/status)
    diff <(env --ignore-signal=CHLD,HUP --block-signal=USR1 "${show[@]}") \
        <(env --ignore-signal=CHLD,HUP --block-signal=USR1 cordon run -- "${show[@]}")
}

@test "Cordon does not hold a pipe that the command has closed" {
    cordon run -c 'exec >&-; until [ -e seen ]; do sleep 0.05; done' | { cat && touch seen; }
}

@test "what a command leaves running is ended, with a message" {
    run -0 cordon run -c 'setsid sh -c "trap \"\" TERM; echo \$\$ >pid; exec sleep 300" &
        until [ -s pid ]; do sleep 0.01; done'
    contains "$output" "which the command left running"
    has_ended "$(cat pid)"
}

@test "killing either of Cordon's processes leaves nothing running and no file behind" {
    local victim pid
    for victim in launcher supervisor; do
        cordon run -c 'setsid sleep 300 & echo $PPID $$ $! >pids; wait' 3>&- &
        local launcher=$! supervisor shell sleeper
        eventually test -s pids
        read -r supervisor shell sleeper <pids
        rm pids
        kill -KILL "${!victim}"
        for pid in "$launcher" "$supervisor" "$shell" "$sleeper"; do
            eventually has_ended "$pid"
        done
        [[ -z $(ls -A) ]]
    done
}

@test "a process that outlives both cannot take the supervisor's place" {
    cordon run --preset dotenv -- "$HELPERS/attempt-static" outlive "$HOME/.ssh/id_ed25519" >out 3>&- &
    local launcher=$! program supervisor
    eventually test -s out
    read -r program supervisor <out
    kill -STOP "$launcher" "$supervisor"
    kill -KILL "$launcher" "$supervisor"
    eventually has_ended "$program"
    [[ $(tail -n 2 out) == $'EBUSY\nENOSYS' ]]
}
