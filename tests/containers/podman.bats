#!/usr/bin/env bats
# Commands in real containers. Podman's images, settings and state are in a scratch folder.
# shellcheck disable=SC2016,SC2154 # scripts are for the inner shell, and bats sets $stderr
# Where root runs the tests, so does Podman: nobody has no subordinate ids to give a container.
# bats file_tags=root

load ../cli/scratch

configure_podman() {
    export CONTAINERS_CONF=$ENGINE/containers.conf CONTAINERS_STORAGE_CONF=$ENGINE/storage.conf
    cat >"$CONTAINERS_CONF" <<EOF
[containers]
default_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]
[network]
network_config_dir = "$ENGINE/networks"
[engine]
cgroup_manager = "cgroupfs"
events_logger = "none"
lock_type = "file"
runtime = "runc"
tmp_dir = "$ENGINE/libpod"
[engine.runtimes]
runsc = ["$ENGINE/runsc"]
EOF
    printf '[storage]\ndriver = "vfs"\ngraphroot = "%s"\nrootless_storage_path = "%s"\nrunroot = "%s"\n' \
        "$ENGINE/graph" "$ENGINE/graph" "$ENGINE/run" >"$CONTAINERS_STORAGE_CONF"
    printf '#!/bin/sh\nexec %s --root=%s --ignore-cgroups --network=none "$@"\n' \
        "$(command -v runsc)" "$ENGINE/gvisor" >"$ENGINE/runsc"
    chmod +x "$ENGINE/runsc"
}

import_image() { tar -C "$ENGINE/root" -c . | podman import --quiet "${@:2}" - "localhost/$1"; }

# One image has a static busybox and nothing else. The next adds glibc programs, and one for musl.
make_images() {
    local root=$ENGINE/root name
    mkdir -p "$root/bin"
    cp "$(command -v busybox)" "$root/bin"
    for name in $(busybox --list); do [ -e "$root/bin/$name" ] || ln -s busybox "$root/bin/$name"; done
    import_image static
    for name in /usr/bin/{dash,cat,touch}; do
        cp --parents -L "$name" "$root"
        ldd "$name" | grep -o '/[^ ]*' | xargs cp --parents -L -t "$root"
    done
    if command -v musl-gcc; then
        printf '#include <stdio.h>\nint main(int c, char **v) { return !fopen(v[c - 1], "a"); }' |
            musl-gcc -x c - -o "$root/usr/bin/musl-append"
        cp --parents -L /lib/ld-musl-* "$root"
    fi
    import_image dynamic --change ENV=FROM_IMAGE=yes --change 'ENTRYPOINT=["/bin/false"]'
}

setup_file() {
    hash podman runc busybox 2>/dev/null || return 0 # setup skips, as this cannot
    ENGINE=$(mktemp -d /var/tmp/cordon-engine.XXXXXX)
    export ENGINE HOME=$ENGINE XDG_RUNTIME_DIR=$ENGINE CORDON_ENGINE=podman
    configure_podman
    { make_images && podman run --rm --network none localhost/static true; } >"$ENGINE/log" 2>&1 ||
        OBSTACLE="Podman runs no container here: $(tail -n 1 "$ENGINE/log")"
    export OBSTACLE
}

teardown_file() {
    [ -n "${ENGINE-}" ] || return 0
    podman rmi --all --force >/dev/null 2>&1 || true
    podman system migrate >/dev/null 2>&1 || true # ends the process that rootless Podman keeps
    rm -rf "$ENGINE"
}

setup() {
    scratch_setup
    need podman runc busybox
    export XDG_RUNTIME_DIR=$ENGINE
    [ -z "${OBSTACLE-}" ] || skip "$OBSTACLE"
    git init -q
}

teardown() {
    local left=
    [ -n "${OBSTACLE-}" ] || left=$(podman ps --all --quiet; find "$HOME" -name 'container-*')
    scratch_teardown
    [ -z "$left" ]
}

