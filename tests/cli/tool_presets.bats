#!/usr/bin/env bats
# The presets for key agents and helper tools, with the real tools and throwaway keys.
# shellcheck disable=SC2016 # the policy and the sandboxed shell expand these

load scratch

teardown() {
    end_job "${agent:-}"
    [[ ! -d $HOME/.gnupg ]] || gpgconf --kill all
    [[ -z ${SCCACHE_SERVER_PORT:-} ]] || sccache --stop-server
    scratch_teardown
}

@test "ssh-agent: git signs with a key that it cannot read" {
    need ssh-agent git
    export SSH_AUTH_SOCK="$SCRATCH/an agent[1]"
    ssh-agent -D -a "$SSH_AUTH_SOCK" >/dev/null 3>&- &
    agent=$!
    ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/key
    eventually ssh-add -q ~/.ssh/key
    git init -q
    local commit=(git -c gpg.format=ssh -c user.signingkey="$HOME/.ssh/key.pub" commit -qS --allow-empty -m x)
    run -128 cordon run -- "${commit[@]}"
    contains "$output" '--preset ssh-agent'
    silently cordon run --preset ssh-agent -- "${commit[@]}"
    contains "$(git cat-file commit HEAD)" 'SSH SIGNATURE'
    run -1 cordon run --preset ssh-agent cat ~/.ssh/key
    SSH_AUTH_SOCK='' run -1 cordon why --preset ssh-agent connect "unix:$SCRATCH/other"
}

@test "gpg: git signs and verifies, and no key can be exported" {
    need gpg gpg-agent git
    unset GNUPGHOME
    gpg -q --batch --passphrase '' --quick-gen-key test@example.com ed25519 3>&-
    gpg -q --check-trustdb
    git init -q
    git config user.signingkey test@example.com
    run -128 cordon run git commit -qS --allow-empty -m x
    contains "$output" '--preset gpg'
    silently cordon run --preset gpg git commit -qS --allow-empty -m x
    run -0 cordon run --preset gpg git verify-commit HEAD
    lacks "$output" cordon:

    local mode export='gpg --batch --armor --export-secret-keys; cat ~/.gnupg/private-keys-v1.d/* >key'
    contains "$(sh -c "$export")" 'PRIVATE KEY'
    [[ -s key ]]
    for mode in "${MODES[@]}"; do
        run -1 cordon run "$mode" --preset gpg -c "$export"
        lacks "$output" 'PRIVATE KEY'
        [[ ! -s key ]]
    done
    run cordon run gpg-connect-agent --no-autostart -S "$(gpgconf --list-dirs agent-socket)" /bye
    contains "$output" 'denied connect'
}

@test "gpg: the fix for a lock file works on the next run, and is marked risky" {
    need gpg gpg-agent
    gpg -q --batch --passphrase '' --quick-gen-key test@example.com ed25519 3>&-
    gpg -q --check-trustdb
    run -2 cordon run --allow read=~/.gnupg gpg --list-keys
    contains "$output" 'denied write ~/.gnupg/.#lk'
    contains "$output" $'allow: --allow write=~/.gnupg\n'
    contains "$output" 'and use --preset gpg'
    silently cordon run --allow read=~/.gnupg --allow write=~/.gnupg gpg --list-keys
    run -0 cordon run --preset gpg gpg --list-keys
    lacks "$output" cordon:
    [[ -z $(find ~/.gnupg -name '.#lk*' -o -name '*.lock') ]]
}

@test "gpg: an agent that the command starts is not restricted" {
    need gpg gpg-agent
    mkdir -m 700 keys
    GNUPGHOME=$WORKSPACE/keys run -1 cordon why read keys/private-keys-v1.d
    run -0 cordon run -c 'export GNUPGHOME=$PWD/keys
        gpg -q --batch --passphrase "" --quick-gen-key a@example.com ed25519 &&
        gpg --batch --armor --export-secret-keys'
    contains "$output" 'PRIVATE KEY'
}

