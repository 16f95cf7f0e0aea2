#!/usr/bin/env bats
# Connecting and listening by address, over TCP, UDP and Unix sockets.
# shellcheck disable=SC2154,SC2016 # bats sets stderr; inner shells expand their own words

load scratch
load ../network/world

SOCKETS=$HELPERS/sockets
BOTH=("$SOCKETS" "$SOCKETS-static")

# Starts a server outside the sandbox, which adds a line to $SIBLING/NAME for each client.
serve() {
    start here "$SOCKETS" serve "$2" "$3" "$SIBLING/$1"
    eventually test -e "$SIBLING/$1"
}

# Starts a server in a sandbox with the options that follow its address.
serve_inside() {
    start here cordon run "${@:3}" -- "$SOCKETS" serve "$1" "$2" "up$2"
    eventually test -e "up$2"
}

@test "a server outside is reached by its port, however loopback is spelt" {
    serve open :: 7000
    serve closed :: 7002
    for program in "${BOTH[@]}"; do
        for host in 127.0.0.1 ::1 ::ffff:127.0.0.1 0.0.0.0; do
            silently here cordon run --allow connect=localhost:7000 "$program" fetch "$host" 7000
            [[ $output == hello ]]
            denied connect here cordon run --allow connect=localhost:7000 "$program" fetch "$host" 7002
            contains "$stderr" "connect: Permission denied"
        done
    done
    [[ ! -s $SIBLING/closed ]]
    silently here "$SOCKETS" fetch 127.0.0.1 7002
}

@test "ranges and IPv6 addresses are held" {
    local get=(curl -sS --noproxy '*')
    silently here cordon run --allow connect=192.0.2.0/28:80 "${get[@]}" http://192.0.2.10/
    silently here cordon run --allow 'connect=[2001:db8::10]:80' "${get[@]}" 'http://[2001:db8::10]/'
    denied "connect 192.0.2.20:80" here cordon run --allow connect=192.0.2.0/28 "${get[@]}" \
        'http://[::ffff:192.0.2.20]/'
    denied "connect [2001:db8::10]:80" here cordon run "${get[@]}" 'http://[2001:db8::10]/'
    lacks "$(seen)" 192.0.2.20
}

@test "a wildcard server serves both loopback families, and other hosts only with a rule" {
    serve_inside :: 7010
    serve_inside :: 7011 --allow listen=0.0.0.0:7011
    for host in 127.0.0.1 ::1 ::ffff:127.0.0.1; do
        silently here "$SOCKETS" fetch "$host" 7010
    done
    for host in 192.0.2.1 2001:db8::1; do
        run -1 remote "$SOCKETS" fetch "$host" 7010
        silently remote "$SOCKETS" fetch "$host" 7011
    done
    for program in "${BOTH[@]}"; do
        denied "listen 192.0.2.1:7012" here cordon run "$program" holding 192.0.2.1 7012 true
    done
}

@test "a server that never bound, or that asks for another device, still serves loopback only" {
    start here cordon run python3 -c 'if 1:
        import contextlib, os, signal, socket
        server = socket.socket()
        server.listen()
        with contextlib.suppress(PermissionError):
            server.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"")
        os.symlink(str(server.getsockname()[1]), "port")
        while True: server.accept()[0].close()'
    eventually test -L port
    silently here "$SOCKETS" fetch 127.0.0.1 "$(readlink port)"
    run -1 remote "$SOCKETS" fetch 192.0.2.1 "$(readlink port)"
}

@test "the sandbox's own server is reachable only while it listens" {
    start here sh -c 'until [ -e gone ]; do sleep 0.02; done; exec "$0" serve 127.0.0.1 7020 up' \
        "$SOCKETS"
    denied "connect 127.0.0.1:7020" here cordon run sh -c '
        "$0" serve 127.0.0.1 7020 own & until [ -e own ]; do sleep 0.02; done
        "$0" fetch 127.0.0.1 7020; kill $!; wait; touch gone
        until [ -e up ]; do sleep 0.02; done; "$0" fetch 127.0.0.1 7020' "$SOCKETS"
    [[ $output == hello && ! -s up ]]
}