STATIC=(cordon run --container localhost/static)
DYNAMIC=(cordon run --container localhost/dynamic)
GVISOR=(--runtime runsc --best-effort)

need_gvisor() {
    need runsc
    podman run --rm --network none --runtime runsc localhost/static true || skip 'runsc does not run here'
}

@test "set overrides the image, and its PATH builds on the image's" {
    mkdir bin
    printf '#!/bin/sh\necho "$FROM_IMAGE $PATH"\n' >bin/own
    chmod +x bin/own
    printf '[env]\nset = FROM_IMAGE=no\nset = PATH=./bin:${PATH}\n' >"$SCRATCH/policy.ini"
    silently "${DYNAMIC[@]}" -c 'echo "$PATH"'
    local image=$output
    silently "${DYNAMIC[@]}" --policy "$SCRATCH/policy.ini" own
    [ "$output" = "no $WORKSPACE/bin:$image" ]
}

@test "a command runs silently in the workspace, as the user, with its input and status" {
    mkdir sub
    cd sub
    silently "${STATIC[@]}" -c 'cat >made; pwd; echo x >/tmp/x; ls /sys/class/net' <<<typed
    [ "$output" = "$WORKSPACE/sub"$'\nlo' ]
    [[ $(cat made) = typed && -O made ]]
    run -7 "${STATIC[@]}" -c 'exit 7'
    run -127 "${STATIC[@]}" no-such-program
    run -138 "${STATIC[@]}" -c 'kill -USR1 $$'
}

@test "a static program's denial is explained and recorded on the host" {
    run -1 "${STATIC[@]}" -c 'touch .git/hooks/pre-commit 2>/dev/null; exit 1'
    contains "$output" 'cordon: denied write ./.git/hooks/pre-commit'
    contains "$output" '< sh'
    [ ! -e .git/hooks/pre-commit ]
    run cordon log last --json
    contains "$output" '"via":"backstop"'
    run cordon why
    contains "$output" pre-commit
}

@test "the hooks load under the image's own glibc and musl" {
    run -1 "${DYNAMIC[@]}" --log "$SCRATCH/log" /usr/bin/touch .envrc
    grep -q '"via":"hook"' "$SCRATCH/log"
    need musl-gcc
    run -1 "${DYNAMIC[@]}" --log "$SCRATCH/musl" musl-append .envrc
    grep -q '"call":"fopen"' "$SCRATCH/musl"
    silently "${DYNAMIC[@]}" musl-append allowed
    [[ ! -e .envrc && -e allowed ]]
}

@test "only what the policy names is there, and the environment is filtered" {
    PLAIN=passed MY_TOKEN=dummy run -0 "${DYNAMIC[@]}" -c 'env; ls -a ~'
    contains "$output" PLAIN=passed
    contains "$output" FROM_IMAGE=yes
    lacks "$output" dummy
    lacks "$output" sibling
    lacks "$output" .ssh
    silently "${STATIC[@]}" --allow "write=$SIBLING" -c 'echo more >>../sibling/file'
    grep -q more "$SIBLING/file"
}

@test "a rule opens the network, for its port alone" {
    need python3
    cat >"$SCRATCH/serve.py" <<'EOF'
import http.server, subprocess, sys, threading
servers = [http.server.HTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler) for _ in "ab"]
for server in servers:
    threading.Thread(target=server.serve_forever, daemon=True).start()
a, b = (server.server_port for server in servers)
sys.exit(subprocess.call(sys.argv[1:] + ["--allow", f"connect=localhost:{a}", "-c",
    f"wget -qO a http://127.0.0.1:{a}/page; wget -qO b http://127.0.0.1:{b}/page"]))
EOF
    echo served >page
    run ! python3 "$SCRATCH/serve.py" "${STATIC[@]}"
    contains "$output" 'cordon: denied connect'
    [[ $(cat a) = served && ! -s b ]]
}