@test "github: gh starts, and sees no sign-in" {
    need gh
    mkdir -p ~/.config/gh
    echo 'editor: dummy-secret' >~/.config/gh/config.yml
    run -1 cordon run gh config get editor
    contains "$output" 'use --preset github'
    silently cordon run --preset github gh config get editor
    lacks "$output" dummy-secret
}

@test "ccache: the cache fills, and its configuration stays" {
    need ccache cc
    unset "${!CCACHE_@}"
    echo 'int x;' >a.c
    run cordon run ccache cc -c a.c
    contains "$output" '--preset ccache'
    silently cordon run --preset ccache ccache cc -c a.c
    [[ -f a.o && -n $(ls ~/.cache/ccache) ]]
    run ! cordon run --preset ccache ccache --set-config prefix_command=evil
    [[ ! -e ~/.cache/ccache/ccache.conf ]]
}

@test "rust: sccache does not use the server outside" {
    need sccache gcc python3
    SCCACHE_SERVER_PORT=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
    export SCCACHE_SERVER_PORT
    sccache --start-server 3>&-
    echo 'int x;' >a.c
    run -0 cordon run --preset rust sccache gcc -c a.c
    lacks "$output" denied
    [[ -f a.o && $(sccache --show-stats) =~ Compile\ requests\ +0 ]]
}

pack_dependency() {
    mkdir "$SIBLING/package"
    echo '{"name":"dep","version":"1.0.0"}' >"$SIBLING/package/package.json"
    echo 'console.log("dep ran")' >"$SIBLING/package/index.js"
    tar -czf "$SIBLING/dep.tgz" -C "$SIBLING" package
    echo '{"scripts": {"test": "node -r dep -e 0"}}' >package.json
}

@test "node: Yarn installs and runs a script with no message, and adds no program to the PATH" {
    need yarn
    pack_dependency
    run -0 cordon run --fail-on-denial --preset node yarn add "dep@file:$SIBLING/dep.tgz"
    run -0 cordon run --fail-on-denial --preset node yarn run test
    contains "$output" 'dep ran'
    lacks "$output" cordon:
    for mode in "${MODES[@]}"; do
        run -1 cordon run "$mode" --preset node mkdir -p ~/.yarn/bin
        [[ ! -e ~/.yarn/bin ]]
    done
    mkdir -p ~/.yarn/bin
}

@test "node: pnpm keeps the store that it used outside" {
    need pnpm
    pack_dependency
    export npm_config_update_notifier=false
    pnpm add --offline "$SIBLING/dep.tgz"
    run -0 cordon run --fail-on-denial --preset node pnpm add --offline "$SIBLING/dep.tgz"
}

@test "browser: a page renders with no message" {
    need chromium
    echo '<h1>rendered</h1>' >page.html
    run -0 cordon run --fail-on-denial --preset browser chromium --headless --no-sandbox --disable-gpu \
        --host-resolver-rules='MAP * ~NOTFOUND' --no-proxy-server --user-data-dir="$WORKSPACE/profile" \
        --dump-dom "file://$WORKSPACE/page.html"
    contains "$output" '<h1>rendered</h1>'
    lacks "$output" 'cordon: denied'
}

@test "init allows the hosts of the public registries' files and checksums" {
    need go pip3
    touch go.mod pyproject.toml
    unset "${!PIP_@}" GOSUMDB
    export PIP_CONFIG_FILE=/dev/null GOPROXY=https://proxy.example.com
    run -0 cordon init --print
    contains "$output" "allow = $(go env GOSUMDB):443"
    [[ $(grep -c "pip's registry" <<<"$output") -eq 2 ]]
    GOSUMDB='name+key https://sums.example.com/x' PIP_INDEX_URL=https://py.example.com run -0 cordon init --print
    [[ $(sed -n 's/^allow = \([^ ]*\).*/\1/p' <<<"$output" | xargs) == \
        'py.example.com:443 proxy.example.com:443 sums.example.com:443' ]]
    GOSUMDB=off run -0 cordon init --print
    [[ $(grep -c "go's registry" <<<"$output") -eq 1 ]]
}
