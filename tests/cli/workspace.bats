#!/usr/bin/env bats
# Which directory is the workspace, and which layers of policy apply in it.
# shellcheck disable=SC2016,SC2154 # scripts expand in the sandbox; bats sets $stderr

load scratch

workspace_is() {
    local expected=$1
    shift
    run -0 --separate-stderr cordon check "$@"
    [ "${lines[0]}" = "workspace  $expected" ]
}

rule() {
    mkdir -p "$(dirname "$1")"
    printf '[%s]\n%s\n' "$2" "$3" >>"$1"
}

allowed() { run -0 cordon why "$@"; }
denied() { run -1 cordon why "$@"; }

# Runs a command with $SCRATCH/etc in the place of /etc, in a mount namespace of its own.
with_scratch_etc() {
    unshare --map-root-user --mount sh -c 'mount --bind "$0" /etc && exec "$@"' "$SCRATCH/etc" "$@"
}

@test "the workspace is the option, else the work tree, else the policy's directory, else here" {
    mkdir -p a/b
    cd a/b
    workspace_is "$WORKSPACE/a/b"
    touch ../.cordon.ini
    workspace_is "$WORKSPACE/a"
    git init -q "$WORKSPACE"
    workspace_is "$WORKSPACE"
    ln -s "$SIBLING" link
    workspace_is "$SIBLING" --workspace link
}

@test "the home directory is writable only when it is named" {
    git init -q "$HOME"
    workspace_is "$WORKSPACE"
    cd "$HOME"
    denied write new
    denied write .git/objects/x
    allowed write /tmp/new
    allowed --workspace . write new
    denied --workspace . write .bashrc
    cd "$SCRATCH"
    denied write new
    cd "$WORKSPACE"
    TMPDIR=$HOME denied write "$HOME/new"
}

@test "a missing or odd HOME works" {
    export XDG_STATE_HOME=$SCRATCH/state XDG_CONFIG_HOME=$SCRATCH/config
    for home in / "$SCRATCH/missing" /dev/null "$SCRATCH/a [b]*;c"; do
        silently env HOME="$home" cordon run touch file
    done
    ln -s home "$SCRATCH/link"
    HOME=$SCRATCH/link/ denied read "$SCRATCH/home/.ssh/id_ed25519"

    # As a user with no account, so that no real home is found instead.
    unshare --map-user=54321 true 2>/dev/null || skip "no user namespace can be made here"
    for home in -uHOME HOME= HOME=relative; do
        silently unshare --map-user=54321 env "$home" cordon run touch file
    done
}

@test "later layers win, and XDG_CONFIG_HOME is honoured" {
    denied write "$SIBLING"
    rule "$HOME/.config/cordon/policy.ini" write 'allow = ~/sibling'
    allowed write "$SIBLING"
    XDG_CONFIG_HOME=$SCRATCH/elsewhere denied write "$SIBLING"
    XDG_CONFIG_HOME=relative allowed write "$SIBLING"
    rule .cordon.ini write 'deny = ~/sibling'
    cordon trust
    denied write "$SIBLING"
    cordon allow --user write=~/sibling
    allowed write "$SIBLING"
    denied --deny write=~/sibling write "$SIBLING"
}

@test "--policy stands in for the project's file, is trusted, and may be a pipe" {
    rule .cordon.ini write 'deny = ./a'
    allowed --policy /dev/null write a
    silently cordon run --policy <(printf '[write]\nallow = ~/sibling\n') touch "$SIBLING/new"
    run -125 cordon run --policy /dev/zero true
    contains "$output" limit
}

@test "the administrator's denials yield to nothing" {
    rule "$SCRATCH/etc/cordon/policy.ini" write "deny = $WORKSPACE/locked"
    with_scratch_etc true 2>/dev/null || skip "no mount namespace can be made here"
    mkdir locked
    for words in run 'run --allow write=./locked/new' 'run --best-effort' audit; do
        # shellcheck disable=SC2086
        run -1 with_scratch_etc cordon $words touch locked/new
        contains "$output" /etc/cordon/policy.ini
        lacks "$output" 'allow: --allow'
        [ ! -e locked/new ]
    done
    silently cordon run touch locked/new
}

@test "a policy above the workspace denies from its own directory, and never allows" {
    rule ../.cordon.ini write 'deny = ./project/kept'
    rule ../.cordon.ini write 'allow = ./sibling'
    denied write kept
    denied write "$SIBLING/file"
    silently cordon run touch other
}

@test "a planted .git does not shed the denials of the project or the user" {
    rule .cordon.ini read 'deny = **/secret'
    rule "$HOME/.config/cordon/workspaces$WORKSPACE/local.ini" write 'deny = ./sub/kept'
    mkdir -p sub/.git
    cd sub
    workspace_is "$WORKSPACE/sub"
    denied read secret
    denied read ../secret
    denied write kept
}

@test "a planted policy that is a FIFO, a directory or a link to a secret stops the run" {
    for plant in mkfifo mkdir "ln -s $HOME/.ssh/id_ed25519" 'ln -s /dev/zero' 'ln -s missing'; do
        $plant .cordon.ini
        run -125 cordon run touch ran
        contains "$output" .cordon.ini
        lacks "$output" dummy-secret
        rm -r .cordon.ini
    done
    [ ! -e ran ]
}

@test "a TMPDIR that was swapped for a symlink is not followed" {
    mkdir "$SCRATCH/tmp"
    TMPDIR=$SCRATCH/tmp/ allowed write "$SCRATCH/tmp/x"
    ln -s "$SCRATCH" link
    ln -s "$SIBLING" "$SCRATCH/swapped"
    TMPDIR=$WORKSPACE/link/tmp denied write "$SCRATCH/tmp/x"
    TMPDIR=$SCRATCH/swapped/ denied write "$SIBLING/file"
}

# Some machines let only root use /dev/fuse.
# bats test_tags=root
@test "denials match in any case where the file system does" {
    need fusefat mkfs.vfat
    [ -w /dev/fuse ] || skip "this user cannot mount with FUSE"
    mkdir folded
    mkfs.vfat -C image 1024
    on_fat() {
        unshare --map-root-user --mount sh -c 'fusefat -o rw+ image folded || exit 99
            (cd folded && touch file && "$@"); result=$?; umount folded; exit $result' - "$@" 3>&-
    }
    on_fat true || skip "no FAT image can be mounted here"
    run -1 on_fat cordon why write .VSCode/tasks.json
    run -0 on_fat cordon why write other
    allowed write .VSCode/tasks.json
}
