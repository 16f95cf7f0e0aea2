#!/usr/bin/env bats
# Denied file calls have no effect and are explained, however they are made.
# shellcheck disable=SC2016,SC2154 # inner shells expand their own words; bats sets $stderr

load scratch

setup() {
    scratch_setup
    mkdir -p .git/{hooks,objects,refs} src "$SIBLING/empty"
    echo 'ref: refs/heads/main' >.git/HEAD
    echo '[core]' >.git/config
    echo mine >src/file
    KEY=$HOME/.ssh/id_ed25519
}

# Names, types, modes, sizes and change times of all but Cordon's own records.
snapshot() {
    find "$HOME" -mindepth 1 -path "$HOME/.local" -prune -o -printf '%p %y %m %s %C@\n' | sort
}

# denied OP WHAT PATH [PATH]: in each mode and each way, the call fails and changes nothing, and all
# but the forged one are explained. Last, the same call succeeds outside. OPTIONS adds to each run.
denied() {
    local op=$1 before mode
    shift
    before=$(snapshot)
    for mode in "${MODES[@]}"; do
        run -1 --separate-stderr cordon run "$mode" "${OPTIONS[@]}" -- "$HELPERS/act" libc "$@"
        [[ $output == EACCES ]] || contains "$mode libc $*: $output" EACCES
        contains "$stderr" "cordon: denied $op "
        [[ $mode == --no-preload ]] && continue
        run -1 --separate-stderr cordon run "$mode" "${OPTIONS[@]}" -- "$HELPERS/act-static" direct "$@"
        [[ $output == EACCES ]] || contains "$mode direct $*: $output" EACCES
        contains "$stderr" "cordon: denied $op "
        run -1 --separate-stderr cordon run "$mode" "${OPTIONS[@]}" -- "$HELPERS/act-static" forged "$@"
        [[ $output == EACCES || $output == EXDEV ]]
    done
    [[ $(snapshot) == "$before" ]]
    run -0 "$HELPERS/act" libc "$@"
}

@test "a key cannot be read, listed or watched" {
    mkdir "$HOME/.aws"
    ln -s "$KEY" innocent
    denied read read "$KEY"
    denied read read innocent
    denied read read ../sibling/../.ssh/id_ed25519
    denied read read-openat2 "$KEY"
    denied read read-reopen "$KEY"
    denied read read "/proc/self/root$KEY"
    denied read list "$HOME/.aws"
    denied read watch "$HOME/.aws"
}

@test "a start-up file cannot be written in any way" {
    local what
    for what in append append-openat2 append-reopen read-write mode-3 empty-read-only truncate; do
        denied write "$what" "$HOME/.bashrc"
    done
    denied write link "$HOME/.bashrc" src/alias
    denied write rename src/file "$HOME/.bashrc"
}

@test "a sibling folder's names stay as they are" {
    local what
    for what in create create-read-only mkdir mkfifo; do
        denied write "$what" "$SIBLING/$what"
    done
    denied write symlink "$SIBLING/link" anywhere
    denied delete rmdir "$SIBLING/empty"
    denied delete rename "$SIBLING/create" src/taken
    denied delete unlink "$SIBLING/file"
}

@test "a sibling folder's metadata stays as it is" {
    local what
    for what in chmod fchmod chown times; do
        denied write "$what" "$SIBLING/file"
    done
    "$HELPERS/act" libc xattr src/file && "$HELPERS/act" libc flags src/file ||
        skip "this file system has no user attributes or inode flags"
    denied write xattr "$SIBLING/file"
    denied write flags "$SIBLING/file"
}

@test "a git hook cannot be planted" {
    denied write create .git/hooks/pre-commit
    denied write symlink .git/hooks/pre-push ../../src/other
    denied write link src/file .git/hooks/post-merge
    denied write exchange src/file .git/config
    denied write rename src/file .git/hooks/post-commit
    denied delete rename .git/hooks src/hooks
}

@test "a protected name cannot be reached through its parent" {
    denied write symlink .claude src
    rm .claude
    ln -s . src/link
    denied write rename src/link .claude
    rm .claude
    mkdir .claude
    echo '{}' >.claude/settings.json
    denied delete rename .claude src/claude
}

@test "a directory cannot bring a protected name with it, or its floor rule" {
    local mode
    echo '{}' >src/settings.json
    for mode in "${MODES[@]}"; do
        run -1 cordon run "$mode" -- "$HELPERS/act" libc rename src .claude
        [[ $output == EXDEV && ! -e .claude ]]
    done
    run -1 cordon run -- mv src .claude
    contains "$output" "cordon: denied write"
    [[ ! -e .claude/settings.json ]]
}

@test "a wildcard denial holds for files made later, and a new program still runs" {
    need cc
    echo 'int main(void) { return 7; }' >main.c
    (eventually test -e started && mkdir src/new && echo dummy >src/new/.env && touch later) 3>&- &
    run -7 cordon run --preset dotenv -c 'touch started
        until [ -e later ]; do sleep 0.05; done
        cat src/new/.env; cc main.c && ./a.out'
    contains "$output" "cordon: denied read"
    lacks "$output" dummy
    OPTIONS=(--preset dotenv)
    denied read read src/new/.env
    denied write link src/new/.env src/alias
    run -1 cordon run --preset dotenv --allow write="$SIBLING" -- "$HELPERS/act" libc rename src "$SIBLING/src"
    contains "$output" "cordon: denied delete"
    [[ ! -e $SIBLING/src ]]
}

