#!/usr/bin/env bats
# Rules by name, with real clients: through the hooks, and through the proxy.
# shellcheck disable=SC2154,SC2016 # bats sets stderr; inner shells expand their own words

load scratch
load ../network/world

RUN=(here cordon run --allow connect=allowed.test --allow 'connect=*.allowed.test:80')

setup() {
    scratch_setup
    : >"$WORLD/seen"
    export CURL_CA_BUNDLE=$WORLD/certificate.pem SSL_CERT_FILE=$WORLD/certificate.pem
}

# The client, which takes a URL last, gets the allowed name and never looks up the denied one.
holds_for() {
    silently "${RUN[@]}" "${@:2}" "$1://allowed.test/"
    [[ $output == hello ]]
    denied "connect denied.test" "${RUN[@]}" "${@:2}" "$1://denied.test/"
    lacks "$(seen)" denied.test
    lacks "$(seen)" 192.0.2.20
}

make_repository() {
    [[ ! -d $WORLD/repo.git ]] || return 0
    git init -q origin
    git -C origin commit -q --allow-empty -m first
    git clone -q --bare origin "$WORLD/repo.git"
    git -C "$WORLD/repo.git" update-server-info
}

@test "curl, over HTTP and TLS, with the proxy and without" {
    for scheme in http https; do
        holds_for $scheme curl -sS
        holds_for $scheme --no-preload curl -sS
        holds_for $scheme curl -sS --noproxy '*'
    done
    silently here curl -sS https://denied.test/
    contains "$(seen)" "dns denied.test"
}

@test "Python" {
    local fetch='import sys, urllib.request as u; print(u.urlopen(sys.argv[1]).read().decode())'
    holds_for https python3 -c "$fetch"
    holds_for http env no_proxy='*' python3 -c "$fetch"
}

@test "Node's fetch" {
    need node
    holds_for http node --no-warnings -e 'fetch(process.argv[1]).then(r => r.text()).then(console.log)'
}

@test "Java" {
    need javac
    javac -J-XX:TieredStopAtLevel=1 -d . "$NETWORK/Fetch.java"
    holds_for http java -XX:TieredStopAtLevel=1 Fetch
}

@test "Go" {
    need go
    [[ ! -w $BUILD ]] || export GOCACHE=$BUILD/go-cache
    CGO_ENABLED=0 go build -o fetch "$NETWORK/fetch.go"
    holds_for https ./fetch
    holds_for http ./fetch
    denied "connect udp:192.0.2.53:53" "${RUN[@]}" env no_proxy='*' NO_PROXY='*' ./fetch http://denied.test/
    lacks "$(seen)" denied.test
}

@test "static busybox" {
    need busybox
    holds_for http busybox wget -qO-
    denied "connect udp:192.0.2.53:53" "${RUN[@]}" busybox wget -Y off -qO- http://denied.test/
    lacks "$(seen)" denied.test
}

@test "git over HTTP" {
    make_repository
    silently "${RUN[@]}" git clone -q http://allowed.test/repo.git
    [[ $(git -C repo log --format=%s) == first ]]
    denied "connect denied.test:80" "${RUN[@]}" git clone -q http://denied.test/repo.git other
}

@test "git over ssh" {
    need ssh sshd
    make_repository
    ssh-keygen -q -t ed25519 -N '' -f key
    printf '%s\n' "HostKey $PWD/key" "AuthorizedKeysFile $PWD/key.pub" 'StrictModes no' \
        'KexAlgorithms curve25519-sha256' >"$WORLD/sshd_config"
    export GIT_SSH_COMMAND="ssh -F none -i $PWD/key -o UserKnownHostsFile=/dev/null \
        -o StrictHostKeyChecking=no -o LogLevel=error"
    silently "${RUN[@]}" git clone -q git@allowed.test:repo.git
    [[ $(git -C repo log --format=%s) == first ]]
    denied "connect denied.test:22" "${RUN[@]}" git clone -q git@denied.test:repo.git other
    lacks "$(seen)" denied.test
    silently here cordon run ssh -F none -TG localhost
}

