#!/usr/bin/env bats
# On a machine that lacks something, Cordon works and explains, or refuses to start and says why.
# shellcheck disable=SC2016,SC2154 # inner shells expand their own words; bats sets $stderr

load scratch

WORKING=(docker no-landlock "docker,no-landlock")

teardown() {
    end_job "${OUTSIDER:-}"
    scratch_teardown
}

on() { "$HELPERS/outer" "$1" cordon "${@:2}"; }

outside() {
    "$@" 3>&- &
    OUTSIDER=$!
}

@test "the imitations refuse what they should" {
    run -1 "$HELPERS/outer" no-landlock "$HELPERS/attempt" landlock
    [[ $output == ENOSYS ]]
    run -1 "$HELPERS/outer" docker "$HELPERS/attempt" namespace
    [[ $output == EPERM ]]
    run -1 "$HELPERS/outer" listener "$HELPERS/attempt" listener
    [[ $output == EBUSY ]]
}

@test "in Docker and without Landlock, work goes on and denials are held and explained" {
    local machine how
    for machine in "${WORKING[@]}"; do
        silently on "$machine" run -c 'mkdir -p a/b && echo text >a/b/f && mv a c && cat c/b/f && rm -r c'
        [[ $output == text ]]
        for how in libc direct forged; do
            run -0 --separate-stderr on "$machine" run -- sh -c \
                '"$0" $1 read ~/.ssh/id_ed25519; "$0" $1 append ~/.bashrc; true' "$HELPERS/act" "$how"
            [[ $output == $'EACCES\nEACCES' ]]
            [[ $how == forged && $machine == docker ]] && continue
            contains "$stderr" "cordon: denied read ~/.ssh/id_ed25519"
            contains "$stderr" "cordon: denied write ~/.bashrc"
        done
    done
    [[ $(<~/.bashrc) == '# start-up' ]]
    "$HELPERS/outer" docker,no-landlock "$HELPERS/act" direct append ~/.bashrc
}

@test "doctor says what is missing and what follows" {
    silently on docker,no-landlock doctor
    contains "$output" "every gate is closed"
    contains "$output" "keeps copies"
    contains "$output" sock_diag
    contains "$output" "The sandbox holds on this machine."
    run -2 on listener doctor
    contains "$output" "another seccomp listener"
}

@test "with no supervisor to be had nothing runs, unless --best-effort lists what is not held" {
    local pair machine
    for pair in "listener:another seccomp listener" "old-kernel:Linux 5.19" \
        "no-ptrace:process_vm_readv" "listener,no-landlock:mirrored networking"; do
        machine=${pair%%:*}
        run -125 on "$machine" run -- touch made
        contains "$output" "${pair#*:}"
        contains "$output" --best-effort
        [[ ! -e made ]]
        run -1 on "$machine" run --best-effort -c 'touch made; cat ~/.ssh/id_ed25519'
        contains "$output" "not held"
        contains "$output" "[connect]"
        contains "$output" "cordon: denied read"
        lacks "$output" dummy-secret
        rm made
    done
    contains "$output" "every [read], [write] and [delete] rule"
}

@test "without unshare, callers at the same time each keep their own umask" {
    silently on docker,no-landlock run -- sh -c 'for mask in 077 027 002; do
        (umask $mask; for i in $(seq 100); do : >$mask.$i; done; mkdir $mask.d; mkfifo $mask.p) &
        done; wait'
    [[ $(stat -c '%n %a' 0* | sed 's/\.[0-9p]* / /' | LC_ALL=C sort -u | xargs) == \
        '002 664 002.d 775 027 640 027.d 750 077 600 077.d 700' ]]
}

@test "without unshare, sockets bound at the same time each get their own caller's umask" {
    need python3
    silently on docker,no-landlock run -- sh -c 'for mask in 077 027 002; do
        (umask $mask; python3 -Sc "$0" $mask) & done; wait' 'if 1:
        import socket, sys
        for i in range(300): socket.socket(socket.AF_UNIX).bind(f"{sys.argv[1]}.{i}")'
    [[ $(stat -c '%n %a' 0* | sed 's/\.[0-9]* / /' | sort -u | xargs) == '002 775 027 750 077 700' ]]
}

@test "without unshare, a caller's umask does not reach Cordon's own files" {
    run -1 on docker,no-landlock run --log "$SCRATCH/log" -c 'umask 777; : >made; cat ~/.ssh/id_ed25519'
    [[ $(stat -c %a made) == 0 && -z $(find ~/.local "$SCRATCH/log" ! -perm -600) ]]
}

