#!/usr/bin/env bats
# Git works in a sandbox, and nothing that it would run code from later can be changed there.
# shellcheck disable=SC2016,SC2088,SC2154 # scripts expand in the sandbox; bats sets $stderr

load scratch

setup() {
    scratch_setup
    git config --global protocol.file.allow always
    git config --global gc.autoDetach false
    new_repository .
}

new_repository() {
    git init -q "$1"
    echo one >"$1/file"
    git -C "$1" add file
    git -C "$1" commit -qm one
}

# Each file cannot be written in any mode, by libc or directly, though it can be outside.
protected() {
    local mode file before
    before=$(cksum "$@" 2>/dev/null || true)
    for mode in "${MODES[@]}"; do
        run cordon run "$mode" sh -c 'for f; do
            mkdir -p "$(dirname "$f")"; echo planted >>"$f"; echo planted | busybox tee -a "$f"
            echo planted >new && mv -f new "$f"; rm -f "$f"; done' - "$@"
        contains "$output" "cordon: denied"
        [ "$(cksum "$@" 2>/dev/null)" = "$before" ]
    done
    for file; do
        run -1 cordon why write "$file"
        [ ! -e "$file" ] || [ -w "$file" ]
    done
}

@test "everyday git is silent" {
    for mode in "${MODES[@]}"; do
        silently cordon run "$mode" sh -ec '
            git checkout -qb "topic$0"; echo "$0" >"a$0"; git add .; git commit -qm a
            echo two >>file; git stash -q; git stash pop -q; git commit -qam two
            git checkout -q main; echo b >"b$0"; git add .; git commit -qm b
            git rebase -q main "topic$0"; git checkout -q main; git merge -q --no-ff -m m "topic$0"
            git revert --no-edit HEAD^2; git cherry-pick HEAD^^2; git tag "v$0"
            git reset -q --hard; git fetch -q . main; git gc -q; git status -s' "$mode"
    done
    git fsck --no-dangling
}

@test "init, clone and worktree add work" {
    for mode in "${MODES[@]}"; do
        mkdir "../fresh$mode"
        cd "../fresh$mode"
        silently cordon run "$mode" -c 'git init -q && git commit -q --allow-empty -m one'
        run -0 cordon run "$mode" sh -ec 'git clone -q "$0" clone; git worktree add -q linked
            git -C linked commit -q --allow-empty -m two' "$WORKSPACE"
        lacks "$output" denied
        [ -f clone/file ]
    done
}

@test "hooks, configuration and what redirects them are protected" {
    protected .git/hooks/pre-commit .git/config .git/config.worktree .git/commondir HEAD
    run -1 cordon run mv .git moved
    [ ! -e moved ]
}

@test "a linked worktree can commit, and its repository stays protected" {
    git worktree add -q ../linked
    cd ../linked
    for mode in "${MODES[@]}"; do
        silently cordon run "$mode" -c 'echo more >>file && git commit -qam more'
    done
    protected .git "$WORKSPACE"/{file,.git/{config,hooks/pre-commit}} \
        "$WORKSPACE"/.git/worktrees/linked/{commondir,gitdir,config.worktree}
}

@test "denying ./.git in a linked worktree denies its history too" {
    git worktree add -q ../linked
    cd ../linked
    run -128 cordon run --deny write=./.git git commit -q --allow-empty -m more
    contains "$output" "cordon: denied write"
    silently cordon run git commit -q --allow-empty -m more
}

@test "a submodule belongs to its parent, can commit, and is protected" {
    new_repository ../library
    git submodule -q add ../library libs/one
    cd libs/one
    for mode in "${MODES[@]}"; do
        silently cordon run "$mode" -c 'echo more >>file && git commit -qam more &&
            git -C ../.. commit -qam more && git -C ../.. submodule status'
    done
    cd "$WORKSPACE"
    # Git rewrites a submodule's configuration on every update.
    for mode in "${MODES[@]}"; do
        silently cordon run "$mode" -c 'git submodule -q update && git branch gone && git branch -qD gone'
        run -4 cordon run "$mode" git -C libs/one config core.pager planted
        contains "$output" 'it would set core.pager'
    done
    run -1 git -C libs/one config core.pager
    rm .git/modules/libs/one/HEAD
    protected libs/one/.git .git/modules/libs/one/{config,hooks/post-checkout,../config}
}

@test "the targets of hooksPath, include.path and linked hooks are protected" {
    git config core.hooksPath .husky/_
    git config include.path ../shared.config
    git config --global 'includeIf.onbranch:a]b.path' '~/project/user.config'
    printf '[Core] HooksPath = "my hooks"\\\n/here ; remark\n' >shared.config
    touch check.sh
    ln -s ../../check.sh .git/hooks/pre-push
    protected .husky/{_/h,pre-commit} shared.config user.config 'my hooks/here/pre-commit' check.sh
}

@test "hooksPath = /dev/null takes nothing away" {
    git config core.hooksPath /dev/null
    silently cordon run -c 'echo >/dev/null'
}

@test "a forged .git opens no other repository" {
    git worktree add -q ../linked
    mkdir -p ../planted/own
    cd ../planted
    echo "$WORKSPACE/.git" >own/commondir
    echo "$PWD/.git" >own/gitdir
    for claim in own "$WORKSPACE/.git" "$WORKSPACE/.git/worktrees/linked"; do
        echo "gitdir: $claim" >.git
        run -1 cordon why write "$WORKSPACE/.git/refs/heads/main"
    done
    ln -sf "$WORKSPACE/.git" .git
    run -1 cordon why write "$WORKSPACE/.git/refs/heads/main"
}

@test "symlinks planted in .git open nothing" {
    mkdir .git/modules
    touch "$SIBLING/config"
    for name in rr-cache lfs worktrees modules/planted; do
        ln -s "$SIBLING" ".git/$name"
    done
    run -1 cordon why write "$SIBLING/file"
    run -1 cordon why write "$SIBLING/objects/file"
}

@test "FIFOs and include loops do not hang a run" {
    mkdir -p sub .git/worktrees/planted
    mkfifo sub/.git .git/worktrees/planted/{gitdir,config} included
    printf '[include]\npath = ../included\npath = config\n' >>.git/config
    silently cordon run true
    cd sub
    silently cordon run true
}

@test "a checkout of a protected file names the rule and how to lift it" {
    git checkout -qb editor
    mkdir .vscode
    echo '{}' >.vscode/tasks.json
    git add .
    git commit -qm editor
    git checkout -q main
    for mode in "${MODES[@]}"; do
        run cordon run "$mode" git checkout -q editor -- .vscode
        contains "$output" built-in
        contains "$output" '--allow write=./.vscode'
        [ ! -e .vscode/tasks.json ]
    done
}