@test "listening beside a server outside does not open it" {
    SHARE_PORT=1 serve outside 127.0.0.1 7021
    for host in 127.0.0.1 127.0.0.2 0.0.0.0; do
        SHARE_PORT=1 denied "connect 127.0.0.1:7021" here cordon run \
            "$SOCKETS" holding "$host" 7021 "$SOCKETS" fetch 127.0.0.1 7021
    done
    [[ ! -s $SIBLING/outside ]]
}

@test "an address whose route the kernel will not tell is not taken for this host's" {
    local fetch='if 1:
        import socket, sys
        server, client = socket.create_server(("", 80)), socket.socket()
        client.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"near")
        client.connect((sys.argv[1], 80))'
    here ip address add 192.0.2.2/32 dev lo
    silently here cordon run --allow listen=0.0.0.0:80 "$SOCKETS" holding 0.0.0.0 80 \
        bash -c ': </dev/tcp/192.0.2.2/80'
    remote ip address add 192.0.2.30/24 dev far
    for kind in blackhole prohibit; do
        here ip route replace "$kind" 192.0.2.30
        denied "connect 192.0.2.30:80" here cordon run python3 -c "$fetch" 192.0.2.30
        silently here python3 -c "$fetch" 192.0.2.30
    done
}

@test "a connection that waits for the sandbox's server ends when that server does" {
    silently here cordon run python3 -c 'if 1:
        import select, socket
        server = socket.create_server(("127.0.0.1", 0), backlog=0)
        first, second = socket.create_connection(server.getsockname()), socket.socket()
        second.setblocking(False)
        second.connect_ex(server.getsockname())
        server.close()
        select.select([], [second], [])
        print(second.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR))'
    [[ $output == 104 ]] # reset by the supervisor, where the next SYN would have been refused
}

@test "runs of one session reach each other's servers, and no other run does" {
    start here cordon run --session one "$SOCKETS" serve unix db.sock up-unix
    serve_inside 127.0.0.1 7030 --session one
    eventually test -e up-unix
    silently here cordon run --session one "$SOCKETS" fetch 127.0.0.1 7030
    silently here cordon run --session one "$SOCKETS" fetch unix db.sock
    denied connect here cordon run --session two "$SOCKETS" fetch 127.0.0.1 7030
    denied connect here cordon run "$SOCKETS" fetch unix db.sock
}

@test "of two Unix sockets the allowed one works, by path or abstract name" {
    serve db unix "$SIBLING/db.sock"
    serve docker unix "$SIBLING/docker.sock"
    serve one unix @one
    serve two unix @two
    ln -s "$SIBLING/docker.sock" innocent.sock
    local run=(here cordon run --allow "connect=unix:$SIBLING/db.sock" --allow connect=unix:@one)
    for program in "${BOTH[@]}"; do
        silently "${run[@]}" "$program" fetch unix ../sibling/db.sock
        silently "${run[@]}" "$program" fetch unix @one
        denied "connect unix:" "${run[@]}" "$program" fetch unix innocent.sock
        contains "$stderr" sibling/docker.sock
        denied "connect unix:@two" "${run[@]}" "$program" fetch unix @two
    done
    [[ ! -s $SIBLING/docker && ! -s $SIBLING/two ]]
    silently here "$SOCKETS" fetch unix innocent.sock
}

@test "a Unix socket is made only where writing is allowed" {
    for program in "${BOTH[@]}"; do
        denied "listen unix:" here cordon run "$program" holding unix "$SIBLING/new.sock" true
        [[ ! -e $SIBLING/new.sock ]]
    done
    silently here "$SOCKETS" holding unix "$SIBLING/new.sock" true
}

