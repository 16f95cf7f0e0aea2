#!/usr/bin/env bats
# The mode with no supervisor, which --best-effort falls back on and macOS always uses.
# shellcheck disable=SC2016,SC2154 # scripts are for the inner shell, and bats sets $stderr

load scratch

alone() { "$HELPERS/outer" listener cordon run --best-effort "$@"; }

# Fails unless the process ends within a few seconds.
ends() {
    for _ in {1..100}; do
        kill -0 "$1" 2>/dev/null || return 0
        sleep 0.05
    done
    return 1
}

@test "without --best-effort nothing runs, and the cause is named" {
    run -125 "$HELPERS/outer" listener cordon run touch made
    contains "$output" 'seccomp listener'
    contains "$output" --best-effort
    [ ! -e made ]
}

@test "ordinary work is denied nothing, and what is not held is listed" {
    run -0 --separate-stderr alone -c 'git init -q && mkdir -p a/b && echo 1 >a/b/c && mv a z &&
        git add -A && git commit -qm one && rm -r z && echo done >/dev/stdout && cat </dev/null'
    [ "$output" = 'done' ]
    contains "$stderr" 'not held'
    lacks "$stderr" 'cordon: denied'
    lacks "$stderr" 'partly seen'
}

@test "the hooks refuse and explain what Landlock cannot hold" {
    git init -q
    echo dummy >.env
    ln -s .env alias
    local script
    for script in 'echo x >.git/hooks/pre-commit' 'cat .env' 'cat alias' 'env -i cat ./.env' \
        'chmod 600 ../sibling/file' 'mv alias .envrc' 'ln -s src .claude' 'ln .env copy' 'rm .env'; do
        run -9 alone --preset dotenv -c "$script 2>/dev/null || exit 9"
        contains "$output" 'cordon: denied'
        contains "$output" 'rule:'
        lacks "$output" dummy
    done
    [[ ! -e .git/hooks/pre-commit && ! -L .envrc && ! -L .claude && ! -e copy && -e .env ]]
    [ -z "$(find ../sibling/file -perm 600)" ]
    [ "$(cat alias)" = dummy ]
}

@test "a denial is recorded with its process and its call" {
    run -1 alone --log "$SCRATCH/log" -c 'cat ~/.ssh/id_ed25519; exit 1'
    contains "$output" '< sh'
    grep '"op":"read"' "$SCRATCH/log" | grep '"via":"hook"' | grep -q '"call":"open'
}

@test "a call that would have failed anyway is no denial" {
    run -0 alone -c 'cat ~/.ssh/none; mkdir ../sibling; rm ../sibling/none; true'
    lacks "$output" 'cordon: denied'
}

@test "a directory is not renamed away from its rules" {
    mkdir -p data/private
    echo dummy >data/private/key
    run -1 alone --deny read=./data/private -c 'mv data other && cat other/private/key'
    lacks "$output" dummy
    [ -e data/private/key ]
}

@test "a static program makes the run partly seen, never clean" {
    need busybox
    run -124 alone --fail-on-denial --log "$SCRATCH/log" -c 'busybox true'
    contains "$output" 'partly seen'
    contains "$output" busybox
    grep -q '"partial":true' "$SCRATCH/log"
    run -124 alone --fail-on-denial --no-preload true
    run -0 alone --fail-on-denial -c 'env true'
}

@test "exec rules hold for the command and for what it runs" {
    run -126 alone --deny 'exec=touch bad' touch bad
    run -126 alone --deny 'exec=touch bad' -c 'touch good; touch bad'
    contains "$output" 'cordon: denied exec'
    [[ -e good && ! -e bad ]]
    run -127 alone no-such-program
}

@test "audit mode reports and refuses nothing" {
    run -0 "$HELPERS/outer" listener cordon audit --best-effort -c 'echo more >>../sibling/file'
    contains "$output" 'would deny write'
    grep -q more ../sibling/file
}

