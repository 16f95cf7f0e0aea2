#!/usr/bin/env bats
# What Cordon asks of a container engine, seen by a mock. `make test-containers` uses a real one.
# shellcheck disable=SC2016 # the mock expands its own variables

load scratch

setup() {
    scratch_setup
    [ -e "$BUILD/lib/cordon/cordon-guest" ] || skip 'this build has no guest to put in a container'
    export CORDON_ENGINE=$SCRATCH/engine CALLS=$SCRATCH/calls
    printf '%s\n' '#!/bin/sh' 'printf "%s\n" "$@" >>"$CALLS"' \
        'case " run $FAILING " in *" $1 "*) exit 125 ;; esac' >"$CORDON_ENGINE"
    chmod +x "$CORDON_ENGINE"
}

asked() { grep -qxF -- "$1" "$CALLS" || { cat "$CALLS" && false; }; }
never() { lacks "$(cat "$CALLS")" "$1"; }
bound() { asked "--mount=type=bind,\"source=$1\",\"target=$1\"${2:+,$2}"; }

@test "the container gets the workspace, the user's ids and no network" {
    SOME_NAME=some-value run -125 cordon run --container image:1 -- echo some-argument
    bound "$WORKSPACE"
    bound "$HOME/.gitconfig" readonly
    asked "--user=$(id -u):$(id -g)"
    asked --network=none
    asked --rm
    asked image:1
    never "$HOME/.ssh"
    never some-argument
    never some-value
}

@test "the engine gets the limits, with room for the watchdog to act first" {
    run -125 cordon run --container image true
    never --memory
    never --pids-limit
    run -125 cordon run --container image --limit memory=1G --limit processes=100 true
    asked "--memory=$((1280 << 20))"
    asked "--memory-swap=$((1280 << 20))"
    asked --pids-limit=356
}

@test "other paths and the network come from the policy" {
    mkdir "$HOME/docs" "$HOME/a,\"b:c"
    run -125 cordon run --container image --allow "write=$SIBLING" --allow "read=$HOME/docs" \
        --allow "write=$HOME/a*" --allow write=/usr/local --allow connect=example.com true
    bound "$SIBLING"
    bound "$HOME/docs" readonly
    bound "$HOME/a,\"\"b:c"
    never source=/usr/local\"
    asked --network=host
}

@test "under another kernel, mounts guard what is denied inside the workspace" {
    git init -q
    mkdir -p src/secret
    run -125 cordon run --container image --runtime runsc --deny read=./src/secret true
    asked --runtime=runsc
    asked --read-only
    bound "$WORKSPACE/.git"
    bound "$WORKSPACE/src"
    bound "$WORKSPACE/.git/hooks" readonly
    bound "$WORKSPACE/.git/config" readonly
    grep -qF "empty-directory\",\"target=$WORKSPACE/src/secret\",readonly" "$CALLS"
}

@test "a linked worktree gets its git directory whole" {
    git init -q
    git commit -q --allow-empty -m one
    git worktree add -q ../linked
    cd ../linked
    run -125 cordon run --container image true
    bound "$WORKSPACE/.git"
    never "$WORKSPACE/.git/"
}

@test "a trusted policy may name the image, and an untrusted one may not" {
    printf '[policy]\ncontainer = image:2\n' >.cordon.ini
    run -0 cordon run true
    [ ! -e "$CALLS" ]
    run -125 cordon run --policy .cordon.ini true
    asked image:2
}

@test "a missing engine, a broken one and a missing image are told apart" {
    CORDON_ENGINE=no-such-engine run -125 cordon run --container image true
    contains "$output" "CORDON_ENGINE names 'no-such-engine'"
    FAILING=info run -125 cordon run --container image true
    contains "$output" 'engine does not work here'
    FAILING=image run -125 cordon run --container image true
    contains "$output" "has no image 'image'"
    run -125 cordon run --container image --runtime odd true
    contains "$output" 'with the runtime odd'
}

@test "an engine that the sandbox could have written is not run" {
    mkdir bin
    cp "$CORDON_ENGINE" bin/podman
    run -125 env CORDON_ENGINE= PATH="$WORKSPACE/bin" "$BUILD/bin/cordon" run --container image true
    contains "$output" 'needs podman or docker'
    run -125 env CORDON_ENGINE= PATH="$WORKSPACE/bin" "$BUILD/bin/cordon" run --preset readonly \
        --container image true
    [ ! -e "$CALLS" ]
}

@test "the engine finds no helper that the sandbox could have written" {
    mkdir bin
    printf '#!/bin/sh\necho "$PATH" >"$CALLS"\nexit 125\n' >"$CORDON_ENGINE"
    PATH=$WORKSPACE/bin:bin:$PATH run -125 cordon run --container image true
    contains "$(cat "$CALLS")" /usr/bin
    lacks ":$(cat "$CALLS")" :bin
    never "$WORKSPACE"
}

@test "an image is never taken for an option or a file" {
    run -125 cordon run --container=--privileged true
    contains "$output" 'not the name of an image'
    run -125 cordon run --container oci-archive:/x true
    [ ! -e "$CALLS" ]
}

@test "a failed start leaves no container and no file" {
    run -125 cordon run --container image true
    asked rm
    asked "$(sed -n 's/^--name=//p' "$CALLS")"
    [ -z "$(find "$HOME/.local/state" -name 'container-*')" ]
}

@test "a status with which no program can end is taken for tampering" {
    need perl
    cat >"$CORDON_ENGINE" <<'PERL'
#!/usr/bin/env perl
my ($channel) = map { /"source=(.*)","target=.*\/channel"/ } @ARGV or exit;
open my $host, '>>', "$channel/to-host" or die;
unlink "$channel/to-host", "$channel/to-guest";
sub frame { my $kind = shift; print $host pack 'q*', 8 * @_, $kind, @_ }
frame 2, 1, 1;            # hello
frame 3;                  # started
frame 10, $ENV{REPORTED}; # finished
PERL
    REPORTED=$((7 << 8)) run -7 cordon run --container image true
    for forged in -5 "$(kill -l STOP)"; do
        REPORTED=$forged run -1 timeout -s KILL 60 cordon run --container image true
        contains "$output" 'tampered with'
    done
}

@test "no engine is left to take Ctrl-P for the start of its detach keys" {
    run -125 cordon run --container image true
    grep -q '^--detach-keys=ctrl-^,' "$CALLS"
    cp "$CORDON_ENGINE" "$SCRATCH/podman"
    CORDON_ENGINE=$SCRATCH/podman run -125 cordon run --container image true
    asked --detach-keys=
}