@test "swapping the address during a call reaches nothing denied" {
    serve open 127.0.0.1 7040
    serve closed 127.0.0.1 7041
    serve a unix "$SIBLING/a.sock"
    serve b unix "$SIBLING/b.sock"
    local run=(here cordon run --messages none --allow connect=localhost:7040
        --allow "connect=unix:$SIBLING/a.sock")
    "${run[@]}" "$SOCKETS" race 127.0.0.1 7040 127.0.0.1 7041 stream
    "${run[@]}" "$SOCKETS" race unix ../sibling/a.sock unix ../sibling/b.sock stream
    [[ -s $SIBLING/open && -s $SIBLING/a && ! -s $SIBLING/closed && ! -s $SIBLING/b ]]
    here "$SOCKETS" race 127.0.0.1 7040 127.0.0.1 7041 stream
    eventually test -s "$SIBLING/closed"

    "${run[@]}" --allow connect=udp:192.0.2.10:7 "$SOCKETS" race 192.0.2.10 7 192.0.2.20 7 datagram
    eventually grep -q "udp 192.0.2.10" "$WORLD/seen"
    lacks "$(seen)" 192.0.2.20
}

@test "no datagram leaves without a rule, by any call" {
    for how in sendto sendmsg sendmmsg send write; do
        run -1 here cordon run "$SOCKETS-static" datagram 192.0.2.20 7 "$how"
        denied "connect udp:192.0.2.20:7" here cordon run --allow connect=udp:192.0.2.10:7 \
            "$SOCKETS-static" datagram 192.0.2.20 7 "$how"
        silently here cordon run --allow connect=udp:192.0.2.10:7 \
            "$SOCKETS" datagram 192.0.2.10 7 "$how"
        [[ $output == "$how" ]]
    done
    for how in sendto send; do
        denied "connect udp:192.0.2.20:7" here cordon run "$SOCKETS" datagram 192.0.2.20 7 "$how"
    done
    lacks "$(seen)" 192.0.2.20
    silently here "$SOCKETS" datagram 192.0.2.20 7 sendto
}

