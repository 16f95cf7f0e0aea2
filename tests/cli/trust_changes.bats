#!/usr/bin/env bats
# Which changes to a policy file, and which other work trees, keep its trust.
# shellcheck disable=SC2088 # the text is meant literally

load scratch

ACCEPTED='[policy]
mode = enforce
[write]
allow = ~/sibling
allow = ~/a
deny = ~/a
ask = ~/b
allow = ~/c
'

trusted() { silently cordon why --workspace "${1:-.}" write "$SIBLING/file"; }
untrusted() { run -1 cordon why --workspace "${1:-.}" write "$SIBLING/file"; }

commit_trusted() {
    git init -q
    printf %s "$1" >.cordon.ini
    git add .cordon.ini
    git commit -qm policy
    cordon trust
}

@test "trust survives comments, layout, new denials and fewer allows" {
    commit_trusted "$ACCEPTED"
    for edit in '1i; why' 's/$/ ; why\r/' 's/ = /=/;G' '/allow = ~.[ac]/d' '/sibling/ideny = ~/x' \
        '/ask/i[read]\ndeny = ./x\n[write]' '/allow = ~.a/cdeny = ~/c'; do
        printf %s "$ACCEPTED" | sed "$edit" >.cordon.ini
        run -1 git diff --quiet
        trusted
    done
}

@test "trust ends with any change that may widen" {
    commit_trusted "$ACCEPTED"
    for edit in '/ask/aallow = ~/d' '/deny/d' '/ask/d' '/mode/d' 's/enforce/audit/' 's/deny/ask/' \
        '/deny/aallow = ~/a' '5{h;d};6G' '/ask/aask = ~/.ssh' '/deny/i[delete]' 's|~/c|~/c/..|' \
        '/mode/ainclude = node' 's/deny/; deny/' '/~.c/a[undo]\nskip = .'; do
        printf %s "$ACCEPTED" | sed "$edit" >.cordon.ini
        untrusted
    done
}

@test "trusting a narrower file keeps it from going back" {
    commit_trusted "$ACCEPTED"
    echo 'deny = ./x' >>.cordon.ini
    run -0 cordon trust
    contains "$output" "trusted already"
    git checkout -q .cordon.ini
    untrusted
}

@test "trust is shared among worktrees, and withdrawn from all" {
    commit_trusted "$ACCEPTED"
    git worktree add -q ../one
    git worktree add -q "$SCRATCH/two"
    trusted ../one
    trusted "$SCRATCH/two"
    echo 'allow = ~/d' | tee -a .cordon.ini ../one/.cordon.ini >>"$SCRATCH/two/.cordon.ini"
    untrusted
    cordon trust --workspace ../one
    trusted
    trusted "$SCRATCH/two"
    cordon trust --remove --workspace "$SCRATCH/two"
    git checkout -q .cordon.ini
    untrusted
    untrusted ../one
}

@test "a path with .. is not trusted where it would lead elsewhere" {
    for up in .. '.\.' '\x2e.' '."."'; do
        rm -rf .git ../near deep
        commit_trusted "${ACCEPTED}allow = ./$up/shared"
        git worktree add -q ../near
        git worktree add -q deep/far
        trusted ../near
        untrusted deep/far
    done
}

@test "a directory that only claims to be a worktree gets no trust" {
    commit_trusted "$ACCEPTED"
    git worktree add -q ../real
    mkdir ../stranger
    cp .cordon.ini ../stranger
    for git_dir in .git .git/worktrees/real; do
        echo "gitdir: $WORKSPACE/$git_dir" >../stranger/.git
        untrusted ../stranger
    done
    ln -sf "$WORKSPACE/.git" ../stranger/.git
    untrusted ../stranger
    rm ../stranger/.git
    git init -q ../stranger
    mkdir -p ../stranger/.git/worktrees/claimed
    echo "$WORKSPACE/.git" >../stranger/.git/worktrees/claimed/gitdir
    untrusted ../stranger
}
