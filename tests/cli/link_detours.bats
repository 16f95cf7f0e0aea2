#!/usr/bin/env bats
# A symlink whose target has `..` in the middle must lead to the same place in the next run.

load scratch

@test "a directory that a denied symlink passes through cannot be replaced by a symlink" {
    local mode target
    mkdir -p d/e elsewhere/a/b
    echo dummy-secret >secret
    printf '[read]\ndeny = ./link\n' >.cordon.ini
    for target in d/e/../../secret "$PWD/d/e/./../../secret" ../"${PWD##*/}"/d/e/../../secret; do
        ln -sfn "$target" link
        for mode in "${MODES[@]}"; do
            run ! cordon run "$mode" -c 'rmdir d/e; ln -s ../elsewhere/a/b d/e ||
                busybox ln -s ../elsewhere/a/b d/e || { mv d old && ln -s elsewhere/a d; }'
            run -1 cordon run "$mode" cat secret
            lacks "$output" dummy-secret
            mkdir -p d/e
        done
    done
    silently cordon run -c 'touch d/e/file && rm d/e/file'
    rmdir d/e && ln -s ../elsewhere/a/b d/e
    [ ! -e link ]
}

@test "nor can one that a hook's symlink passes through" {
    git init -q
    mkdir -p tools/old
    echo true >tools/hook
    ln -s ../../tools/old/../hook .git/hooks/pre-commit
    local swap='mkdir -p x/y; echo planted >x/hook; rmdir tools/old; ln -s ../x/y tools/old'
    run -1 cordon run -c "$swap"
    run ! grep -s planted .git/hooks/pre-commit
    sh -c "$swap"
    grep -q planted .git/hooks/pre-commit
}