@test "a wildcard holds its port, and the denial names the host" {
    for proxy in '' '*'; do
        silently "${RUN[@]}" curl -sS --noproxy "$proxy" http://WWW.allowed.test./ http://six.allowed.test/
        denied "connect www.allowed.test:8080" "${RUN[@]}" curl -sS --noproxy "$proxy" \
            http://www.allowed.test:8080/
        denied "connect listed.test:80" "${RUN[@]}" curl -sS --noproxy "$proxy" http://listed.test/
    done
    denied "connect 192.0.2.10:80" "${RUN[@]}" curl -sS http://192.0.2.10/
}

@test "an allowed name that leads to this host or link is refused unless a rule names the address" {
    start here python3 -m http.server 80 2>/dev/null >&2
    eventually here curl -so /dev/null http://localhost/
    for pair in loopback=127.0.0.1 own=192.0.2.1 link=169.254.7.7; do
        local host=${pair%=*}.allowed.test
        for proxy in '' '*'; do
            denied "connect $host:80" "${RUN[@]}" curl -sS --noproxy "$proxy" "http://$host/"
            silently "${RUN[@]}" --allow "connect=${pair#*=}" curl -fsS --noproxy "$proxy" "http://$host/"
        done
    done
}

@test "every resolver function answers for an allowed name, and none sends a query for anything else" {
    run -0 --separate-stderr "${RUN[@]}" python3 -c 'if 1:
        import socket as s
        def attempt(call, *arguments):
            try: print(call(*arguments))
            except OSError: print("failed")
        attempt(s.gethostbyname_ex, "allowed.test")
        attempt(s.getaddrinfo, "allowed.test", "https", 0, s.SOCK_STREAM, 0, s.AI_CANONNAME)
        attempt(s.gethostbyname_ex, "denied.test")
        attempt(s.getaddrinfo, b"secret\\.allowed.test", 80)
        attempt(s.gethostbyaddr, "192.0.2.99")
        attempt(s.getnameinfo, ("192.0.2.99", 80), 0)'
    [[ ${lines[0]} == "('allowed.test', [], ['192.0.2.10'])" ]]
    contains "${lines[1]}" "'allowed.test', ('192.0.2.10', 443)"
    [[ ${lines[*]:2} == "failed failed failed ('192.0.2.99', 'http')" ]]
    [[ $(seen | sort -u) == "dns allowed.test" ]]
}

@test "a slow lookup stalls no other call" {
    silently "${RUN[@]}" --allow "write=$WORLD/hurry" sh -c '
        for i in 1 2 3 4; do getent ahostsv4 slow.allowed.test >/dev/null & done
        until grep -q slow "$0/seen"; do sleep 0.02; done
        curl -sS --noproxy "*" http://allowed.test/ && kill -0 $! && touch "$0/hurry" && wait $!' "$WORLD"
}

@test "a refusal is not saved as the download" {
    for scheme in http https; do
        denied "connect denied.test" "${RUN[@]}" --log log.json curl -sS -o file $scheme://denied.test/
        [[ ! -e file ]]
        contains "$(<log.json)" '"via":"proxy"'
        contains "$stderr" "by:    curl"
    done
}

@test "the proxy judges each request of one connection, and passes bodies whole" {
    run --separate-stderr "${RUN[@]}" curl -s -w '%{http_code} %{num_connects}\n' \
        http://allowed.test/ http://allowed.test/ http://www.allowed.test/ http://denied.test/
    [[ ${lines[*]} == "hello 200 1 hello 200 0 hello 200 0 403 0" ]]
    head -c 3000000 /dev/urandom >sent
    silently "${RUN[@]}" curl -sS --data-binary @sent -o echoed http://allowed.test/
    cmp sent echoed
    silently "${RUN[@]}" curl -sS -H 'Host: denied.test' http://allowed.test/
    lacks "$(seen)" denied.test
}