@test "a question waits for its answer" {
    mkdir data
    touch data/a data/b
    run -0 alone --ask delete=./data --ask-command true rm data/a
    run -1 alone --ask delete=./data --ask-command false rm data/b
    [[ ! -e data/a && -e data/b ]]
}

@test "its own servers are reachable, and other ports and names are not" {
    need python3
    cat >client.py <<'EOF'
import socket, subprocess, sys
server = socket.create_server(("", 0))
host, port = server.getsockname()
print(host, flush=True)
code = "import socket; socket.create_connection(('localhost', %d)); print('reached')" % port
sys.exit(subprocess.call(sys.argv[1:] + [sys.executable, "-c", code]))
EOF
    run -0 alone python3 client.py
    contains "$output" $'127.0.0.1\nreached'
    lacks "$output" 'cordon: denied'
    sed -i 's/("", 0)/("127.0.0.1", 0)/' client.py
    run ! python3 client.py "$HELPERS/outer" listener cordon run --best-effort
    contains "$output" 'cordon: denied connect localhost:'
    run -0 python3 client.py "$HELPERS/outer" listener cordon run --best-effort --allow connect=localhost
    run -1 alone python3 -c 'import socket; socket.gethostbyname("denied.invalid")'
    contains "$output" 'cordon: denied connect denied.invalid'
}

@test "the proxy serves a hooked client, and names the host that it denies" {
    need curl
    run -18 alone curl -sS http://denied.invalid/
    contains "$output" 'cordon: denied connect denied.invalid:80'
}

@test "a signal for a process outside is refused" {
    sleep 30 3>&- &
    run -1 alone -c "kill $!"
    kill $!
    contains "$output" 'cordon: denied signal'
    run -0 alone -c 'sleep 30 & kill $!'
}

@test "why works inside, through the collector" {
    run -1 alone --deny write=./frozen cordon why write frozen
    contains "$output" 'command line'
}

@test "the status and a signal are the command's own" {
    run -7 alone -c 'exit 7'
    mkfifo ready
    "$HELPERS/outer" listener cordon run --best-effort \
        -c 'trap "exit 9" TERM; sleep 30 & echo >ready; wait' 2>/dev/null 3>&- &
    read -r <ready
    kill -TERM $!
    wait $! || status=$?
    [ "$status" -eq 9 ]
}

@test "nothing outlives the run, even if Cordon is killed" {
    run -0 alone -c 'sleep 30 >/dev/null 2>&1 & echo $! >pid'
    contains "$output" 'left running'
    ends "$(cat pid)"
    mkfifo ready
    "$HELPERS/outer" listener cordon run --best-effort \
        -c 'echo "$$ $CORDON_ALONE" >ready; exec sleep 30' 2>/dev/null 3>&- &
    read -r pid socket <ready
    kill -KILL $!
    ends "$pid"
    for _ in {1..100}; do [ ! -e "${socket%/*}" ] || sleep 0.05; done
    [ ! -e "${socket%/*}" ]
}

@test "a session's processes live on until it is stopped" {
    run -0 alone --session s -c 'sleep 30 >/dev/null 2>&1 3>&- & echo $! >pid'
    kill -0 "$(cat pid)"
    cordon stop --session s
    ends "$(cat pid)"
}

@test "the collector hands out no file that was put in its policy's place" {
    alone -c 'env >variables; : >ready; until [ -e go ]; do sleep 0.1; done
        cordon why read file' >../said 2>&1 3>&- &
    eventually test -e ready
    site=$(grep -o '/tmp/cordon-[^/]*/collector$' variables)
    # A sound policy, so that only the collector can be what objects.
    cp "${site%/*}/policy" "$HOME/.ssh/policy"
    ln -sf "$HOME/.ssh/policy" "${site%/*}/policy"
    touch go
    wait $! || true
    # The hooks ask first, unless cordon is a program that runs without them.
    [[ $(cat ../said) == *@('could not'|cannot)' get the policy'* ]]
}