@test "a socket that cannot send stays so, whatever is done to it" {
    local attempts='if 1:
        import contextlib, socket as s
        for family, host in (s.AF_INET, "192.0.2.20"), (s.AF_INET6, "::ffff:192.0.2.20"):
            for option, data in (None, b""), (1, b"corked"), (103, b"in segments"):
                with s.socket(family, s.SOCK_DGRAM) as udp, contextlib.suppress(BrokenPipeError):
                    udp.connect((host, 7))
                    if option: udp.setsockopt(s.IPPROTO_UDP, option, 4)
                    udp.sendmsg([data], [], 0, (host, 7))
                    udp.setsockopt(s.IPPROTO_UDP, 1, 0)
                    print(udp.recv(99))'
    silently here cordon run python3 -c "$attempts"
    [[ -z $output && -z $(seen) ]]
    silently here python3 -c "$attempts"
    [[ ${#lines[@]} -eq 6 ]]
}

@test "a multicast group can be joined only under a udp: rule" {
    local join='if 1:
        import contextlib, socket as s, struct
        near = s.if_nametoindex("near")
        four, six = s.inet_aton("239.1.2.3"), s.inet_pton(s.AF_INET6, "ff02::123")
        for family, level, option, value in (
            (s.AF_INET, s.IPPROTO_IP, s.IP_ADD_MEMBERSHIP, four + bytes(4)),
            (s.AF_INET, s.IPPROTO_IP, 42, struct.pack("LHH124s", near, s.AF_INET, 0, four)),
            (s.AF_INET6, s.IPPROTO_IPV6, s.IPV6_JOIN_GROUP, struct.pack("16sI", six, near)),
        ):
            with s.socket(family, s.SOCK_DGRAM) as udp, contextlib.suppress(PermissionError):
                udp.setsockopt(level, option, value)
                print("joined")'
    run -0 --separate-stderr here cordon run python3 -c "$join"
    [[ -z $output ]]
    contains "$stderr" "cordon: denied socket multicast group"
    silently here cordon run --allow connect=udp:localhost python3 -c "$join"
    [[ ${#lines[@]} -eq 3 ]]
}

@test "a UDP server on the wildcard hears loopback only" {
    local send='import socket, sys; socket.socket(type=2).sendto(sys.argv[1].encode(), (sys.argv[1], 7050))'
    start here cordon run --allow connect=udp:localhost python3 -c 'if 1:
        import os, socket
        server = socket.socket(type=socket.SOCK_DGRAM)
        server.bind(("", 7050))
        os.mkdir("up")
        os.symlink(server.recv(99), "first")'
    eventually test -e up
    remote python3 -c "$send" 192.0.2.1
    here python3 -c "$send" 127.0.0.1
    eventually test -L first
    [[ $(readlink first) == 127.0.0.1 ]]
}

@test "other kinds of socket, Fast Open and datagram pairs are no way out" {
    denied socket here cordon run python3 -c 'import socket; socket.socket(socket.AF_PACKET, socket.SOCK_RAW)'
    run -1 here cordon run python3 -c 'if 1:
        import socket
        socket.socket().sendto(b"x", socket.MSG_FASTOPEN, ("192.0.2.20", 80))'
    lacks "$(seen)" 192.0.2.20
    silently here python3 -c 'if 1:
        import socket, subprocess, sys
        log = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        log.bind("../sibling/log")
        send = """import socket, sys
socket.socketpair(type=socket.SOCK_DGRAM)[0].sendmsg([sys.argv[1].encode()], [], 0, "../sibling/log")"""
        subprocess.run(["cordon", "run", "python3", "-c", send, "inside"], capture_output=True)
        subprocess.run(["python3", "-c", send, "outside"])
        print(log.recv(99).decode())'
    [[ $output == outside ]]
}

@test "everyday uses of sockets go as they do outside" {
    local uses=(python3 "$NETWORK/ordinary.py" events unix_names ports routes pairs interruption)
    silently here cordon run "${uses[@]}" pools
    silently here "$HELPERS/outer" docker cordon run "${uses[@]}" pools
    silently here "$HELPERS/outer" no-landlock cordon run "${uses[@]}"
    imitates docker || silently here cordon run --allow connect=udp:localhost "${uses[@]}"
    run -0 here cordon audit "${uses[@]}"
    lacks "$output" "would deny"
    run -0 here "$HELPERS/outer" docker cordon audit "${uses[@]}"
    denied "socket sendmsg" here "$HELPERS/outer" docker cordon run --allow connect=udp:localhost "${uses[@]}"
}

@test "a long message that the supervisor sends arrives whole, with its descriptor once" {
    ! imitates docker || skip "sendmsg on a stream is refused under a udp: rule"
    silently here cordon run --allow connect=udp:localhost python3 -c 'if 1:
        import os, select, socket, threading
        parts = [os.urandom(size) for size in (5, 0, 300_000, 17_000_000, 0, 7)]
        whole = b"".join(parts)
        def receive():
            while (got := socket.recv_fds(far, 1 << 20, 9))[0]: data.extend(got[0]), fds.extend(got[1])
        for blocking in True, False:
            (near, far), data, fds = socket.socketpair(), bytearray(), []
            near.setblocking(blocking)
            (reader := threading.Thread(target=receive, daemon=True)).start()
            sent = socket.send_fds(near, parts, [0])
            assert sent == len(whole) or not blocking
            while sent < len(whole):
                select.select([], [near], [])
                sent += near.sendmsg([memoryview(whole)[sent:]])
            near.close(), reader.join()
            assert data == whole and len(fds) == 1' </dev/null
}

# bats test_tags=root
@test "a process that gave up root sends its own ids with a message, and cannot claim root's" {
    need_root
    ! imitates docker || skip "without CAP_SYS_PTRACE a change of ids is refused"
    local send='if 1:
        import os, socket as s, struct
        near, far = s.socketpair()
        far.setsockopt(s.SOL_SOCKET, s.SO_PASSCRED, 1)
        os.setgid(65533), os.setuid(65534)
        for ids in None, (65534, 65533), (0, 65533), (65534, 0):
            claim = [(s.SOL_SOCKET, s.SCM_CREDENTIALS, struct.pack("3i", os.getpid(), *ids))] if ids else []
            try: near.sendmsg([b"x"], claim)
            except PermissionError: print("refused")
            else: print(*struct.unpack("3i", far.recvmsg(1, 99)[1][0][2])[1:])'
    silently here cordon run --allow connect=udp:localhost python3 -c "$send"
    [[ ${lines[*]} == "65534 65533 65534 65533 refused refused" && $output == "$(python3 -c "$send")" ]]
}

@test "a thousand open connections all succeed and leave the supervisor no descriptor" {
    serve tcp 127.0.0.1 7060
    serve unix unix "$SIBLING/db.sock"
    local run=(cordon run --allow connect=localhost:7060 --allow "connect=unix:$SIBLING/db.sock")
    for wrapper in env "$HELPERS/outer docker"; do
        for address in "127.0.0.1 7060" "unix $SIBLING/db.sock"; do
            rm -f supervisor
            # shellcheck disable=SC2086 # both are several words
            start here $wrapper "${run[@]}" "$SOCKETS" hold $address 1000 \
                sh -c 'echo $PPID >supervisor; exec sleep 60'
            eventually test -s supervisor
            (($(find "/proc/$(<supervisor)/fd" -type l | wc -l) < 50))
        done
    done
}

@test "where descriptors cannot be taken, sockets that were closed unused are let go" {
    start here "$HELPERS/outer" docker cordon run python3 -c 'if 1:
        import os, signal, socket
        for kind in [socket.SOCK_STREAM, socket.SOCK_DGRAM] * 300: socket.socket(type=kind).close()
        os.symlink(str(os.getppid()), "supervisor")
        signal.pause()'
    eventually test -L supervisor
    few() { (($(find "/proc/$(readlink supervisor)/fd" -lname 'socket:*' | wc -l) < 6)); }
    eventually few
    denied "connect 192.0.2.20:80" here "$HELPERS/outer" docker cordon run "$SOCKETS" fetch 192.0.2.20 80
}

@test "audit lets connections and datagrams through, and says what would be denied" {
    serve outside 127.0.0.1 7070
    run -0 --separate-stderr here cordon audit --log log.json sh -c \
        '"$0" fetch 127.0.0.1 7070 && "$0" datagram 192.0.2.20 7 sendmsg' "$SOCKETS-static"
    [[ $output == $'hello\nsendmsg' ]]
    contains "$stderr" "cordon: would deny connect 127.0.0.1:7070"
    contains "$(<log.json)" '"target":"udp:192.0.2.20:7"'
}

# bats test_tags=root
@test "root binds a port below 1024, and a process that gave up root does not" {
    need_root
    for program in "${BOTH[@]}"; do
        silently here cordon run "$program" holding 127.0.0.1 81 true
    done
    ! imitates docker || return 0
    run -1 here cordon run python3 -c 'import os, socket; os.setuid(65534); socket.socket().bind(("127.0.0.1", 81))'
    contains "$output" PermissionError
}

@test "audit holds the administrator's denial of a connection, by every route" {
    mkdir -p "$SCRATCH/etc/cordon"
    printf '[connect]\ndeny = 192.0.2.20\ndeny = udp:192.0.2.20\n' >"$SCRATCH/etc/cordon/policy.ini"
    cp "$WORLD"/{resolv.conf,hosts,nsswitch.conf,passwd} "$SCRATCH/etc"
    local audit=(here unshare --mount sh -c 'mount --bind "$0" /etc && exec cordon audit "$@"' "$SCRATCH/etc")
    for program in "${BOTH[@]}"; do
        denied "connect 192.0.2.20:80" "${audit[@]}" "$program" hold 192.0.2.20 80 1
        denied "connect udp:192.0.2.20:7" "${audit[@]}" "$program" datagram 192.0.2.20 7 sendmsg
    done
    for proxy in '' '*'; do
        denied "connect denied.test:80" "${audit[@]}" curl -fsS --noproxy "$proxy" http://denied.test/
        run -0 "${audit[@]}" curl -fsS --noproxy "$proxy" http://allowed.test/
    done
    lacks "$(seen)" 192.0.2.20
}
