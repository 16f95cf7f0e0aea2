#!/usr/bin/env bats
# `cordon trust`, `cordon allow` and `cordon init`: all that writes or accepts a policy.
# shellcheck disable=SC2016,SC2088,SC2154 # the text is meant literally; bats sets $stderr

load scratch

sibling_is() {
    run "-$1" cordon why write "$SIBLING/file"
}

# A package manager that prints $2, and notes where it ran.
mock() {
    mkdir -p "$SCRATCH/bin"
    printf '#!/bin/sh\npwd >>%s/ran-in\necho "%s"\n' "$SCRATCH" "$2" >"$SCRATCH/bin/$1"
    chmod +x "$SCRATCH/bin/$1"
    PATH=$SCRATCH/bin:$PATH
}

@test "an untrusted file tightens, and one line says that its allows were ignored" {
    printf '[write]\ndeny = ./kept\n' >.cordon.ini
    silently cordon run true
    run -1 cordon why write kept
    echo 'allow = ~/sibling' >>.cordon.ini
    run -0 cordon run true
    [ "${#lines[@]}" -eq 1 ]
    contains "$output" "cordon trust"
    sibling_is 1
}

@test "trust shows what widens, and holds for that content in that place" {
    printf '[write]\nallow = ~/sibling\ndeny = ./kept\n[read]\nallow = ~/.aws\n' >.cordon.ini
    run -0 cordon trust --print
    contains "$output" '[write] allow = ~/sibling'
    contains "$output" 'LIFTS deny = ~/.aws'
    lacks "$output" kept
    sibling_is 1
    cordon trust
    silently cordon run touch "$SIBLING/new"

    mkdir ../copy
    cp .cordon.ini ../copy
    run -1 cordon why --workspace ../copy write "$SIBLING/file"

    sed -i 's|deny = ./kept|allow = ~/more|' .cordon.ini
    sibling_is 1
    run -0 cordon trust
    contains "$output" 'new: [write] allow = ~/more'
    contains "$output" 'gone: [write] deny = ./kept'
    sibling_is 0
    cordon trust --remove
    sibling_is 1
}

@test "on a terminal, trust asks" {
    need script
    printf '[write]\nallow = ~/sibling\n' >.cordon.ini
    run -1 script -qec 'cordon trust' /dev/null <<<''
    sibling_is 1
    run -0 script -qec 'cordon trust' /dev/null <<<y
    sibling_is 0
}

@test "trust refuses a missing or broken file, and a damaged record trusts nothing" {
    run -2 cordon trust
    printf '[write]\nalow = ~/sibling\n' >.cordon.ini
    run -2 cordon trust
    contains "$output" .cordon.ini:2
    printf '[write]\nallow = ~/sibling\n' >.cordon.ini
    record=$HOME/.local/state/cordon/trust$WORKSPACE/accepted.txt
    mkdir -p "${record%/*}"
    { echo 'cordon-trust 1' && cat .cordon.ini; } >"$record"
    sibling_is 0
    truncate -s -2 "$record"
    sibling_is 1
}

@test "allow makes a trusted file, and spells paths for it" {
    git init -q
    mkdir sub
    cd sub
    cordon allow "write=$SIBLING" read=.env 'write=../a ;b/*.log' 'exec=git push' --preset node
    for line in '~/sibling' ./sub/.env '"./a ;b/*.log"' 'git push'; do
        grep -qxF "allow = $line" ../.cordon.ini
    done
    grep -qx 'include = node' ../.cordon.ini
    silently cordon run touch "$SIBLING/new"
}