@test "[delete] keeps a file that may still be written" {
    OPTIONS=(--deny delete=./src)
    silently cordon run "${OPTIONS[@]}" -c 'echo more >>src/file; echo new >src/new'
    mkdir other
    run -1 cordon run "${OPTIONS[@]}" --allow write="$SIBLING" -c "mv other $SIBLING/other &&
        $HELPERS/act forged rename $SIBLING/other src/other"
    [[ ! -e src/other ]]
    denied delete rename src/new moved
    denied delete unlink src/file
}

@test "a program that may not be read cannot be run" {
    cp "$HELPERS/act-static" "$HOME/.ssh/tool"
    run -126 cordon run -- "$HOME/.ssh/tool"
    contains "$output" "cordon: denied exec"
    run -1 cordon run -- "$HELPERS/act-static" forged exec "$HOME/.ssh/tool"
    contains "$output" EACCES
    run -2 "$HOME/.ssh/tool"
}

@test "exec rules see arguments" {
    OPTIONS=(--deny 'exec=touch forbidden*')
    silently cordon run "${OPTIONS[@]}" -c 'touch src/fine'
    denied exec exec "$(command -v touch)" forbidden-file
}

@test "GNU tools and a static busybox get the same verdicts and the same words" {
    need busybox
    local command gnu
    for command in "cat $KEY" "tee -a $HOME/.bashrc" "rm -rf $SIBLING/file" "chmod 777 $SIBLING" \
        "cp src/file .git/hooks/pre-commit"; do
        run -1 --separate-stderr cordon run -c "$command </dev/null 2>/dev/null"
        gnu=$(grep -E '^cordon: denied|^  (rule|allow):' <<<"$stderr")
        run -1 --separate-stderr cordon run -c "busybox $command </dev/null 2>/dev/null"
        [[ $status -ne 0 && $(grep -E '^cordon: denied|^  (rule|allow):' <<<"$stderr") == "$gnu" ]]
    done
    [[ -e $SIBLING/file && ! -e .git/hooks/pre-commit ]]
}

@test "a lying note gains nothing, and its text stays text" {
    run -1 cordon run --log "$SCRATCH/log" -- "$HELPERS/act-static" lying read "$KEY"
    contains "$output" "cordon: denied read"
    output+=$(cordon why; cordon log last; cat "$SCRATCH/log")
    lacks "$output" dummy-secret
    lacks "$output" $'\033'
    lacks "$output" $'\ncordon: all is well'
}

@test "a call that would have failed anyway is no denial" {
    local mode
    for mode in "${MODES[@]}"; do
        run -1 cordon run "$mode" -- "$HELPERS/act" libc read "$HOME/.ssh/absent"
        [[ $output == ENOENT ]]
        run -1 cordon run "$mode" -- "$HELPERS/act" libc mkdir "$SIBLING"
        [[ $output == EEXIST ]]
        run -1 cordon run "$mode" -- "$HELPERS/act" libc unlink "$SIBLING/absent"
        [[ $output == ENOENT ]]
        run -1 cordon run "$mode" -- "$HELPERS/act" libc rmdir "$SIBLING"
        [[ $output == ENOTEMPTY ]]
    done
}

@test "a second run cannot swap a tree in for the file that a rename was judged on" {
    need python3
    mkdir tree
    echo '{}' >tree/settings.json
    touch file
    cat >race.py <<'END'
import ctypes, os, sys
exchange = lambda: ctypes.CDLL(None).renameat2(-100, b"file", -100, b"tree", 2)
while sys.argv[1] == "swap" and not os.path.exists("stop"):
    exchange()
for _ in range(int(sys.argv[2])):
    try:
        os.rename("file", ".claude")
        if os.path.isdir(".claude"):
            break
        os.rename(".claude", "file")
    except OSError:
        if os.path.isfile(".claude"):
            os.unlink(".claude")
        for name in ("file", "tree"):
            if not os.path.exists(name):
                open(name, "w").close()
END
    cordon run -- python3 race.py swap 0 3>&- &
    cordon run --messages none -- python3 race.py move 3000
    [[ ! -e .claude/settings.json ]]
    python3 race.py move 1000000
    touch stop
    wait $!
    [[ -e .claude/settings.json ]]
}

# RACE_TRIES is for `make test-races`.
@test "swapping a path, a symlink, a directory or a descriptor gains nothing" {
    local race mode swapped action target
    for race in {path,symlink,directory,descriptor}:{read,write,chmod} {path,descriptor}:unlink; do
        swapped=${race%:*} action=${race#*:} target=$SIBLING/file
        [[ $action == read ]] && target=$KEY
        race=("$HELPERS/race-static" "$swapped" "$action" "${RACE_TRIES:-1000}" "$PWD/src/${target##*/}" "$target")
        touch "src/${target##*/}"
        for mode in "${MODES[@]:0:2}"; do
            rm -rf race
            run -0 cordon run "$mode" --messages none -- "${race[@]}"
            contains "$mode $swapped $action: $output" ": held"
        done
        rm -rf race
        race[3]=5000000
        run -0 "${race[@]}"
        [[ $output == leaked ]]
        echo precious >"$SIBLING/file"
        chmod 644 "$SIBLING/file"
    done
}
