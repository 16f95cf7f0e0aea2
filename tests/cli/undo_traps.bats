#!/usr/bin/env bats
# Commands that have defeated other tools' undo.
# shellcheck disable=SC2016 # the sandbox expands the commands

load undo

# Runs a command, which must change something; then undo, redo and undo must each be exact.
round_trip() {
    local before after
    before=$(snapshot)
    cordon run -c "$1"
    after=$(snapshot)
    [ "$before" != "$after" ]
    cordon undo
    is_as "$before"
    cordon redo
    is_as "$after"
    cordon undo
    is_as "$before"
}

@test "a tree is deleted by way of /tmp, a new directory or a skipped one" {
    make_project
    mkdir node_modules
    round_trip 't=$(mktemp -d) && mv src "$t" && rm -rf "$t"'
    round_trip 'mkdir new && mv src new && echo changed >new/src/1.c && rm -r new/src/deep'
    round_trip 'mv src node_modules && rm -rf node_modules/src'
    round_trip 'mkdir new && ln src/1.c new/link && echo changed >>new/link'
}

@test "git mv into a new directory, reset --hard and clean -fdx" {
    make_project
    echo unsaved >>src/1.c
    touch untracked
    round_trip 'mkdir pkg && git mv src pkg'
    round_trip 'git reset -q --hard && git clean -qfdx'
}

@test "a deleted file is changed through another name or an open descriptor" {
    echo old | tee linked opened
    ln linked other
    round_trip 'rm linked; echo new >>other; exec 7>>opened; rm opened; echo new >&7'
}

@test "a restored file shares nothing with the store" {
    echo old >file
    cordon run rm file
    run_id=$(last_run)
    cordon undo
    [ "$(stat -c %h file)" = 1 ]
    echo mine >>file
    run -0 cordon diff "$run_id"
    lacks "$output" mine
}

@test "failed calls, changes of type, and changes in a renamed directory" {
    mkdir -p dir/sub full
    echo old | tee file dir/sub/a full/b
    ln -s file link
    round_trip 'rmdir full; mkdir file; mv dir full/b; rm file link; mkdir file; echo x >file/in
        echo x >link; mv dir renamed; echo new >renamed/sub/a; chmod 700 renamed/sub; mkdir dir'
}

@test "undo follows no link that was put in a directory's place" {
    mkdir dir
    echo old >dir/file
    cordon run -c 'echo new >dir/file'
    rm -r dir
    ln -s "$SIBLING" dir
    run -1 cordon undo
    run cordon undo --force
    [ "$(cat "$SIBLING/file")" = precious ]
}

@test "git's objects stay, for a later commit may need them" {
    make_project
    cordon run -c 'echo new >src/1.c && git add src/1.c'
    blob=$(git rev-parse :src/1.c)
    cordon undo
    [ "$(cat src/1.c)" = "source 1" ]
    [ "$(git cat-file -p "$blob")" = new ]
}

@test "a run that only made git objects does not block the runs before it" {
    make_project
    cordon run touch file
    cordon run -c 'echo text | git hash-object -w --stdin'
    cordon undo
    cordon undo
    [ ! -e file ]
}

@test "changed content comes back with the present time, and a deleted file with its own" {
    echo old | tee changed deleted
    touch -d 2001-01-01 changed deleted
    cordon run -c 'echo new >changed; rm deleted'
    cordon undo
    [ "$(date -r deleted +%Y)" = 2001 ]
    [ "$(date -r changed +%Y)" != 2001 ]
}

@test "the changes of a run that was killed are undone" {
    echo old >file
    cordon run -c 'echo new >file; touch ready; exec sleep 60' 3>&- &
    eventually test -e ready
    kill -KILL $!
    wait $! || true
    eventually cordon undo
    [ "$(cat ./*)" = old ]
}

@test "with the state on another file system, files are copied" {
    unshare --map-root-user --mount true || skip "there are no user namespaces"
    mkdir "$SCRATCH/state"
    echo old >file
    XDG_STATE_HOME=$SCRATCH/state unshare --map-root-user --mount sh -ec '
        mount -t tmpfs none "$XDG_STATE_HOME"; cordon run rm file; test ! -e file; cordon undo'
    [ "$(cat file)" = old ]
}

@test "an undo or a redo that is killed completes when run again" {
    need strace
    killed() { strace -o /dev/null -e inject=pwrite64:signal=KILL:when=12 cordon "$1"; }
    make_project
    before=$(snapshot)
    cordon run -c 'mv src/deep moved; rm src/1*.c; echo new | tee src/2*.c'
    after=$(snapshot)
    run -137 killed undo
    run ! is_as "$before"
    run ! is_as "$after"
    contains "$(cordon log)" "partly undone"
    silently cordon undo
    is_as "$before"
    run -137 killed redo
    run ! is_as "$after"
    silently cordon redo
    is_as "$after"
    silently cordon undo
    is_as "$before"
}

