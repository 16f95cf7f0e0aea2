#!/usr/bin/env bats
# Advice is graded by what it opens, and works on the next run.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154,SC2088

load scratch
load ../report/records

# Runs a command that is denied, then again with the first fix that was suggested.
follow_fix() {
    run ! cordon run -- "$@"
    told=$output
    eval "fix=($(sed -n 's/^  allow: //p' <<<"$told" | head -1))"
    run -0 cordon run "${fix[@]}" -- "$@"
    lacks "$output" cordon:
}

risk_of() { cordon why "$@" | sed -n 's/^  risk:  allowing this //p'; }

@test "a fix says what it opens, and a harmless one says nothing" {
    git init -q .
    contains "$(risk_of write ~)" 'whole home directory'
    contains "$(risk_of read ~/.ssh/id_ed25519)" 'private key'
    contains "$(risk_of write ~/.aws/config)" credential
    contains "$(risk_of env GH_TOKEN)" credential
    contains "$(risk_of connect "unix:$SIBLING/docker.sock")" 'container engine'
    for path in ~/.bashrc .git/config .git/hooks/pre-push .vscode/tasks.json ~/bin/ls \
        "$SIBLING/.git/hooks/pre-push"; do
        contains "$(risk_of write "$path")" 'run code outside'
    done
    for target in write="$SIBLING/file" write=~/.cache/tool connect=example.com:443 \
        connect="unix:$SIBLING/db.sock"; do
        run -1 cordon why "${target%%=*}" "${target#*=}"
        contains "$output" allow:
        lacks "$output" risk:
    done
}

@test "the risk and the safer way are in the message, the log and a later why" {
    run -1 cordon run --log log -- cat ~/.ssh/id_ed25519
    contains "$output" 'safer: load the key with ssh-add'
    contains "$(from_log 'd[0]["risk"]' <log)" 'private key'
    contains "$(cordon why)" 'risk:  allowing this exposes a private key'
}

@test "a model is not handed a risky fix" {
    export CORDON_AGENT=claude
    run -1 cordon run -- cat ~/.ssh/id_ed25519
    told=$output$(cordon why)
    contains "$told" risk:
    contains "$told" 'tell your user'
    lacks "$told" --allow
    lacks "$told" 'cordon allow'
}

@test "a preset's advice says what else it opens" {
    mkdir ~/.npm ~/.cargo ~/.cargo/registry
    run -1 cordon run -- touch ~/.npm/a
    contains "$output" 'also lifts protections: read ~/.npmrc'
    run -1 cordon run -- touch ~/.cargo/registry/a
    contains "$output" '--preset rust'
    lacks "$output" 'lifts protections'
}

@test "without a terminal, allow warns and goes on, and check warns too" {
    for rule in read=~/.ssh/id_ed25519 'read=~/.ss?' write=.envrc env=GH_TOKEN \
        "connect=unix:$SIBLING/docker.sock"; do
        rm -f .cordon.ini
        run --separate-stderr cordon allow "$rule" </dev/null
        contains "$stderr" "warning: $rule "
        contains "$(cat .cordon.ini)" 'allow = '
        contains "$(cordon check --json)" '"risky"'
    done
    rm .cordon.ini
    run -0 cordon allow --preset node </dev/null
    contains "$output" '~/.npmrc'
    silently cordon allow write=~/sibling 'write=./bin' connect=example.com:443
    lacks "$(cordon check --json)" '"risky"'
}

@test "on a terminal, allow asks, and can keep the rule out of the project's file" {
    need script
    run -1 script -qec 'cordon allow write=~/.bashrc' /dev/null <<<''
    run -1 cordon why write ~/.bashrc
    run -0 script -qec 'cordon allow write=~/.bashrc' /dev/null <<<u
    cordon why write ~/.bashrc
    [[ ! -e .cordon.ini ]]
    run -0 script -qec 'cordon allow write=~/.zshrc' /dev/null <<<y
    contains "$(cat .cordon.ini)" .zshrc
    for arguments in '--yes write=~/.profile' 'write=~/sibling'; do
        run -0 script -qec "cordon allow $arguments" /dev/null </dev/null
        lacks "$output" 'Add it?'
    done
}

@test "the fix for a made-up name works on the next run" {
    follow_fix sed -i s/precious/edited/ "$SIBLING/file"
    same "$(cat "$SIBLING/file")" edited
    follow_fix mktemp -p "$SIBLING"
}

@test "a made-up name in a shared directory gets no fix" {
    run -1 cordon run -- mktemp -p ~
    contains "$output" 'the name changes with each run'
    lacks "$output" --allow
}