@test "the proxy holds a thousand tunnels, passes an upgrade, and tells a server of a client that gave up" {
    silently here cordon run python3 -c 'if 1:
        import os, resource, socket
        resource.setrlimit(resource.RLIMIT_NOFILE, resource.getrlimit(resource.RLIMIT_NOFILE)[1:] * 2)
        server = socket.create_server(("127.0.0.1", 7101))
        def through_proxy(request, fields=b""):
            client = socket.create_connection(("127.0.0.1", os.environ["http_proxy"].split(":")[2]))
            client.sendall(request + b" HTTP/1.1\r\n" + fields + b"\r\n")
            return client, server.accept()[0]
        pairs = [through_proxy(b"CONNECT 127.0.0.1:7101") for _ in range(1000)]
        assert all(client.recv(99).startswith(b"HTTP/1.1 200") for client, _ in pairs)
        client, served = through_proxy(b"GET http://localhost:7101/", b"Connection: upgrade\r\nUpgrade: x\r\n")
        served.recv(999)
        served.sendall(b"HTTP/1.1 101 OK\r\nConnection: upgrade\r\nUpgrade: x\r\n\r\nping")
        assert client.makefile("rb").read(56).endswith(b"ping")
        client.sendall(b"pong")
        assert served.recv(9) == b"pong"
        client, served = through_proxy(b"GET http://localhost:7101/")
        client.close()
        print(served.makefile().read())'
    contains "$output" "GET / HTTP/1.1"
}

@test "the proxy serves no one outside its sandbox" {
    start "${RUN[@]}" sh -c 'echo "$http_proxy" >proxy; exec sleep 60'
    eventually test -s proxy
    run ! here curl -sS --proxy "$(<proxy)" http://allowed.test/
    denied "connect 127.0.0.1" here cordon run curl -sS --proxy "$(<proxy)" http://allowed.test/
    [[ -z $(seen) ]]
}

@test "the proxy reaches the sandbox's own server for a client that ignores no_proxy" {
    silently here cordon run sh -c '
        echo hello >page; python3 -m http.server 7100 >/dev/null 2>&1 &
        until curl -fs --noproxy "" http://localhost:7100/page; do sleep 0.05; done; kill $!; wait'
    [[ $output == hello ]]
}

@test "the user's own proxy is used for allowed hosts only, and its password stays outside" {
    export http_proxy=http://me:dummy%21@192.0.2.53:3128 https_proxy=me:dummy%21@192.0.2.53:3128
    silently "${RUN[@]}" curl -sS http://allowed.test/a https://allowed.test/b
    [[ ${lines[*]} == "hello from the company hello" ]]
    contains "$(seen)" "proxy allowed.test:443 Basic $(printf 'me:dummy!' | base64)"
    denied "connect denied.test:443" "${RUN[@]}" curl -sS https://denied.test/
    denied "connect 192.0.2.53:3128" "${RUN[@]}" curl -sS --proxy 192.0.2.53:3128 http://denied.test/
    lacks "$(seen)" denied.test
    lacks "$(seen)" dns
    ALL_PROXY=$http_proxy silently "${RUN[@]}" env
    lacks "$output" dummy
    no_proxy=other.test,.allowed.test silently "${RUN[@]}" curl -sS http://allowed.test/headers
    contains "$output" "Host: allowed.test"
    lacks "$output" Proxy
}

@test "a proxy of the user's that cannot be used is explained, and not gone round" {
    ALL_PROXY=socks5://me:dummy@192.0.2.53:1080 run ! "${RUN[@]}" curl -sS https://allowed.test/
    contains "$output" 'through the proxy in $ALL_PROXY'
    lacks "$output" dummy
    [[ -z $(seen) ]]
    https_proxy=192.0.2.53:3128 run ! "${RUN[@]}" curl -sS https://allowed.test/
    lacks "$(seen)" http
}