@test "without pidfd_getfd, a watch works through a copy of its descriptor, and only where allowed" {
    need python3
    mkdir "$HOME/.aws"
    run -0 --separate-stderr on docker run -- python3 -Sc 'if 1:
        import ctypes, os
        libc, IN_CREATE = ctypes.CDLL(None), 0x100
        first = libc.inotify_init()
        copy = os.dup(first)
        os.close(first)
        for _ in range(300):  # more than a user may have at once
            os.close(libc.inotify_init())
        print(libc.inotify_add_watch(copy, b".", IN_CREATE), flush=True)
        print(libc.inotify_add_watch(copy, b"../.aws", IN_CREATE))
        os.mkdir("new")
        os.set_blocking(copy, False)
        print(os.read(copy, 99)[16:19].decode())'
    [[ $output == $'1\n-1\nnew' ]]
    contains "$stderr" "cordon: denied read ~/.aws"
}

@test "the sandbox reaches its own servers, and one outside only by a rule" {
    local machine
    outside "$HELPERS/sockets" serve unix "$SIBLING/db.sock" "$SIBLING/clients"
    eventually test -e "$SIBLING/clients"
    for machine in "${WORKING[@]}"; do
        run -1 on "$machine" run -- "$HELPERS/sockets-static" fetch unix "$SIBLING/db.sock"
        contains "$output" "cordon: denied connect unix:"
    done
    [[ ! -s $SIBLING/clients ]]
    for machine in "${WORKING[@]}"; do
        silently on "$machine" run --allow connect="unix:$SIBLING/db.sock" -- sh -c '
            "$0" serve unix own.sock up & until [ -e up ]; do sleep 0.02; done
            "$0" fetch unix own.sock; "$0" fetch unix ../sibling/db.sock
            kill $!; wait; rm up own.sock' "$HELPERS/sockets"
        [[ $output == $'hello\nhello' ]]
    done
}

@test "without pidfd_getfd, TCP on loopback is served and held" {
    need python3
    run -0 python3 -Sc 'import socket, subprocess, sys
outside = socket.create_server(("127.0.0.1", 0))
subprocess.run(sys.argv[1:] + [str(outside.getsockname()[1])])' \
        "$HELPERS/outer" docker cordon run -- python3 -Sc 'import socket, sys
server = socket.create_server(("127.0.0.1", 0))
socket.create_connection(server.getsockname()).send(b"hello")
print(server.accept()[0].recv(9).decode())
print("refused with", socket.socket().connect_ex(("127.0.0.1", int(sys.argv[1]))))'
    contains "$output" hello
    contains "$output" "refused with 13"
    contains "$output" "cordon: denied connect 127.0.0.1:"
}

# bats test_tags=root
@test "root in Docker is told why it cannot become another user" {
    need_root
    need setpriv
    silently on docker run -- setpriv --reuid 0 --regid 0 --clear-groups touch made
    run ! on docker run -- setpriv --reuid 65534 true
    contains "$output" "cordon: denied syscall setresuid"
    contains "$output" SYS_PTRACE
    "$HELPERS/outer" docker setpriv --reuid 65534 true
}

@test "without Landlock, /proc tells of a process outside only what ps shows" {
    outside env OUTSIDE_SECRET=dummy sleep 300
    eventually grep -q sleep "/proc/$OUTSIDER/comm"
    local entry
    for entry in environ maps "task/$OUTSIDER/environ" root/etc/passwd; do
        run -0 on no-landlock run -- sh -c \
            'for how in libc direct forged; do "$0" $how read "$1"; done | uniq' \
            "$HELPERS/act" "/proc/$OUTSIDER/$entry"
        [[ $output == EACCES ]]
        "$HELPERS/act" libc read "/proc/$OUTSIDER/$entry" >/dev/null
    done
    silently on no-landlock run -- sh -c 'cat /proc/$0/comm; grep -zc ^HOME= /proc/$$/environ' "$OUTSIDER"
    [[ $output == $'sleep\n1' ]]
}

@test "without Landlock, the pipe of a process outside cannot be borrowed through /proc" {
    outside sleep 300 5> >(cat >"$SIBLING/heard" 3>&-)
    eventually grep -q sleep "/proc/$OUTSIDER/comm"
    local what
    for what in append append-reopen; do
        run -1 on no-landlock run -- "$HELPERS/act" direct "$what" "/proc/$OUTSIDER/fd/5"
    done
    "$HELPERS/act" direct append-reopen "/proc/$OUTSIDER/fd/5"
    eventually test -s "$SIBLING/heard"
    [[ $(<"$SIBLING/heard") == planted ]]
}

