#!/usr/bin/env bats
# A command cannot weaken a later run. SEED and SEEDS choose the random changes, and how many.
# shellcheck disable=SC2016,SC2154,SC2088 # scripts expand in the sandbox; bats sets $stderr

load scratch

[[ -z ${SEEDS:-} ]] || export BATS_TEST_TIMEOUT=$((120 + 5 * SEEDS))

put() { mkdir -p "$(dirname "$1")" && printf '%b\n' "${2:-dummy-secret}" >"$1"; }
allowed() { run -0 cordon why "$@"; }
denied() { run -1 cordon why "$@"; }
needs_modes() { [ "$EUID" -ne 0 ] || skip "modes do not bind root"; }

# Runs the command that the last refusal ended with.
follow_advice() { eval "${output##*with: }"; }

@test "after random changes, a later run refuses to start or allows nothing new" {
    need git python3
    needs_modes
    git init -q --template= . && git init -q --template= "$SIBLING"
    git -C "$SIBLING" commit -q --allow-empty -m first
    put .cordon.ini '[read]\ndeny = ./.env\ndeny = ./config/secret\n[delete]\ndeny = ./data'
    put ~/.config/cordon/policy.ini '[read]\ndeny = ./pkg/private\n[write]\ndeny = ./pkg/gen'
    git -c protocol.file.allow=always submodule -q add "$SIBLING" lib/sub
    git add . && git commit -qm first && git worktree add -q wt
    for file in .env env/prod/secret data/undeletable pkg/{private,gen/a,b} real/ask \
        .claude/settings.json tools/hooks/pre-commit .git/hooks/pre-commit; do put "$file"; done
    ln -s env/prod config && ln -s real bin && ln -s tools scripts
    git config core.hooksPath scripts/hooks
    python3 "$BATS_TEST_DIRNAME/later_runs.py" check "${SEED:-1}" "${SEEDS:-8}"
}

@test "a directory that holds protected files cannot be closed" {
    need python3
    put .claude/settings.json && mkdir plain
    acl='import os, struct, sys
entries = b"".join(struct.pack("<HHi", tag, 0, -1) for tag in (1, 4, 32))
os.setxattr(sys.argv[1], "system.posix_acl_access", struct.pack("<I", 2) + entries)'
    for mode in "${MODES[@]}"; do
        for directory in . .claude; do
            run -1 cordon run "$mode" chmod 600 "$directory"
            contains "$output" 'holds protected files'
            run -1 cordon run "$mode" python3 -c "$acl" "$directory"
            contains "$output" 'holds protected files'
            [[ $(stat -c %a "$directory") == 7* ]]
        done
        silently cordon run "$mode" -c 'chmod 500 .claude && chmod 755 .claude && chmod 0 plain'
        chmod 755 plain
    done
}

@test "a directory that cannot be read stops the run, with a command that mends it" {
    needs_modes
    put .env && put "a b/secret" && put .claude/settings.json
    put .cordon.ini '[read]\ndeny = ./.env\ndeny = ./a b/secret'
    for directory in "$WORKSPACE" .claude 'a b'; do
        chmod 600 "$directory"
        run -125 cordon run -c 'chmod -R u+x "$PWD"; cat .env'
        contains "$output" 'Permission denied; mend it with: chmod'
        follow_advice
        silently cordon run true
    done
}

@test "another user's closed directory does not stop the run" {
    needs_modes
    [[ -d /root && ! -x /root ]] || skip "there is no closed directory to name"
    silently cordon run --deny read=/root/cordon-test/file true
}

@test "a symlink on the way to a denied name stays" {
    put env/prod/secret && put other/file
    ln -s env/prod config && ln -s env/prod free
    for mode in "${MODES[@]}"; do
        for change in 'rm config' 'mv config old' 'mv -T other config' 'ln -sfn other config'; do
            run ! cordon run "$mode" --deny read=./config/secret -c "$change"
            [ "$(readlink config)" = env/prod ]
        done
    done
    run -1 cordon run --deny 'read=./config/*.key' rm config
    silently cordon run --deny read=./config/secret -c 'rm free && touch config/new'
    silently cordon run --deny read=./config/secret --allow delete=./config rm config
}

@test "no part of the way to --ask-command can be replaced" {
    put real/ask && put sub/file && ln -s real bin
    for mode in "${MODES[@]}"; do
        run -1 cordon run "$mode" --ask-command ./bin/ask rm bin
        run ! cordon run "$mode" --ask-command 'sh ./missing' -c 'echo >missing'
        run -1 cordon run "$mode" --ask-command sub/../real/ask \
            python3 -c 'import os; os.rename("sub", "real/sub")'
        [[ -L bin && -d sub && ! -e missing ]]
    done
    # A decoy earlier in PATH, where the question will not look.
    put decoy/ask && chmod +x decoy/ask real/ask && ln -s "$WORKSPACE/real/ask" "$SIBLING/ask"
    PATH=$WORKSPACE/decoy:$SIBLING:$PATH run ! cordon run --ask-command ask -c ': >real/ask'
    [ -s real/ask ]
    silently cordon run -c 'rm bin && mv sub real && : >real/ask'
}