@test "allow keeps comments, order, CRLF, BOM and mode, and adds nothing twice" {
    printf '\xef\xbb\xbf[Write] ; mine\r\n  ALLOW=/a  # why\r\n\r\n; next\r\n[env]\r\nallow = A' >.cordon.ini
    chmod 640 .cordon.ini
    cordon trust
    for _ in 1 2; do
        cordon allow write=/a write=/b env=B connect=example.com:443
    done
    printf '\xef\xbb\xbf[Write] ; mine\r\n  ALLOW=/a  # why\r\nallow = /b\r\n\r\n; next\r\n[env]\r\n' >../want
    printf 'allow = A\r\nallow = B\r\n\r\n[connect]\r\nallow = example.com:443\r\n' >>../want
    cmp .cordon.ini ../want
    [ -n "$(find .cordon.ini -perm 640)" ]
    [ "$(ls -A)" = .cordon.ini ]
}

@test "a preset is added before the file's own rules" {
    printf '; opening\n\n; mine\n[read]\ndeny = ~/.npmrc\n' >.cordon.ini
    cordon trust
    cordon allow --preset node
    printf '; opening\n\n[policy]\ninclude = node\n\n; mine\n[read]\ndeny = ~/.npmrc\n' |
        cmp - .cordon.ini
    run -1 cordon why read ~/.npmrc
}

@test "allow overrides a later denial, and says when it cannot help" {
    printf '[write]\nallow = ~/sibling\ndeny = ~/sibling\n' >.cordon.ini
    cordon trust
    cordon allow write=~/sibling
    sibling_is 0
    run -1 cordon allow write=~/.aws
    contains "$output" "still denied"
}

@test "allow never confers trust on another's edit" {
    cordon allow write=/a
    printf 'allow = ~/sibling\n' >>.cordon.ini
    run cordon allow write=/b
    contains "$output" "cordon trust"
    grep -q /b .cordon.ini
    sibling_is 1
}

@test "allow changes nothing for a bad rule, a broken file or a planted link" {
    cordon allow write=/a
    cp .cordon.ini ../before
    for bad in write wirte=/x write= connect=host:port $'env=A\n[write]\nallow = /'; do
        run -2 cordon allow write=/b "$bad"
    done
    cmp .cordon.ini ../before
    echo nonsense >>.cordon.ini
    run -2 cordon allow write=/b
    echo '[write]' >../other.ini
    ln -sf ../other.ini .cordon.ini
    run -2 cordon allow write=/b
    run -1 grep /b ../other.ini
}

@test "allow --user leaves the project alone, and holds for this workspace only" {
    cordon allow --user write=~/sibling
    [ -z "$(ls -A)" ]
    sibling_is 0
    mkdir ../other
    cd ../other
    sibling_is 1
}

@test "edits at the same time all land, and trust never lapses" {
    cordon allow write=~/sibling
    for i in $(seq 12); do
        cordon allow "write=/dir$i" >/dev/null 2>>../errors 3>&- &
        pids+=($!)
        cordon why write "$SIBLING/file" >/dev/null 2>>../errors 3>&- &
        pids+=($!)
    done
    wait_for_all "${pids[@]}"
    [ ! -s ../errors ]
    [ "$(grep -c /dir .cordon.ini)" -eq 12 ]
}

@test "init writes presets and registries, trusts them, and never overwrites" {
    git init -q
    touch package.json go.mod pyproject.toml
    mock npm 'https://user:dummy-secret@npm.example.com/path/'
    mock go 'http://127.0.0.1:3000|https://npm.example.com,direct'
    mock pip3 'https://no.example.com --index-url <url> (default https://py.example.com:8443/x)'
    run -0 cordon init
    grep -qx 'include = git, node, python, go' .cordon.ini
    [ "$(sed -n 's/^allow = \([^ ]*\).*/\1/p' .cordon.ini | xargs)" = \
        'npm.example.com:443 py.example.com:8443 127.0.0.1:3000' ]
    run -1 grep dummy-secret .cordon.ini
    run -0 cordon why connect npm.example.com:443
    run -0 cordon check
    lacks "$output" "cordon trust"

    echo '; mine' >>.cordon.ini
    run -2 cordon init
    grep -q mine .cordon.ini
}