@test "the fix for a lock file covers the file that it replaces" {
    git config -f "$SIBLING/settings" a.b 1
    follow_fix git config -f "$SIBLING/settings" a.b 2
    same "$(git config -f "$SIBLING/settings" a.b)" 2
}

@test "the fix for a push to a bare repository works, and leaves its hooks closed" {
    git init -q --bare "$SIBLING/remote.git"
    git init -q .
    git commit -q --allow-empty -m first
    follow_fix git push -q "$SIBLING/remote.git" main
    same "$(git -C "$SIBLING/remote.git" rev-parse main)" "$(git rev-parse main)"
    lacks "$told" risk:
    run -1 cordon why "${fix[@]}" write "$SIBLING/remote.git/hooks/update"
}

@test "a failed command hears of the removed variables that it names" {
    export SOME_TOKEN=dummy OTHER_TOKEN=dummy
    run -1 cordon run -c 'test -n "$SOME_TOKEN"'
    contains "$output" 'Removed from the environment: SOME_TOKEN '
    lacks "$output" OTHER_TOKEN
    silently cordon run -c 'test -z "$SOME_TOKEN"'
    run -1 cordon run -c 'test -n "$SOME_TOKENS"'
    same "$output" ''
}

@test "a session hears the whole list once" {
    export SOME_TOKEN=dummy CORDON_SESSION=one
    silently cordon run -- true
    run -1 cordon run -- false
    contains "$output" SOME_TOKEN
    run -1 cordon run -- touch ~/x
    lacks "$output" SOME_TOKEN
    run -1 cordon run -- printenv SOME_TOKEN
    contains "$output" SOME_TOKEN
    cordon stop
    CORDON_SESSION=two run -1 cordon run -- false
    contains "$output" SOME_TOKEN
    cordon stop --session two
}

@test "learn and trust warn of a risky rule, and of no other" {
    mkdir -p ~/.cache/tool ~/tools/bin
    cordon audit touch ~/.cache/tool/x
    silently cordon learn --write
    run -0 cordon trust
    lacks "$output" RISK
    cordon audit touch ~/tools/bin/x
    run -0 cordon learn --write
    [[ $output == *'warning: write=~/tools/bin'*' lets a command run code outside the sandbox'* ]]
    printf '[connect]\nallow = unix:~/docker.sock\n' >>.cordon.ini
    run -0 cordon trust
    contains "$output" 'RISK: this opens a container engine'
}

@test "on a terminal, learn asks before it adds a risky rule" {
    need script
    mkdir -p ~/tools/bin ~/other/bin
    cordon audit touch ~/tools/bin/x
    run -1 script -qec 'cordon learn --write' /dev/null <<<''
    run -1 cordon why write ~/tools/bin/x
    run -0 script -qec 'cordon learn --write' /dev/null <<<u
    cordon why write ~/tools/bin/x
    [[ ! -e .cordon.ini ]]
    cordon audit touch ~/other/bin/x
    run -0 script -qec 'cordon learn --write --yes' /dev/null </dev/null
    lacks "$output" 'Add it?'
    contains "$(cat .cordon.ini)" other/bin
}

@test "the safer way to use an SSH key works" {
    need ssh-agent
    ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/key
    safer=$(cordon why read ~/.ssh/key | sed -n 's/^  safer: .* and use //p')
    sign='ssh-keygen -q -Y sign -n test -f ~/.ssh/key.pub </dev/null'
    run ! ssh-agent bash -c "ssh-add -q ~/.ssh/key && cordon run -- $sign"
    run -0 ssh-agent bash -c "ssh-add -q ~/.ssh/key && cordon run $safer -- $sign"
    contains "$output" 'BEGIN SSH SIGNATURE'
}

@test "Gradle's request for a lock gets advice that outlasts the other daemon's port" {
    local send='from socket import *; socket(AF_INET, SOCK_DGRAM).sendto(b"", ("127.0.0.1", 53892))'
    run -1 cordon run python3 -c "$send" org.gradle.launcher.daemon.bootstrap.GradleDaemon
    contains "$output" 'gradle --stop'
    lacks "$output" '--allow connect=udp:127'
}

@test "a fix that was given already, but too early, says where it goes" {
    echo A=1 >.env
    run -1 cordon run --allow read=./.env --preset dotenv cat .env
    contains "$output" 'give it after the others'
    run -1 cordon run --preset dotenv cat .env
    lacks "$output" 'after the others'
    run -0 cordon run --allow read=./.env --preset dotenv --allow read=./.env cat .env
}