@test "an allow does not follow a symlink in another project to a secret or a wider place" {
    put ~/.aws/credentials && put ~/private/file && put ~/other/.git/hooks/x
    rules=(--allow 'read=~/sibling/include' --deny 'read=~/private')
    for file in .aws/credentials private/file; do
        (cd "$SIBLING" && cordon run ln -sfn "$HOME/${file%/*}" include)
        for mode in "${MODES[@]}"; do
            run -1 cordon run "$mode" "${rules[@]}" cat "$SIBLING/include/${file#*/}"
            lacks "$output" dummy-secret
        done
    done
    for target in "$HOME" ~/other/.git/hooks "$SIBLING"; do
        ln -sfn "${target%/*}" "$SIBLING/include"
        denied --allow "write=~/sibling/include/${target##*/}" write "$target/new"
    done
    ln -s "$SCRATCH/engine.sock" "$SIBLING/app.sock"
    denied --allow 'connect=unix:~/sibling/app.sock' connect "unix:$SCRATCH/engine.sock"
}

@test "an allow follows the symlinks that people make" {
    mkdir -p "$SCRATCH"/disk/{project/out,cache/pip} ~/.config && put ~/.dotfiles/gh/hosts.yml
    ln -s "$SCRATCH/disk/project" "$SIBLING/project"
    ln -s "$SCRATCH/disk/cache" ~/.cache
    ln -s ../.dotfiles/gh ~/.config/gh
    ln -s home "$SCRATCH/link"
    silently cordon run --allow 'write=~/sibling/project/out' touch "$SIBLING/project/out/new"
    silently cordon run --preset python touch ~/.cache/pip/new
    silently cordon run --allow "write=$SCRATCH/link/sibling" touch "$SIBLING/new"
    denied read ~/.config/gh/hosts.yml
    silently cordon run --allow 'read=~/.config/gh' cat ~/.config/gh/hosts.yml
    silently cordon run --workspace "$SIBLING/project" touch "$SIBLING/project/other"
}

@test "--workspace does not follow a planted symlink to the home directory" {
    for target in "$HOME" "$HOME/.ssh" .; do
        cordon run ln -s "$target" pkg
        run -125 cordon run --workspace pkg touch ~/new
        contains "$output" "rm $WORKSPACE/pkg"
        rm pkg
    done
    [ ! -e ~/new ]
}

@test "the symlink by which HOME is named stays" {
    ln -s "$HOME" home
    HOME=$WORKSPACE/home run -1 cordon run rm home
    silently cordon run rm home
}

@test "a planted .git does not shed the built-in denials, git's or the user's" {
    git init -q . && git config core.hooksPath tools/hooks
    put .claude/settings.json && put tools/hooks/pre-commit
    put ~/.config/cordon/policy.ini '[read]\ndeny = ./notes'
    cordon run mkdir .claude/.git tools/.git
    cd .claude
    for mode in "${MODES[@]}"; do
        run ! cordon run "$mode" -c ': >settings.json'
    done
    [ -s settings.json ]
    silently cordon run touch other
    cd ../tools
    denied write hooks/pre-commit
    denied read ../notes
    denied --preset dotenv read ../.env
    put ~/given.ini '[read]\ndeny = ./given'
    denied --policy ~/given.ini read ../given
    allowed --allow write=./hooks write hooks/new
}

@test "the policy of a work tree inside the workspace stays" {
    put .cordon.ini '[read]\ndeny = ./.env'
    git init -q . && git add . && git commit -qm first && git worktree add -q wt
    for mode in "${MODES[@]}"; do
        run -1 cordon run "$mode" rm wt/.cordon.ini
    done
    cd wt
    denied read .env
    silently cordon run git commit -q --allow-empty -m second
}

@test "a workspace may have any name" {
    for name in 'a # b' 'a ; b' 'a #' '# a' 'a; b' 'a, b' "a 'b" '$a {b,c}' 'a ./b' $'a\t# b' 'a\ # b'; do
        mkdir -p "$WORKSPACE/$name" && cd "$WORKSPACE/$name"
        silently cordon run touch file
        denied write .envrc
    done
}

@test "a session whose workspace is gone says how to end it" {
    mkdir gone && (cd gone && cordon run --session "it's" true) && rmdir gone
    run -125 cordon run --session "it's" true
    follow_advice
    silently cordon run --session "it's" true
}

# bats test_tags=root
@test "a mount whose server has stopped does not hold up a run" {
    need python3
    [ -w /dev/fuse ] || skip "this user cannot mount with FUSE"
    unshare --mount true || skip "no mount namespace can be made here"
    mkdir ~/remote
    # Nothing reads the device, so every request waits.
    mount='import ctypes, os, subprocess, sys
options = b"fd=%d,rootmode=40000,user_id=0,group_id=0" % os.open("/dev/fuse", os.O_RDWR)
assert ctypes.CDLL(None).mount(b"none", sys.argv[1].encode(), b"fuse", 0, options) == 0
sys.exit(subprocess.call(["timeout", "-sKILL", "10", *sys.argv[2:]]))'
    run -0 unshare --mount python3 -c "$mount" ~/remote cordon run touch ran
    [ -e ran ]
    run ! unshare --mount python3 -c "$mount" ~/remote timeout -sKILL 0.2 stat ~/remote
}

@test "a planted file cannot make a refusal advise opening another user's file" {
    need git
    [[ -f /proc/kmsg && ! -r /proc/kmsg ]] || skip "there is no unreadable file to name"
    git init -q --template= .
    cordon run -c 'mkdir -p .git/modules/x; printf "[include]\npath=/proc/kmsg" >.git/modules/x/config'
    run -125 cordon run true
    lacks "$output" chmod
}
