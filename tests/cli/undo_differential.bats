#!/usr/bin/env bats
# Seeded random file calls, undone and redone. `make test-differential` tries many more.
# shellcheck disable=SC2016 # the inner shells expand their commands

load scratch

setup() {
    scratch_setup
    need python3
    TRY=(python3 "$SOURCE/tests/differential/undo.py" "$BUILD")
    SEEDS=("${FIRST_SEED:-1}" "${SEED_COUNT:-4}")
}

# Usage: with_small_state KIND
with_small_state() {
    unshare --map-root-user --mount true || skip "there are no user namespaces"
    UNDO_STATE=$SIBLING unshare --map-root-user --mount sh -ec \
        'mount -t tmpfs -o size=16M none "$UNDO_STATE"; exec unshare --map-user=1000 --map-group=1000 "$@"' \
        - "${TRY[@]}" "$1" "${SEEDS[@]}"
}

@test "each undo gives the earlier tree and each redo the later: hooked, static and forging" {
    "${TRY[@]}" exact "${SEEDS[@]}"
}

@test "that holds for a deleted file that is touched, and a directory moved out of a new tree" {
    "${TRY[@]}" exact 111 1
    "${TRY[@]}" exact 1038 1
}

@test "that holds when the supervisor, the undo and the redo are killed at random points" {
    "${TRY[@]}" killed "${SEEDS[@]}"
}

@test "that holds with the state on another file system" {
    with_small_state exact
}

@test "on a full disk, a run either says so or is undone exactly" {
    with_small_state full
}

# bats test_tags=root
@test "that holds on xfs, where saved files are reflinks" {
    need_root
    need mkfs.xfs
    truncate -s 320M "$SCRATCH/image"
    mkfs.xfs -q -m reflink=1 "$SCRATCH/image"
    unshare --mount mount -o loop "$SCRATCH/image" "$SIBLING" || skip "xfs cannot be mounted here"
    chmod 755 "$SCRATCH"
    # The disk has no room for a second copy of the large file.
    UNDO_WORK=$SIBLING unshare --mount sh -ec '
        mount -o loop "$0" "$UNDO_WORK"
        chmod 777 "$UNDO_WORK"
        cd "$UNDO_WORK"
        exec setpriv --reuid=65534 --regid=65534 --clear-groups env HOME="$PWD" sh -ec "$@"' \
        "$SCRATCH/image" '
        "$@"
        mkdir project
        cd project
        yes | head -c 150M >large
        cordon run -c "echo more >>large"
        cordon undo
        yes | head -c 150M | cmp - large' - "${TRY[@]}" exact "${SEEDS[@]}"
}