@test "two runs at once each undo their own changes" {
    cordon run -c 'touch a; until [ -e b ]; do sleep 0.05; done; touch a2' 3>&- &
    eventually test -e a
    cordon run touch b
    second=$(last_run)
    wait $!
    silently cordon undo
    [ "$(ls)" = b ]
    silently cordon undo "$second"
    [ -z "$(ls)" ]
}

@test "on a full disk the run goes on and says so, and a dry run refuses" {
    unshare --map-root-user --mount true || skip "there are no user namespaces"
    mkdir "$SCRATCH/state"
    head -c 2000000 /dev/urandom >large
    XDG_STATE_HOME=$SCRATCH/state run -0 unshare --map-root-user --mount sh -ec '
        mount -t tmpfs -o size=1M none "$XDG_STATE_HOME"
        cordon run --dry-run -c ": >large" || test -s large
        cordon run -c ": >large"'
    contains "$output" "the dry run refuses to change it: the disk is nearly full"
    contains "$output" "its change cannot be undone: the disk is nearly full"
    [ ! -s large ]
}

@test "git's refresh of its index is no conflict, but staging something is" {
    make_project
    cordon run -c 'echo new >src/1.c; git commit -qam second'
    refresh() {
        local before
        before=$(cksum .git/index)
        touch -d "$1" src/2.c
        git status
        [ "$(cksum .git/index)" != "$before" ]
    }
    refresh 2001-01-01
    silently cordon undo
    [ "$(git log --format=%s)" = first ]
    refresh 2002-01-01
    silently cordon redo
    echo mine >src/3.c
    git add src/3.c
    run -1 cordon undo
    contains "$output" ".git/index has changed since"
}

@test "kept files are saved when the skipped directory around them is moved or removed" {
    mkdir -p build/deep/kept node_modules
    echo precious >build/deep/kept/file
    printf '[undo]\nskip = ./build\nkeep = ./build/deep/kept\n' >.cordon.ini
    cordon trust --yes
    round_trip 'mv build node_modules && rm -r node_modules/build'
    round_trip 'rm -r build'
    round_trip 'mv build other && echo changed >other/deep/kept/file'
}

@test "a command's umask does not reach the store" {
    mkdir -p src/__pycache__
    echo old >file
    cordon run -c 'umask 177; touch src/__pycache__/x; echo new >file'
    cordon undo
    [ "$(<file)" = old ]
}

@test "a moved directory comes back with what was skipped in it" {
    mkdir -p lib/build
    echo source >lib/a.c
    echo object >lib/build/a.o
    printf '[undo]\nskip = ./lib/build\n' >"$SCRATCH/policy.ini"
    before=$(snapshot)
    cordon run --policy "$SCRATCH/policy.ini" mv lib moved
    run -0 cordon undo
    is_as "$before"
    [ "$(cat lib/build/a.o)" = object ]
}

@test "a file that the run made without a name, and then changed, is no loss" {
    need python3
    before=$(snapshot)
    silently cordon run python3 -c 'import os
fd = os.open(".", os.O_TMPFILE | os.O_WRONLY)
os.link(f"/proc/self/fd/{fd}", "made", src_dir_fd=fd, follow_symlinks=True)
os.fchmod(fd, 0o600)'
    run -0 cordon undo
    is_as "$before"
}

@test "an undo that was killed at its very end is redone whole" {
    echo old >file
    cordon run -c 'rm file; echo new >made'
    cordon undo
    rm "$HOME"/.local/state/cordon/undo/*/*/reverted
    run -0 cordon undo
    run -0 cordon redo
    [[ ! -e file && $(cat made) = new ]]
}

@test "an undo that is killed while it opens an unreadable file loses no attribute" {
    need strace python3
    local call
    for call in 4 10; do # the calls that would close the directory, and the file, again
        cordon run -- python3 -c 'import os
os.mkdir("directory"); open("file", "w").close()
for name in "directory", "file": os.setxattr(name, "user.note", b"kept"); os.chmod(name, 0)'
        run -137 strace -o /dev/null -e "inject=/chmod:signal=KILL:when=$call" cordon undo
        cordon undo
        cordon redo
        [[ $(stat -c %a directory file) == $'0\n0' ]]
        chmod 700 directory file
        python3 -c 'import os; assert [os.getxattr(n, "user.note") for n in ("directory", "file")] == [b"kept"] * 2'
        rm -r directory file
    done
}