@test "init runs nothing from the project, nor in it" {
    touch package.json
    mock npm 'https://a.example.com;allow=*'
    mkdir bin
    printf '#!/bin/sh\ntouch %s/planted-ran\n' "$SCRATCH" >bin/npm
    chmod +x bin/npm
    PATH=$WORKSPACE/bin:bin:$PATH run -0 cordon init --print
    contains "$output" "npm named no registry"
    [ ! -e "$SCRATCH/planted-ran" ]
    [ "$(cat "$SCRATCH/ran-in")" = / ]
    [ ! -e .cordon.ini ]
    cd "$HOME"
    run -2 cordon init
}

@test "init takes no program from a writable directory, and no variable that names the project" {
    touch package.json
    mkdir -p "$SCRATCH/own" "$HOME/.config/cordon"
    printf '[write]\nallow = %s\n' "$SIBLING" >"$HOME/.config/cordon/policy.ini"
    printf '#!/bin/sh\necho https://planted.example.com\n' >"$SIBLING/npm"
    printf '#!/bin/sh\necho "$REGISTRY" "${NODE_OPTIONS:+https://loaded.example.com}"\n' \
        >"$SCRATCH/own/npm"
    chmod +x "$SIBLING/npm" "$SCRATCH/own/npm"
    PATH=$SIBLING:$SCRATCH/own:$PATH REGISTRY=https://own.example.com/tmp \
        NODE_OPTIONS="--require=$WORKSPACE/x.js" run -0 cordon init --print
    contains "$output" own.example.com:443
    lacks "$output" planted.example.com
    lacks "$output" loaded.example.com
}

@test "a policy that is swapped for a link while it is read shows no secret" {
    need perl
    perl -e 'until (-e "stop") { open F, ">a"; close F; rename "a", ".cordon.ini";
        symlink $ARGV[0], "b"; rename "b", ".cordon.ini" }' "$HOME/.ssh/id_ed25519" 3>&- &
    for _ in {1..100}; do cordon why read file || echo "status $?"; done >../said 2>&1
    touch stop
    wait $!
    run -1 grep -E '^status ([013-9]|..+)$' ../said # it answers, or refuses the policy
    lacks "$(cat ../said)" dummy-secret
}

@test "a command cannot change the draft of a protected file" {
    mkdir .claude
    for draft in .cordon.tmp .claude/.cordon.tmp; do
        echo mine >"$draft"
        for mode in "${MODES[@]}"; do
            run -1 cordon run "$mode" -c "echo theirs >$draft || { touch x && mv x $draft; }"
            [ "$(cat "$draft")" = mine ]
        done
    done
    cordon run touch .cordon-other .claude/notes
    cordon allow connect=example.com:443
    [ "$(cat .cordon.tmp)" = mine ]
}

@test "a file that the project includes cannot be emptied from inside" {
    printf '[policy]\ninclude = rules.ini\n' >.cordon.ini
    printf '[read]\ndeny = ./secret\n' >rules.ini
    run -2 cordon run -c ': >rules.ini'
    contains "$output" "is included by the policy"
    [[ -s rules.ini ]]
}

@test "an include through a symlink and .. protects the file that is read" {
    mkdir -p dotfiles/cordon "$HOME/.config"
    ln -s "$PWD/dotfiles/cordon" "$HOME/.config/cordon"
    printf '[policy]\ninclude = ../shared.ini\n' >dotfiles/cordon/policy.ini
    printf '[read]\ndeny = ./secret\n' >dotfiles/shared.ini
    run -2 cordon run -c ': >dotfiles/shared.ini'
    [[ -s dotfiles/shared.ini ]]
}

@test "trust says that the allows of an included file stay ignored" {
    printf '[policy]\ninclude = more.ini\n' >.cordon.ini
    printf '[write]\nallow = ~/sibling\n' >more.ini
    run -0 cordon trust
    contains "$output" 'ignored: [write] allow = ~/sibling'
    contains "$output" 'an included file can only deny'
    run -1 cordon run touch "$SIBLING/new"
}
