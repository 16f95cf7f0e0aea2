#!/usr/bin/env bats
# Removing a linked worktree that is older than the run, and what stays protected afterwards.
# shellcheck disable=SC2016 # scripts expand in the sandbox

load scratch

setup() {
    scratch_setup
    git init -q
    mkdir -p .husky/_
    install -m 755 /dev/null .husky/_/pre-commit
    printf '[write]\ndeny = ./migrations\n' >.cordon.ini
    git add .husky .cordon.ini
    git commit -q -m one
    git config core.hooksPath .husky/_
    git worktree add -q trees/wt
}

worktree_count() { git worktree list | wc -l; }

@test "git worktree remove works, with or without the hooks, and can be undone" {
    for mode in --messages=stderr --no-preload; do
        silently cordon run "$mode" git worktree remove trees/wt
        [[ ! -e trees/wt && ! -e .git/worktrees/wt && $(worktree_count) -eq 1 ]]
        run -0 cordon undo
        [[ $(git -C trees/wt status -sb) == '## wt' ]]
    done
}

@test "git worktree prune forgets a worktree that is gone, and no other" {
    git worktree add -q other
    rm -r other
    silently cordon run git worktree prune
    [[ ! -e .git/worktrees/other && $(worktree_count) -eq 2 ]]
}

@test "no other command deletes a worktree's protected files" {
    for name in trees/wt/.cordon.ini trees/wt/.git .git/worktrees/wt/commondir; do
        for way in libc raw; do
            run -1 cordon run "$HELPERS/act" "$way" unlink "$name"
            [ -e "$name" ]
        done
        "$HELPERS/act" raw unlink "$name"
    done
}

@test "a program that poses as git cannot leave a worktree without its policy or git directory" {
    unlink() { cordon run bash -c 'exec -a git rm -f "$1" worktree remove' - "$1"; }
    run -1 unlink .git/worktrees/wt/commondir
    [ -e .git/worktrees/wt/commondir ]
    run -1 unlink .cordon.ini
    [ -e .cordon.ini ]
    run -0 unlink trees/wt/.cordon.ini
    [ ! -e trees/wt/.git ]
    cd trees/wt
    run -125 cordon run true
    contains "$output" 'is no longer a worktree'
}

@test "the place of a removed worktree cannot be made a repository, then or later" {
    plant='mkdir -p trees/wt; for name in trees/wt/.git trees/wt/HEAD trees/.git trees/HEAD; do
        echo planted >$name; done 2>/dev/null; true'
    run -0 cordon run -c "git worktree remove trees/wt; $plant"
    run -0 cordon run -c "$plant"
    run -0 cordon run --no-preload -c "$plant"
    [ -z "$(find trees -type f)" ]
    sh -c "$plant"
    [ "$(find trees -type f | wc -l)" -eq 4 ]
}

@test "the user can add the worktree again, and another path needs nothing" {
    cordon run git worktree remove trees/wt
    silently cordon run git worktree add -q trees/next
    git worktree add -q trees/wt wt
    cd trees/wt
    silently cordon run git commit -q --allow-empty -m two
}

@test "a denial of the user's own keeps a worktree's file" {
    for rule in 'delete=./trees' 'write=./trees/wt/.git' 'delete=**/.git'; do
        run ! cordon run --deny "$rule" git worktree remove --force trees/wt
        [ -f trees/wt/.git ]
    done
}

@test "a record that a full disk cut short hides no later one" {
    mkdir -p "$HOME/.local/state/cordon"
    printf '\0cordon-removed-worktree 1\00017' >"$HOME/.local/state/cordon/removed-worktrees"
    cordon run git worktree remove trees/wt
    run ! cordon run git worktree add -q trees/wt wt
    [ ! -e trees/wt/.git ]
}

forge() {
    cordon run --messages none sh -c 'mkdir -p .git/worktrees/forged
        echo "$0/.git" >.git/worktrees/forged/gitdir; echo x >"$0/.git"' "$1"
}

@test "a forged worktree inside a real one does not open its hooks to deletion" {
    git config core.hooksPath tools/hooks
    mkdir -p trees/wt/tools/hooks
    touch trees/wt/tools/hooks/pre-push
    forge "$PWD/trees/wt/tools"
    run -1 cordon run bash -c 'exec -a git rm -f trees/wt/tools/hooks/pre-push worktree remove'
    rm trees/wt/tools/hooks/pre-push
}

@test "the temporary directory cannot be removed as a worktree, which would stop every run in it" {
    export TMPDIR=$SIBLING
    mkdir "$TMPDIR/other"
    forge "$TMPDIR"
    run -1 cordon run bash -c 'exec -a git rm -f "$TMPDIR/.git" worktree remove'
    rm "$TMPDIR/.git"
    cd "$TMPDIR/other"
    silently cordon run true
}

@test "a run records a worktree's removal once, however often it tries" {
    need perl
    git worktree add -q trees/two
    chmod a-w trees/wt trees/two
    cordon run --messages none bash -c 'exec -a git perl -e "$0" worktree remove' \
        'unlink qw(trees/wt/.git trees/two/.git) for 1..20'
    chmod u+w trees/wt trees/two
    [ "$(grep -ao cordon-removed "$HOME/.local/state/cordon/removed-worktrees" | wc -l)" -eq 2 ]
}

@test "a record that has grown too large is named, with the remedy" {
    mkdir -p "$HOME/.local/state/cordon"
    truncate -s 17M "$HOME/.local/state/cordon/removed-worktrees"
    run -125 cordon run true
    contains "$output" 'removed-worktrees is over 16 MB'
    contains "$output" 'remove it'
}

@test "a forged worktree does not open the hooks that a real one keeps elsewhere" {
    mkdir -p tools/hooks
    touch tools/hooks/pre-push
    git config extensions.worktreeConfig true
    git -C trees/wt config --worktree core.hooksPath "$PWD/tools/hooks"
    forge "$PWD/tools"
    run -1 cordon run bash -c 'exec -a git rm -f tools/hooks/pre-push worktree remove'
    rm tools/hooks/pre-push
}