@test "an ask rule asks once for a lookup and its connection" {
    for proxy in '' '*'; do
        run -0 here cordon run --ask connect=allowed.test --ask-command "echo >>$SIBLING/asked" \
            curl -sS --noproxy "$proxy" http://allowed.test/
    done
    [[ $(wc -l <"$SIBLING/asked") -eq 2 ]]
    denied "connect denied.test" here cordon run --ask connect=denied.test --ask-command false \
        curl -sS --noproxy '*' http://denied.test/
    lacks "$(seen)" denied.test
}

# Usage: look_up_then_connect ANSWER THREADS CONNECTIONS NAME:FAMILY...
# Prints how many lookups found an address, and how many questions were put.
look_up_then_connect() {
    : >"$SIBLING/asked"
    here cordon run --ask connect=allowed.test --ask connect=six.allowed.test \
        --ask-command "echo >>$SIBLING/asked; sleep 0.2; $1" python3 -c '
import concurrent.futures, socket, sys
def found(lookup):
    name, family = lookup.split(":")
    try:
        return bool(socket.getaddrinfo(name, 80, getattr(socket, "AF_" + family)))
    except socket.gaierror:
        return False
count = sum(concurrent.futures.ThreadPoolExecutor(int(sys.argv[1])).map(found, sys.argv[3:]))
for _ in range(int(sys.argv[2])):
    with socket.socket() as client:
        client.connect(("192.0.2.10", 80))
print(count, end=" ")' "${@:2}" 2>/dev/null
    wc -l <"$SIBLING/asked"
}

@test "one answer covers a name's IPv4 and IPv6 lookups, and still one connection" {
    for threads in 1 2; do
        [[ $(look_up_then_connect false $threads 0 allowed.test:INET{,6}) == "0 2" ]]
        lacks "$(seen)" allowed.test
        [[ $(look_up_then_connect true $threads 1 allowed.test:INET{,6}) == "1 1" ]]
        [[ $(look_up_then_connect true $threads 1 allowed.test:INET{6,}) == "1 1" ]]
        [[ $(look_up_then_connect true $threads 2 allowed.test:INET{,6}) == "1 2" ]]
        [[ $(look_up_then_connect true $threads 0 allowed.test:INET{,}) == "2 2" ]]
        [[ $(look_up_then_connect true $threads 0 allowed.test:INET{,6,6}) == "1 2" ]]
        [[ $(look_up_then_connect true $threads 0 allowed.test:INET six.allowed.test:INET6) == "2 2" ]]
        : >"$WORLD/seen"
    done
}

@test "both lookups of a name take signals during its one question" {
    cat >lookups.py <<'END'
import os, signal, socket, threading, time
def look_up(family):
    thread = threading.Thread(target=socket.getaddrinfo, args=("allowed.test", 80, family))
    thread.start()
    return thread
taken, handler = os.pipe2(os.O_NONBLOCK)
os.set_blocking(taken, True)
signal.signal(signal.SIGUSR1, lambda *_: None)
signal.set_wakeup_fd(handler)
threads = [look_up(socket.AF_INET)]
while not os.path.exists("asking"):
    time.sleep(0.02)
threads.append(look_up(socket.AF_INET6))
for thread in threads:
    time.sleep(0.2)
    signal.pthread_kill(thread.ident, signal.SIGUSR1)
    os.read(taken, 1)
time.sleep(0.2)
open("signalled", "w").close()
END
    answer="echo >>$SIBLING/asked; touch asking; timeout 10 sh -c 'until [ -e signalled ]; do sleep 0.02; done'"
    run -0 here cordon run --ask connect=allowed.test --ask-command "$answer" python3 lookups.py
    lacks "$output" denied
    [[ $(wc -l <"$SIBLING/asked") -eq 1 ]]
}

