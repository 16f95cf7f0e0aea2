#!/usr/bin/env bats
# Which changes reach the undo journal, and the rules and limits that decide it.
# shellcheck disable=SC2016 # the commands are expanded in the sandbox

load scratch

journals() { cat "$HOME"/.local/state/cordon/undo/*/*/journal 2>/dev/null | tr '\0' '\n'; }
recorded() { journals | grep -aq "$1\$"; }
saved() { grep -rqx --exclude=journal "$1" "$HOME/.local/state/cordon/undo"; }

@test "a file is saved before it changes, whoever makes the call" {
    local mode how
    mkdir src
    for mode in "${MODES[@]}"; do
        for how in libc direct; do
            echo "written $mode $how" >src/a && echo "deleted $mode $how" >src/b
            cordon run "$mode" -- "$HELPERS/act" "$how" truncate src/a
            cordon run "$mode" -- "$HELPERS/act" "$how" unlink src/b
            saved "written $mode $how"
            saved "deleted $mode $how"
        done
    done
}

@test "a forged mark cannot change a journalled file unsaved" {
    mkdir src && echo precious >src/a
    cordon run -- "$HELPERS/act" forged unlink src/a || true
    [[ -e src/a ]] || saved precious
    cordon run --no-undo -- "$HELPERS/act" forged unlink src/a || true
    [[ ! -e src/a ]]
}

@test "a run that changes nothing, or only skipped places, leaves no journal" {
    mkdir -p node_modules src/__pycache__ ~/.npm
    cordon run --preset node -c 'touch node_modules/x src/__pycache__/x ~/.npm/x; rm "$(mktemp)"'
    cordon run --no-undo -- touch file
    [[ ! -e $HOME/.local/state/cordon/undo ]]
}

@test "skip needs trust, and keep does not" {
    mkdir build node_modules
    printf '[undo]\nskip = ./build\nkeep = ./node_modules\n' >.cordon.ini
    cordon run -- touch build/untrusted node_modules/untrusted
    recorded /build/untrusted
    recorded /node_modules/untrusted
    cordon trust --yes
    cordon run -- touch build/trusted node_modules/trusted
    run ! recorded /build/trusted
    recorded /node_modules/trusted
}

@test "a link planted at a skipped name does not take its target out of the journal" {
    mkdir src && echo precious >src/a
    cordon run -- ln -s src node_modules
    cordon run -- "$HELPERS/act" libc unlink node_modules/a
    saved precious
}

@test "what is moved or linked to where changes are not seen is saved first" {
    mkdir src node_modules && echo one >src/a && echo two >b && echo three >c
    cordon run -c 'mv src node_modules/ && ln b node_modules/b && mkdir new && mv c new/ &&
        for file in node_modules/src/a node_modules/b new/c; do echo changed >$file; done'
    saved one
    saved two
    saved three
}

@test "a skipped directory that is renamed is still known to be unseen" {
    mkdir node_modules && echo precious >a
    cordon run -- sh -c 'mv node_modules lib && mv a lib/ && "$0" forged unlink lib/a' "$HELPERS/act"
    saved precious
}

@test "a deleted file that is still open cannot be changed in the store" {
    echo one >a && echo two >b
    cordon run -c 'exec 3<a; rm a; echo changed >/proc/self/fd/3'
    saved one
    exec 5>>b
    cordon run -c 'rm b; echo more >&5'
    exec 5>&-
    saved two
    run ! saved more
}

@test "past the limit a move out of the journal fails as between file systems" {
    mkdir node_modules && head -c 9000 /dev/urandom >big
    run -1 cordon run --limit undo-file=4K -- python3 -c 'import os; os.rename("big", "node_modules/big")'
    contains "$output" 'cross-device'
    [[ -e big ]]
}

@test "a bad limit names the forms" {
    run -125 cordon run --limit undo-size=lots -- true
    contains "$output" "'lots' is not a size; write a number above 0 and a unit, such as 512K"
    printf '[limits]\nundo-sise = 1G\n' >.cordon.ini
    run -125 cordon run -- true
    contains "$output" 'undo-size'
}