@test "questions and why reach the host" {
    touch a b
    run -0 "${STATIC[@]}" --ask delete=./a --ask-command "test -e $SIBLING/file" rm a
    run -1 "${STATIC[@]}" --ask delete=./b --ask-command false rm b
    [[ ! -e a && -e b ]]
    run -0 "${STATIC[@]}" -c 'touch .envrc; cordon why write .envrc; cordon log last'
    contains "$output" 'built-in protect'
}

@test "a terminal is passed through, with Ctrl-C" {
    need python3
    cat >"$SCRATCH/type.py" <<'EOF'
import os, pty, sys
pid, terminal = pty.fork()
if pid == 0:
    os.execvp(sys.argv[1], sys.argv[1:])
seen = b""
while b"/dev/" not in seen:
    seen += os.read(terminal, 4096)
os.write(terminal, b"\3")
sys.exit(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
EOF
    run -5 python3 "$SCRATCH/type.py" "${STATIC[@]}" -c 'trap "exit 5" INT; sleep 30 & tty; wait'
}

# Starts a command in the background, and waits until it is running.
start() {
    "$@" -c 'trap "exit 9" TERM; touch ready; sleep 60 & wait' >/dev/null 2>&1 3>&- &
    until [ -e ready ]; do kill -0 $!; sleep 0.05; done
}

@test "a signal reaches the command" {
    start "${STATIC[@]}"
    kill -TERM $!
    wait $! || status=$?
    [ "$status" -eq 9 ]
}

@test "no container is left when Cordon is killed" {
    start "${STATIC[@]}"
    [ -n "$(podman ps --quiet)" ]
    kill -KILL $!
    for _ in {1..100}; do [ -n "$(podman ps --all --quiet)" ] || break; sleep 0.1; done
    sleep 2
    [ -z "$(podman ps --all --quiet)" ]
}

@test "a missing image or runtime is a clear error" {
    run -125 cordon run --container localhost/none true
    contains "$output" "podman has no image 'localhost/none'"
    run -125 "${STATIC[@]}" --runtime none true
    contains "$output" 'with the runtime none'
}

@test "the program cannot reach the channel to the host, by name or by Cordon's descriptors" {
    run -0 "${STATIC[@]}" -c 'touch /.cordon/channel/x /.cordon/bin/cordon /.cordon/lib/cordon/libcordon.so &&
        echo reached; ls /.cordon/channel | grep to- && echo reached
        for fd in /proc/[0-9]*/fd/*; do
            case $(readlink "$fd") in *to-host* | *to-guest*) true >>"$fd" && echo reached ;; esac
        done; true'
    lacks "$output" reached
}

@test "gVisor: a write to the channel leaves the host's record whole, and marked" {
    need_gvisor
    run "${DYNAMIC[@]}" "${GVISOR[@]}" --log "$SCRATCH/log" dash -c '/usr/bin/touch .envrc
        /bin/sh -c "echo this is not a frame at all >>/proc/1/fd/3 && echo reached"'
    grep -q '"verdict":"deny".*envrc' "$SCRATCH/log"
    tail -n 1 "$SCRATCH/log" | grep -q '"type":"end"'
    [[ $output != *$'\nreached'* ]] || contains "$output" 'tampered with'
}

@test "gVisor: a rule that nothing holds needs --best-effort" {
    need_gvisor
    run -125 "${STATIC[@]}" --runtime runsc touch made
    contains "$output" 'cannot be held'
    contains "$output" --best-effort
    [ ! -e made ]
    run -0 "${STATIC[@]}" --runtime runsc --preset readonly cat .git/HEAD
    lacks "$output" 'not held'
}

@test "gVisor: mounts hold against a static program, and the run is partly seen" {
    need_gvisor
    echo dummy >key
    cp .git/config "$SCRATCH/config"
    run -0 "${STATIC[@]}" "${GVISOR[@]}" --deny read=./key -c 'cat key; echo x >>.git/config
        touch .git/hooks/pre-commit; mv .git moved; touch made'
    lacks "$output" dummy
    contains "$output" 'not held'
    contains "$output" 'partly seen'
    cmp .git/config "$SCRATCH/config"
    [[ ! -e .git/hooks/pre-commit && -e made ]]
}

@test "gVisor: the hooks refuse and explain by themselves" {
    need_gvisor
    run -1 "${DYNAMIC[@]}" "${GVISOR[@]}" dash -c '/usr/bin/touch made .envrc; exit 1'
    contains "$output" 'cordon: denied write ./.envrc'
    contains "$output" '< dash'
    lacks "$output" 'partly seen'
    [[ -e made && ! -e .envrc ]]
    run cordon log last --json
    contains "$output" '"via":"hook"'
}

@test "gVisor: a signal reaches the command" {
    need_gvisor
    start "${STATIC[@]}" "${GVISOR[@]}"
    kill -TERM $!
    wait $! || status=$?
    [ "$status" -eq 9 ]
}

@test "what a command changes in a container is undone on the host" {
    mkdir src
    echo old >src/kept
    echo gone >deleted
    silently "${STATIC[@]}" -c 'rm deleted; echo new >src/kept; mv src moved; echo x >made >/tmp/x'
    [[ ! -e deleted && -e made && $(cat moved/kept) = new ]]
    run -0 cordon undo
    [[ $(cat deleted src/kept) = $'gone\nold' && ! -e made && ! -e moved ]]
    run -0 "${STATIC[@]}" --dry-run rm -r src
    [ -e src/kept ]
}

@test "a file that only the container had is not taken for the host's" {
    silently "${STATIC[@]}" --allow 'write=~/**/*.log' -c 'echo x >made; echo guest >~/late.log'
    echo host >"$HOME/late.log"
    run -0 cordon undo
    [[ ! -e made && $(cat "$HOME/late.log") = host ]]
}

@test "the program can neither read nor write its journal" {
    echo secret >file
    run -1 "${STATIC[@]}" -c 'rm file; d=$(sed -n "s,.* \(/[^ ]*/undo/[^ ]*\) .*,\1,p" /proc/mounts)
        echo "at $d"; cat "$d/journal"; echo forged >>"$d/journal"; echo x >"$d/x" || exit 1'
    contains "$output" "at $HOME/"
    lacks "$output" cordon-journal
    run -1 grep -rq forged "$HOME/.local/state/cordon/undo" --include=x
    run -0 cordon undo
    [ "$(cat file)" = secret ]
}

@test "gVisor: no journal is claimed, and a dry run is refused" {
    need_gvisor
    run -0 "${STATIC[@]}" "${GVISOR[@]}" touch made
    run -0 cordon log last --json
    contains "$output" '"undo":"off"'
    run -125 "${STATIC[@]}" "${GVISOR[@]}" --dry-run rm made
    contains "$output" 'need a journal'
    [ -e made ]
}

@test "a masked file is denied, and the run says so" {
    echo API_KEY=dummy-value >.env
    run -0 cordon run --container localhost/static cat .env
    contains "$output" dummy-value
    run -1 cordon run --container localhost/static --preset dotenv-masked cat .env
    contains "$output" 'masked files are denied'
    lacks "$output" dummy-value
}

@test "limits end a command in a container, with the same message" {
    run -143 "${STATIC[@]}" --limit time=1s -c 'sleep 20; touch survived'
    contains "$output" 'cordon: limit time = 1s reached'
    run -137 "${STATIC[@]}" --limit processes=20 -c 'for i in $(seq 40); do sleep 20 & done; wait; touch survived'
    contains "$output" 'cordon: limit processes = 20 reached'
    local hog='dd if=/dev/zero bs=64M count=1 2>/dev/null | sleep 2; touch survived'
    run -137 "${STATIC[@]}" --limit memory=32M -c "$hog"
    contains "$output" 'cordon: limit memory = 32M reached'
    [ ! -e survived ]
    silently "${STATIC[@]}" --limit memory=128M --limit processes=20 -c "$hog"
    [ -e survived ]
}
