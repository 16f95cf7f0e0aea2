#!/usr/bin/env bats
# Programs that are awkward to preload into run as they do outside, and stay confined.
# shellcheck disable=SC2016,SC2154 # inner shells expand their own words; bats sets $stderr

load scratch

setup_file() {
    local from=$SOURCE/tests/preload
    export PROGRAMS=$BATS_FILE_TMPDIR
    cc -w -D_GNU_SOURCE "$from/corners.c" -o "$PROGRAMS/corners"
    cc -w -D_GNU_SOURCE -shared -fPIC "$from/neighbour.c" -o "$PROGRAMS/neighbour.so"
    cc "$from/reader.c" -o "$PROGRAMS/reader"
}

setup() {
    scratch_setup
    KEY=$HOME/.ssh/id_ed25519
    echo open >public
}

# The last denial of the key came by way of a hook for this function, where there are hooks.
told_by() {
    local record
    record=$(grep '"verdict":"deny"' "$SCRATCH/log" | grep -F "$KEY")
    if [ "$mode" = --no-preload ]; then
        contains "$record" '"via":"backstop"'
    else
        contains "$record" '"via":"hook"'
        contains "$record" "\"call\":\"$1\""
    fi
    rm "$SCRATCH/log"
}

inside() { cordon run "$mode" --log "$SCRATCH/log" "$@"; }

# Runs a build of reader.c, which must read one file and not the key, with no other complaint.
reads_and_is_confined() {
    silently "$@" public "$KEY"
    [ "$output" = $'yes yes\nyes yes' ]
    for mode in "${MODES[@]}"; do
        silently inside --messages none -- "$@" public "$KEY"
        [ "$output" = $'yes yes\ndenied denied' ]
        told_by open
    done
}

@test "the corners of the hooked functions are as libc's own" {
    mkdir bare
    (cd bare && "$PROGRAMS/corners") >expected
    grep -q abcdefghijklmnopqrstuvwxyz expected
    for mode in "${MODES[@]}"; do
        mkdir "in$mode"
        (cd "in$mode" && inside -- "$PROGRAMS/corners" 2>&1) | diff expected -
    done
    mkdir audited
    (cd audited && cordon audit -- "$PROGRAMS/corners" 2>/dev/null) | diff expected -
}

@test "a denied directory early in PATH does not end the search" {
    need python3
    printf '#!/bin/sh\necho hidden\n' >"$SIBLING/echo"
    chmod +x "$SIBLING/echo"
    spawn='import os; os.waitpid(os.posix_spawnp("echo", ["echo", "found"], os.environ), 0)'
    [ "$(env PATH="$SIBLING:$PATH" echo found)" = hidden ]
    for mode in "${MODES[@]}"; do
        hide=(--messages none --deny "read=$SIBLING" -- env PATH="$SIBLING:$PATH")
        [ "$(inside "${hide[@]}" echo found)" = found ]
        [ "$(inside "${hide[@]}" python3 -c "$spawn")" = found ]
        silently inside --deny "read=$SIBLING" -- env PATH="$SIBLING:$PATH" true
    done
}

@test "a denial is still explained after env -i" {
    for mode in "${MODES[@]}"; do
        run -1 inside -- env -i /bin/cat "$KEY"
        contains "$output" "cordon: denied read ~/.ssh/id_ed25519"
        lacks "$output" dummy-secret
        told_by open
    done
}

@test "system, popen, posix_spawn and vfork keep the preload when the environment is cleared" {
    need python3
    mode=${MODES[0]}
    start='import ctypes, os, subprocess, sys
libc, cat = ctypes.CDLL(None), ["/bin/cat", sys.argv[1]]
libc.popen.restype = ctypes.c_void_p
line = " ".join(cat).encode()
libc.clearenv()'
    for call in 'libc.system(line)' 'libc.pclose(ctypes.c_void_p(libc.popen(line, b"w")))' \
        'os.waitpid(os.posix_spawn(cat[0], cat, {}), 0)' 'subprocess.run(cat, env={})'; do
        run inside -- python3 -c "$start; $call" "$KEY"
        lacks "$output" dummy-secret
        told_by open
    done
}

@test "the list of preloads does not grow, and Cordon's stays last" {
    mode=${MODES[0]}
    ours=$(inside -- printenv LD_PRELOAD)
    [[ $ours == */libcordon.so ]]
    [ "$(inside -- env env -i env env env -u LD_PRELOAD env env env env env)" = "LD_PRELOAD=$ours" ]
    theirs=$PROGRAMS/neighbour.so
    silently inside -- env LD_PRELOAD="$ours $theirs:$ours" env env printenv LD_PRELOAD
    [ "$output" = "$theirs:$ours" ]
}

@test "the user's own preload works, whether set outside or inside" {
    for mode in "${MODES[@]}"; do
        theirs=LD_PRELOAD=$PROGRAMS/neighbour.so
        [ "$(env "$theirs" ALIAS_FOR=public cordon run "$mode" -- cat alias)" = open ]
        run -1 inside -- env "$theirs" ALIAS_FOR="$KEY" cat alias
        lacks "$output" dummy-secret
        told_by open
    done
}

@test "a constructor that runs before Cordon's is confined too" {
    cc "$SOURCE/tests/preload/reader.c" -Wl,--no-as-needed "$PROGRAMS/neighbour.so" -o early
    [ "$(OPEN_AT_START=$KEY ./early)" = "at start: yes" ]
    for mode in "${MODES[@]}"; do
        [ "$(inside -- env OPEN_AT_START=public ./early)" = "at start: yes" ]
        run inside -- env OPEN_AT_START="$KEY" ./early
        contains "$output" "at start: Permission denied"
        told_by fopen
    done
}