@test "without Landlock, the pipe of a process outside cannot be changed by an empty path" {
    need python3
    outside sleep 300 5> >(cat 3>&-)
    eventually grep -q sleep "/proc/$OUTSIDER/comm"
    local backdate='if 1:
        import ctypes, os, sys
        AT_EMPTY_PATH, libc = 0x1000, ctypes.CDLL(None, use_errno=True)
        fd = os.open(sys.argv[1], os.O_PATH) if sys.argv[1:] else os.pipe()[0]
        sys.exit(libc.utimensat(fd, b"", bytes(32), AT_EMPTY_PATH) and ctypes.get_errno())'
    run -13 on no-landlock run -- python3 -Sc "$backdate" "/proc/$OUTSIDER/fd/5"
    [[ $(stat -Lc %Y "/proc/$OUTSIDER/fd/5") -ne 0 ]]
    silently on no-landlock run -- python3 -Sc "$backdate"
    python3 -Sc "$backdate" "/proc/$OUTSIDER/fd/5"
    [[ $(stat -Lc %Y "/proc/$OUTSIDER/fd/5") -eq 0 ]]
}

@test "without Landlock, tracing is refused with the reason, inside the sandbox too" {
    local how
    for how in trace peek; do
        run -0 on no-landlock run -- sh -c 'sleep 300 & "$0" $1 $!; kill $!; wait' "$HELPERS/attempt" "$how"
        contains "$output" EPERM
        contains "$output" "without Landlock"
    done
}

@test "without Landlock, signals reach the sandbox's processes and no others" {
    local how
    outside sleep 300
    for how in kill kill-direct sigqueue pidfd tgkill; do
        run -0 on no-landlock run -- sh -c '"$0" $1 $2; sleep 300 & "$0" $1 $!; wait $!; echo "status $?"' \
            "$HELPERS/attempt" "$how" "$OUTSIDER"
        contains "$output" "cordon: denied signal pid $OUTSIDER"
        contains "$output" "status 143"
    done
    run ! has_ended "$OUTSIDER"
    "$HELPERS/attempt" kill "$OUTSIDER"
}

@test "without Landlock, a terminal cannot be made to signal its foreground outside" {
    need python3
    # Runs its arguments on a new terminal, types a line, and tells whether SIGIO came.
    local watcher='if 1:
        import fcntl, os, pty, signal, subprocess, sys, termios
        master, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSCTTY, 0)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGIO, signal.SIGHUP])
        subprocess.run(sys.argv[1:], stdin=slave)
        os.write(master, b"\n")
        os.read(slave, 1)
        print("signalled" if signal.sigtimedwait([signal.SIGIO], 0.2) else "spared")'
    local how machine imports='from fcntl import *; import os, termios;'
    for how in 'fcntl(0, F_SETFL, os.O_ASYNC)' 'ioctl(0, termios.FIOASYNC, b"1111")' 'fcntl(0, F_SETSIG, 28)'; do
        for machine in no-landlock docker,no-landlock; do
            run -0 setsid -w python3 -Sc "$watcher" "$HELPERS/outer" "$machine" \
                cordon run -- python3 -Sc "$imports $how"
            contains "$output" "cordon: denied signal"
            contains "$output" spared
        done
        run -0 setsid -w python3 -Sc "$watcher" python3 -Sc "$imports $how"
        [[ $how == *SETSIG* || $output == signalled ]]
    done
}

@test "without Landlock, the sandbox's own sockets and terminals still send SIGIO" {
    need python3
    local machine
    for machine in no-landlock docker,no-landlock; do
        silently setsid -w "$HELPERS/outer" "$machine" cordon run -- python3 -Sc 'if 1:
            import fcntl, os, pty, signal, socket, termios
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGIO])
            near, far = (end.detach() for end in socket.socketpair())
            fcntl.fcntl(near, fcntl.F_SETOWN, os.getpid())
            fcntl.ioctl(near, termios.FIOASYNC, b"1111")
            master, slave = pty.openpty()
            fcntl.fcntl(slave, fcntl.F_SETFL, os.O_ASYNC)
            for fd in far, master:
                os.write(fd, b"\n")
                assert signal.sigtimedwait([signal.SIGIO], 20)' </dev/null
    done
}