@test "a yes to one family's lookup lapses" {
    run -0 here cordon run --ask connect=allowed.test --ask-command "echo >>$SIBLING/later" \
        sh -c 'getent ahostsv4 allowed.test; sleep 3.2; getent ahostsv6 allowed.test; true'
    [[ $(wc -l <"$SIBLING/later") -eq 2 ]]
}

@test "audit names the hosts that would be denied, and why explains a denial" {
    for proxy in '' '*'; do
        run -0 --separate-stderr here cordon audit curl -sS --noproxy "$proxy" https://denied.test/
        [[ $output == hello ]]
        contains "$stderr" "cordon: would deny connect denied.test:443"
    done
    denied connect here cordon run curl -sS https://denied.test/
    run cordon why
    contains "$output" "--allow connect=denied.test:443"
}

@test "in an audit the proxy tells of a name once, and goes on to its next address" {
    run -0 here cordon audit --log log.json curl -sS https://denied.test/
    [[ $(grep -c '"via":"proxy"' log.json) -eq 1 ]]
    start remote "$HELPERS/sockets" serve 192.0.2.10 7110 first
    start remote "$HELPERS/sockets" serve 192.0.2.20 7111 second
    eventually test -e first -a -e second
    for port in 7110 7111; do
        RESOLV_MULTI=on run here cordon audit curl -sSp --http0.9 "http://twice.test:$port/"
    done
    [[ -s first && -s second ]]
}

@test "the proxy is a confined process that starts at the first connection, and again if it dies" {
    mkfifo go
    DUMMY_SETTING=1 "${RUN[@]}" -c 'echo $PPID >pid; for turn in 1 2; do
        read -r _ <go; curl -sS http://allowed.test/ >"got$turn"; done; read -r _ <go' 3>&- &
    eventually test -s pid
    local launcher reporter proxy
    launcher=$(ps -o ppid= -p "$(<pid)")
    eventually bash -c "pgrep -P $((launcher)) | grep -vx $(<pid) >reporter"
    reporter=$(<reporter)
    run -1 pgrep -P "$reporter"
    echo >go
    eventually test -s got1
    proxy=$(pgrep -P "$reporter" -x cordon-proxy)
    grep -qx $'Seccomp:\t2' "/proc/$proxy/status"
    run ! grep -sz DUMMY_SETTING "/proc/$proxy/environ"
    kill -KILL "$proxy"
    eventually has_ended "$proxy"
    echo >go
    eventually test -s got2
    [[ $(<got1) == hello && $(<got2) == hello ]]
    proxy=$(pgrep -P "$reporter" -x cordon-proxy | grep -vx "$proxy")
    echo >go
    wait $!
    eventually has_ended "$proxy"
}

@test "an audit that keeps its denials asks about an address whose name only lacks an allow" {
    local audit=(here cordon audit --keep-denials --ask connect=192.0.2.20 --ask-command) bypass
    for bypass in '' '*'; do
        run ! "${audit[@]}" false -- curl -fsS --noproxy "$bypass" http://denied.test/
        lacks "$(seen)" 192.0.2.20
    done
    run -0 "${audit[@]}" true -- curl -fsS http://denied.test/
    contains "$(seen)" 192.0.2.20
}

@test "an audit that keeps its denials reaches a host that lacks an allow, and none that is denied" {
    local bypass rule
    for bypass in '' '*'; do
        for rule in denied.test denied.test:80 192.0.2.20; do
            run ! here cordon audit --keep-denials --deny "connect=$rule" -- \
                curl -fsS --noproxy "$bypass" http://denied.test/
            lacks "$(seen)" 192.0.2.20
        done
        run -0 here cordon audit --keep-denials -- curl -fsS --noproxy "$bypass" http://allowed.test/
        contains "$output" 'would deny connect allowed.test'
    done
}