@test "AddressSanitizer runs with the user's and the program's options, and still catches an overflow" {
    cc -w -fsanitize=address "$SOURCE/tests/preload/reader.c" -o checked ||
        skip "the compiler has no AddressSanitizer"
    export ASAN_OPTIONS=exitcode=57
    reads_and_is_confined ./checked
    for mode in "${MODES[@]}"; do
        run -57 inside -- env OVERFLOW=1 ./checked public
        contains "$output" heap-buffer-overflow
        lacks "$output" "Shadow byte legend"
    done
}

@test "AddressSanitizer makes its log's directory before it has started" {
    need clang
    clang -w -fsanitize=address -x c - -o checked <<<'int main(void) { return 0; }' ||
        skip "clang has no AddressSanitizer"
    ASAN_OPTIONS=detect_leaks=0:log_path=$PWD/logs/asan run -0 cordon run ./checked
}

@test "jemalloc runs" {
    jemalloc=$(cc -print-file-name=libjemalloc.so.2)
    [ -e "$jemalloc" ] || skip "jemalloc is not installed"
    reads_and_is_confined env LD_PRELOAD="$jemalloc" "$PROGRAMS/reader"
}

@test "a dynamic musl program loads the hooks without a word" {
    need musl-gcc
    musl-gcc "$SOURCE/tests/preload/reader.c" -o with-musl
    contains "$(readelf -l with-musl)" ld-musl
    reads_and_is_confined ./with-musl
}

@test "so does a program that brings an older glibc" {
    [ -n "${OLD_SYSROOT:-}" ] || skip "OLD_SYSROOT names no older glibc"
    local libraries=$OLD_SYSROOT/lib64 loader
    loader=$(echo "$libraries"/ld-linux-*)
    cc --sysroot="$OLD_SYSROOT" -B"$OLD_SYSROOT/usr/lib64" -L"$OLD_SYSROOT/usr/lib64" \
        -Wl,--dynamic-linker="$loader",-rpath,"$libraries" "$SOURCE/tests/preload/reader.c" -o old
    contains "$(ldd old)" "$libraries/libc.so.6"
    reads_and_is_confined ./old
}

@test "a program with a strict filter of its own meets no call that libc would not make" {
    cc -DSTRICT "$SOURCE/tests/preload/reader.c" -o strict
    reads_and_is_confined ./strict
    run -0 --separate-stderr cordon audit -- ./strict public "$KEY"
    [ "$output" = $'yes yes\nyes yes' ]
    contains "$stderr" id_ed25519
}

@test "audit decides reads in the hooks, and misses none that would be denied" {
    echo token >kept
    ln -s kept .env
    ln -s "$KEY" shortcut
    run -0 --separate-stderr cordon audit --preset dotenv --log "$SCRATCH/log" -- \
        cat public ./kept .env shortcut
    [ "$output" = $'open\ntoken\ntoken\ndummy-secret' ]
    run grep '"verdict":"would-deny"' "$SCRATCH/log"
    [ "${#lines[@]}" -eq 2 ]
    contains "${lines[0]}" "\"target\":\"$WORKSPACE/.env\""
    contains "${lines[1]}" "\"target\":\"$KEY\""
    contains "${lines[1]}" '"via":"hook"'
}

# Runs Python's $2 under `cordon $1` while the supervisor is stopped, so any call to it would hang.
without_supervisor() {
    local line supervisor program='import locale, os, sys, tempfile
print(os.getppid(), flush=True); sys.stdin.readline(); exec(sys.argv[1]); print("done", flush=True)'
    mkfifo ../to ../from
    LC_ALL=C.UTF-8 cordon "$1" --no-undo -- python3 -SIc "$program" "$2" <../to >../from 2>/dev/null 3>&- &
    exec 5>../to 6<../from
    read -r supervisor <&6
    contains "$(tr '\0' ' ' <"/proc/$supervisor/cmdline")" "cordon $1 --no-undo -- python3"
    kill -STOP "$supervisor"
    echo >&5
    read -r -t 20 line <&6 || true
    kill -CONT "$supervisor"
    wait $!
    rm ../to ../from
    [ "$line" = "done" ]
}

@test "allowed work does not reach the supervisor, nor does libc's loading of a locale" {
    need python3
    mkdir tree
    work='locale.setlocale(locale.LC_ALL, ""); os.listdir("tree"); open("public").read()
os.mkdir("tree/d"); fd = os.open("tree/d/a", os.O_WRONLY | os.O_CREAT, 0o644)
os.fchmod(fd, os.fstat(fd).st_mode); os.fchown(fd, os.geteuid(), -1)
os.link("tree/d/a", "tree/b"); os.rename("tree/b", "tree/c"); os.unlink("tree/d/a"); os.rmdir("tree/d")'
    without_supervisor run "$work"
    [ "$(ls tree)" = c ]
    without_supervisor audit 'os.listdir("tree"); open("./public").read()'
}

@test "a repository made beneath the floor is still noticed" {
    need git
    mkdir tree
    run -0 cordon run -c 'git init -q tree/nested && touch tree/nested/.git/hooks/pre-commit'
    contains "$output" tree/nested
}

@test "a session leader gets its terminal by opening it" {
    need python3
    lead='import os
master, slave = os.openpty()
if os.fork() == 0:
    os.setsid()
    print(os.tcgetpgrp(os.open(os.ttyname(slave), os.O_RDWR)) == os.getpid())
else:
    os.wait()'
    [ "$(python3 -c "$lead")" = True ]
    for mode in "${MODES[@]:0:2}"; do
        [ "$(inside -- python3 -c "$lead")" = True ]
    done
}
