#!/usr/bin/env bats
# Cordon signals only the processes that it means to.
# shellcheck disable=SC2016 # inner shells expand their own words

load scratch

@test "a question continues group 1, and no other process" {
    need python3 unshare
    local namespace=(unshare --map-root-user --pid --fork --mount-proc --kill-child)
    "${namespace[@]}" true || skip 'cannot make a pid namespace here'
    # Without Landlock, whose scope would hide a stray signal.
    imitate no-landlock
    run -0 "${namespace[@]}" python3 -c 'if 1:
        import fcntl, os, signal, subprocess, termios
        os.setsid()
        master, terminal = os.openpty()
        fcntl.ioctl(terminal, termios.TIOCSCTTY, 0)
        def stopped(**options):
            process = subprocess.Popen(["sleep", "60"], **options)
            process.send_signal(signal.SIGSTOP)
            os.waitpid(process.pid, os.WUNTRACED)
            return process.pid
        stranger, member = stopped(start_new_session=True), stopped()
        open("ask.ini", "w").write("[write]\nask = ~/sibling\n")
        run = subprocess.Popen("exec cordon run --policy ask.ini touch ~/sibling/new", shell=True,
                               stdin=terminal, stdout=terminal, stderr=terminal)
        os.close(terminal)
        screen = b""
        while b"Type a code" not in screen:
            screen += os.read(master, 4096)
        os.write(master, b"\n")
        run.wait()
        print([os.waitpid(pid, os.WCONTINUED | os.WNOHANG)[0] > 0 for pid in (stranger, member)])'
    [[ $output == '[False, True]' ]]
}

@test "with no supervisor, a leftover process is signalled through a pidfd" {
    need strace
    run -0 strace -f -o "$SCRATCH/calls" -e trace=kill,pidfd_send_signal \
        "$HELPERS/outer" listener "$BUILD/bin/cordon" run --best-effort -c 'sleep 100 &'
    grep -E 'pidfd_send_signal\([0-9]+, SIG(TERM|KILL)' "$SCRATCH/calls"
    run ! grep -E ' kill\([0-9]+, SIG(TERM|KILL)' "$SCRATCH/calls"
}

@test "the end of a run does not hang up on a stopped process in its caller's group" {
    run -0 setsid --wait env --default-signal=HUP bash -c 'sleep 60 >/dev/null 2>&1 3>&- &
        trap "kill -KILL $!" EXIT
        kill -STOP $!
        until grep -q "^State:.T" /proc/$!/status; do sleep 0.01; done
        cordon run -- sleep 0.1
        grep ^State: /proc/$!/status'
    contains "$output" stopped
}
