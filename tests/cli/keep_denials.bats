#!/usr/bin/env bats
# An audit that keeps its denials: only what lacks an allow goes ahead.

load scratch

@test "what only lacks an allow goes ahead, and is reported" {
    local mode
    for mode in "${MODES[@]}"; do
        run -0 cordon audit --keep-denials "$mode" -c \
            'echo new >../sibling/draft && mv ../sibling/draft ../sibling/file'
        contains "$output" 'would deny write ~/sibling/draft'
        [[ $(<"$SIBLING/file") == new ]]
        echo precious >"$SIBLING/file"
    done
}

@test "a deny rule is enforced, by hook and by direct call" {
    local how
    for how in libc direct forged; do
        run -1 cordon audit --keep-denials --messages none -- "$HELPERS/act" "$how" truncate ~/.bashrc
        [[ $(<~/.bashrc) == '# start-up' ]]
        run -1 cordon audit --keep-denials --messages none -- "$HELPERS/act" "$how" read ~/.ssh/id_ed25519
        lacks "$output" dummy-secret
    done
    "$HELPERS/act" direct truncate ~/.bashrc
    [[ $(<~/.bashrc) != '# start-up' ]]
}

@test "a denied name cannot be carried off by a rename, or replaced by way of a symlink" {
    mkdir -p ~/tools/bin && echo mine >~/tools/bin/run
    cordon audit --keep-denials --deny 'write=~/tools/bin' -- \
        python3 -c 'import os; os.rename("../tools", "../moved")' || true
    [[ $(<~/tools/bin/run) == mine && ! -e ~/moved ]]
    run -1 cordon audit --keep-denials -- ln -s /tmp ~/.config
    [[ ! -L ~/.config ]]
    cordon audit --deny 'write=~/tools/bin' -- mv ../tools ../moved
    [[ -e ~/moved/bin/run ]]
}

@test "an ask rule is asked even where the default would have denied, and secrets stay removed" {
    run -1 cordon audit --keep-denials --ask 'delete=~/sibling' --ask-command false -- rm ../sibling/file
    [[ -e $SIBLING/file ]]
    contains "$output" 'the answer was no'
    DUMMY_TOKEN=hidden-value run -0 cordon audit --keep-denials -- env
    lacks "$output" hidden-value
    DUMMY_TOKEN=hidden-value run -0 cordon audit -- env
    contains "$output" hidden-value
}

@test "the policy can ask for it, even one that is not trusted" {
    printf '[policy]\nkeep-denials = yes\n' >.cordon.ini
    run -1 cordon audit -- touch ../sibling/new ~/.profile
    [[ -e $SIBLING/new && ! -e ~/.profile ]]
}

@test "a wildcard's denial of a symlink holds where its target only lacks an allow" {
    local how
    ln -s "$SIBLING/file" .env
    for how in libc direct; do
        run -1 cordon audit --keep-denials --deny 'write=**/.env' -- "$HELPERS/act" "$how" truncate .env
        [[ $(<"$SIBLING/file") == precious ]]
    done
    cordon audit --keep-denials -- "$HELPERS/act" direct truncate .env
    [[ $(<"$SIBLING/file") != precious ]]
}

@test "a directory that only lacks an allow can be closed, and one with protected files cannot" {
    mkdir ~/plain .claude
    cordon audit --keep-denials -- chmod 600 ~/plain
    [[ $(stat -c %a ~/plain) == 600 ]]
    chmod 700 ~/plain
    run -1 cordon audit --keep-denials -- chmod 600 .claude
    [[ -x .claude ]]
}
