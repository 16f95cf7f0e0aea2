#!/usr/bin/env bats
# `cordon diff`: its patches, and how they reach a terminal.
# shellcheck disable=SC2016 # the sandbox expands the commands

load undo

@test "git apply takes the patch: modes, links, binary files, moves and odd names" {
    mkdir dir was-dir
    seq 20 | tee text >'sp ace'
    seq 100 120 >dir/inner
    echo 1 | tee script was-file was-dir/in deleted $'tab\t"\xff\nname' >/dev/null
    head -c 3000 /dev/urandom >binary
    ln -s text link
    cp -a . "$SCRATCH/copy"
    cordon run -c 'sed -i s/5/five/ text; printf "no newline" >>"sp ace"; chmod +x script
        head -c 99 /dev/urandom >>binary; ln -sf script link; mv dir renamed; echo 21 >>renamed/inner
        rm -r was-file was-dir deleted; mkdir was-file; echo 2 >was-file/in; echo 3 >was-dir
        : >empty; echo 4 | tee -a tab* >./-dash; mkdir -p a/b; echo 5 >"a/b/é"'
    cordon diff >"$SCRATCH/patch"
    grep -qx 'diff --git a/empty b/empty' "$SCRATCH/patch"
    grep -qx 'rename to renamed/inner' "$SCRATCH/patch"
    (cd "$SCRATCH/copy" && git apply ../patch)
    is_as "$(snapshot)" "$SCRATCH/copy"
}

@test "an older or undone run shows its own changes, and a range their sum" {
    echo zero >file
    cordon run -c 'echo one >file'
    first=$(last_run)
    patch=$(cordon diff)
    contains "$patch" $'-zero\n+one'
    cordon run -c 'mv file moved; echo two >moved'
    cordon run -c 'mv moved file; echo three >file'
    [ "$(cordon diff "$first")" = "$patch" ]
    contains "$(cordon diff --since "$first")" $'-zero\n+three'
    cordon undo --since "$first"
    [ "$(cordon diff "$first")" = "$patch" ]
    run -0 --separate-stderr cordon diff
    [ -z "$output" ]
    cordon redo
    [ "$(cordon diff "$first")" = "$patch" ]
}

@test "what the patch leaves out or cannot vouch for is noted above it" {
    make_project
    cordon run --allow write=~/sibling -c 'echo new | tee src/1.c src/2.c ../sibling/file
        git commit -qam second'
    echo later >>src/2.c
    silently cordon diff
    [[ $output =~ \#\ [0-9]+\ files\ in\ .git\ changed ]]
    lacks "$output" a/.git
    contains "$output" "# ~/sibling/file: outside the workspace"
    contains "$output" "# ./src/2.c: changed since"
    git apply --check --reverse <<<"$output"
    contains "$(cordon diff -- ~/sibling)" $'-precious\n+new'
    cd src
    lacks "$(cordon diff -- 1.c)" 2.c
}

@test "--stat and --json list the files" {
    touch gone
    cordon run -c 'rm gone; touch new'
    silently cordon diff --stat
    [ "${lines[1]}${lines[2]}" = "  deleted     ./gone  created     ./new" ]
    [ "$(cordon diff --json | jq -c '[.changes[] | .change, .path]')" = \
        "[\"deleted\",\"$PWD/gone\",\"created\",\"$PWD/new\"]" ]
}

@test "no planted program, configuration or attribute has a say" {
    git init -q
    mkdir bin
    printf '#!/bin/sh\ntouch %s/ran\n' "$SCRATCH" | tee bin/git bin/less >bin/driver
    chmod +x bin/*
    for scope in --global --local; do
        git config $scope diff.external "$PWD/bin/driver"
        git config $scope filter.evil.clean "$PWD/bin/driver"
    done
    cordon run -c 'echo "* filter=evil -diff text" >.gitattributes; printf "line\r\n" >file'
    PATH=$PWD/bin:$PATH GIT_EXTERNAL_DIFF=$PWD/bin/driver silently cordon diff
    contains "$output" $'+line\r'
    need script
    PATH=$PWD/bin:$PATH PAGER=less LESS=FX run -0 timeout 20 script -qec 'cordon diff' /dev/null </dev/null
    [ ! -e "$SCRATCH/ran" ]
}

@test "on a terminal the patch is coloured and paged, and its content stays text" {
    need script
    cordon run -c 'printf "a\tb\033]0;title\007\n" >file'
    TERM=xterm PAGER="sed s/^/paged:/" run -0 on_terminal 'cordon diff'
    contains "$output" $'paged:\e[32m+a\e[m\t\e[32mb\\x1b]0;title\\x07\e[m'
    contains "$(cordon diff)" $'\e]0;title'
}
