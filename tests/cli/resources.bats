#!/usr/bin/env bats
# A full disk, a stuck lock and a low limit on open files each give the cause and a remedy.
# shellcheck disable=SC2016,SC2154 # inner shells expand their own variables; bats sets $stderr

load scratch

# Runs a script with Cordon's state on a small file system of its own, which `fill` fills.
on_small_disk() {
    export XDG_STATE_HOME=$SCRATCH/state
    mkdir -p "$XDG_STATE_HOME"
    local namespace=(unshare --mount --map-root-user)
    "${namespace[@]}" mount -t tmpfs none "$XDG_STATE_HOME" ||
        skip 'cannot mount a tmpfs in a namespace here'
    run "${namespace[@]}" bash -ec '
        mount -t tmpfs -o size=128k,nr_inodes=100 none "$XDG_STATE_HOME"
        fill() { ! cat /dev/zero >"$XDG_STATE_HOME/filler" 2>/dev/null; }
        eval "$1"' - "$1"
    echo "$output"
}

@test "on a full disk, allow and init change nothing" {
    on_small_disk '
        cordon allow write=~/sibling
        cp .cordon.ini ~/before
        fill
        cordon allow write=~/other || echo "allow: $?"
        cmp .cordon.ini ~/before
        cordon run touch ~/sibling/still-trusted
        mkdir ~/second && cd ~/second
        cordon init || echo "init: $?"'
    [[ $status -eq 0 && $(ls -A) == .cordon.ini && -z $(ls -A ~/second) ]]
    contains "$output" 'No space left on device; free some space'
    contains "$output" 'allow: 2'
    contains "$output" 'init: 2'
}

@test "on a full disk, a new session can run the command that frees space" {
    on_small_disk '
        fill
        cordon run --session new --allow "write=$XDG_STATE_HOME" rm "$XDG_STATE_HOME/filler"
        test ! -e "$XDG_STATE_HOME/filler"
        test -z "$(cordon run --session new true 2>&1)"'
    [[ $status -eq 0 ]]
    contains "$output" 'No space left on device; free some space'
}

@test "with no inodes left, a session runs on in its own workspace" {
    on_small_disk '
        cordon run --session old true
        for i in {1..100}; do touch "$XDG_STATE_HOME/$i" 2>/dev/null || break; done
        cd ~/sibling
        cordon run --session old -c "touch ~/project/made; ! touch made"'
    [[ $status -eq 0 && -e made && ! -e $SIBLING/made ]]
    contains "$output" 'No space left on device; free some space'
}

@test "why skips the empty log that a full disk left" {
    on_small_disk '
        cordon run --messages none touch ~/sibling/recorded 2>/dev/null || true
        fill
        cordon run touch ~/sibling/lost 2>/dev/null || true
        cordon why'
    [[ $status -eq 0 ]]
    contains "$output" sibling/recorded
}

@test "messages that cannot be written are missed aloud" {
    [[ -c /dev/full ]] || skip 'there is no /dev/full'
    run -1 cordon run --messages /dev/full touch "$SIBLING/new"
    contains "$output" '--messages /dev/full: No space left on device'
}

@test "a stuck lock is named, stops no run, and can be removed" {
    need flock
    cordon allow "write=$SIBLING"
    local lock=$HOME/.local/state/cordon/edit.lock holder
    exec {holder}<"$lock"
    flock "$holder"
    run -0 timeout 60 cordon run touch "$SIBLING/new"
    contains "$output" "$lock is locked by another command"
    run -2 timeout 60 cordon allow "write=$HOME/other"
    contains "$output" "$lock is locked by another command"
    lacks "$(cat .cordon.ini)" other
    rm "$lock"
    cordon allow "write=$HOME/other"
}

@test "every low limit on open files is named, with one that is enough" {
    need prlimit
    local limit enough work='echo a >f && mv f g && rm g'
    for limit in {8..48}; do
        run prlimit --nofile="$limit" cordon run --session s --log log --no-preload -c "$work"
        [[ $status -ne 0 || -n $output ]] || continue
        [[ $status -eq 125 ]]
        contains "$output" "the hard limit on open files is $limit,"
    done
    for command in 'run true' check; do
        # shellcheck disable=SC2086 # two words
        run ! prlimit --nofile=9: cordon $command
        [[ $output =~ "'ulimit -Sn "([0-9]+) ]]
        enough=${BASH_REMATCH[1]}
        # shellcheck disable=SC2086
        run -0 prlimit --nofile="$enough": cordon $command
    done
}

@test "stop says so when a run is stopped, and does not wait for ever" {
    cordon run --session s -c 'sleep 100 >/dev/null 2>&1 &' 3>&-
    local record=("$HOME"/.local/state/cordon/sessions/*/run.*)
    local supervisor=${record[0]##*.}
    [[ $supervisor -gt 1 ]]
    kill -STOP "$supervisor"
    run cordon stop --session s
    kill -CONT "$supervisor"
    [[ $status -eq 2 ]]
    contains "$output" 'has not ended, and may be stopped'
    eventually has_ended "$supervisor"
}
