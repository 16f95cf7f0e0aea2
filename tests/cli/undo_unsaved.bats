#!/usr/bin/env bats
# What an undo does with content that its own journal cannot hold.

load undo

# A file with two names is restored in place, so its content has to be copied first.
setup() {
    scratch_setup
    mkdir -p "$HOME/.config/cordon"
    printf '[limits]\nundo-file = 64K\n' >"$HOME/.config/cordon/policy.ini"
    echo old >file
    ln file other
}

@test "--force does not overwrite later work that it cannot save" {
    cordon run -c 'echo new >>file'
    head -c 200K /dev/urandom >>file
    later=$(cksum <file)
    run -2 cordon undo --force
    contains "$output" 'File too large'
    contains "$output" '[limits]'
    [[ $(cksum <file) == "$later" ]]
    rm "$HOME/.config/cordon/policy.ini"
    cordon undo --force
    [[ $(<file) == old ]]
    cordon redo
    [[ $(cksum <file) == "$later" ]]
}

@test "an undo says when it could not save what the run had made" {
    cordon run -c 'head -c 200K /dev/urandom >>file'
    run -0 cordon undo
    contains "$output" 'could not be saved'
    [[ $(<file) == old ]]
}
