#!/usr/bin/env bats
# `cordon run` and `cordon audit`: status, environment, self-protection and nesting.
# shellcheck disable=SC2016,SC2154 # scripts expand in the sandbox; bats sets $stderr

load scratch

@test "options end at the command, whose streams and status are its own" {
    silently cordon run printf '%s|' --help --allow '' 'a b'
    [ "$output" = '--help|--allow||a b|' ]
    run -7 cordon run -c 'cat; exit 7' <<<input
    [ "$output" = input ]
    run -127 cordon run no-such-program
    touch plain
    run -126 cordon run ./plain
    run -126 cordon run --deny exec=touch touch ran
    [ ! -e ran ]
}

@test "a closed standard input stays closed" {
    silently sh -c 'exec cordon run -c "test ! -e /dev/fd/0" <&-'
}

@test "Cordon dies by the command's signal, without a core" {
    need python3
    run -0 python3 -c '
import os, resource, signal
signal.signal(signal.SIGINT, signal.SIG_DFL)  # a background job ignores it
resource.setrlimit(resource.RLIMIT_CORE, (resource.getrlimit(resource.RLIMIT_CORE)[1],) * 2)
for name in "TERM", "INT", "SEGV":
    pid = os.spawnlp(os.P_NOWAIT, "cordon", "cordon", "run", "-c", f"ulimit -c 0; kill -{name} $$")
    status = os.waitpid(pid, 0)[1]
    print(os.WTERMSIG(status), os.WCOREDUMP(status), end=" ")'
    [ "$output" = '15 False 2 False 11 False ' ]
}

@test "variables that look like credentials are removed unless allowed" {
    export SERVICE_TOKEN=dummy PLAIN=kept
    silently cordon run -c 'echo "${SERVICE_TOKEN-unset} $PLAIN"'
    [ "$output" = 'unset kept' ]
    silently cordon run --allow env=SERVICE_TOKEN --deny 'env=PL*' \
        -c 'echo "$SERVICE_TOKEN ${PLAIN-unset}"'
    [ "$output" = 'dummy unset' ]
}

@test "audit says first that changes are real, and they are" {
    SERVICE_TOKEN=dummy run -0 cordon audit -c 'echo "$SERVICE_TOKEN" >~/sibling/file'
    contains "${lines[0]}" "changes are real"
    contains "$output" "would deny write"
    [ "$(cat "$SIBLING/file")" = dummy ]
}

@test "mode = audit counts only in a trusted file" {
    printf '[policy]\nmode = audit\n' >.cordon.ini
    run -1 cordon run touch "$SIBLING/new"
    [ ! -e "$SIBLING/new" ]
    run -0 cordon trust
    contains "$output" "mode = audit"
    run -0 cordon run touch "$SIBLING/new"
    contains "${lines[0]}" "changes are real"
    [ -e "$SIBLING/new" ]
}

@test "the files that a run's options name cannot be changed by it" {
    echo '[read]' >rules.ini
    printf '#!/bin/sh\nexit 1\n' >'ask me'
    for mode in "${MODES[@]}"; do
        run -1 cordon run "$mode" --policy rules.ini --log run.log --ask-command "sh './ask me'" \
            -c 'for f in rules.ini run.log "ask me"; do echo forged >>"$f"; rm -f "$f"; done'
        run -1 grep -x forged rules.ini run.log 'ask me'
    done
    silently cordon run --log /dev/null -c 'echo forged >>rules.ini; echo >/dev/null'
    grep -qx forged rules.ini
}

@test "Cordon's state and settings are protected wherever XDG puts them" {
    export XDG_STATE_HOME=$WORKSPACE/state XDG_CONFIG_HOME=$WORKSPACE/config
    mkdir -p state/cordon
    echo private >state/cordon/note
    run -1 cordon run cat state/cordon/note
    lacks "$output" private
    run -1 cordon run -c 'mkdir -p config/cordon && echo "[write]" >config/cordon/policy.ini'
    run -1 cordon run -c 'mkdir -p other/cordon && rm -rf config && mv other config'
    [ ! -e config/cordon ]
}

@test "a copy of Cordon in the workspace protects itself, and no other copy" {
    mkdir -p 'my build'/{bin,lib/cordon}
    cp "$BUILD/bin/cordon" 'my build/bin'
    cp "$BUILD"/lib/cordon/libcordon.* 'my build/lib/cordon'
    run -1 'my build/bin/cordon' run rm 'my build/bin/cordon' 'my build'/lib/cordon/*
    contains "$output" "Cordon itself"
    run -1 'my build/bin/cordon' run mv 'my build' moved
    [ "$(find 'my build' -type f | wc -l)" -eq 2 ]
    silently cordon run rm -r 'my build'
}

@test "inside a sandbox, check shows its policy, and nothing can widen later runs" {
    printf '[write]\nallow = ~/sibling\n' >.cordon.ini
    run -0 cordon run --deny write=./marked cordon check
    contains "$output" ./marked
    for words in trust 'allow write=/x' 'allow --user write=/x' init stop; do
        run -2 cordon run -c "cordon $words"
        contains "$output" "inside a sandbox"
    done
    run -1 cordon why write "$SIBLING/file"
}

@test "a nested run never loosens" {
    silently cordon run cordon run touch fine
    for nested in "run --allow write=$SIBLING" audit "run --workspace $HOME"; do
        run -1 cordon run -c "cordon $nested touch ~/sibling/new"
        [ ! -e "$SIBLING/new" ]
    done
    PLAIN=kept silently cordon run cordon run --deny env=PLAIN -c 'echo "${PLAIN-unset}"'
    [ "$output" = unset ]
}

@test "a nested run goes ahead only if the outer one holds its denials" {
    silently cordon run cordon run --deny write=~/sibling --deny connect=example.com true
    silently cordon run --preset dotenv --deny 'exec=git push' \
        cordon run --preset dotenv --deny 'exec=git push' true
    silently cordon run --preset readonly cordon run --preset readonly true

    run -125 cordon run cordon run --deny write=./ran touch ran
    contains "$output" ./ran
    run -125 cordon run cordon run --deny 'exec=git push' touch ran
    run -125 cordon run --preset dotenv --allow read=./.env cordon run --preset dotenv touch ran
    run -125 cordon run --allow 'connect=*:443' cordon run --deny connect=example.com touch ran
    run -125 cordon run cordon run --fail-on-denial touch ran
    run -125 cordon audit cordon run touch ran
    [ ! -e ran ]

    run -0 cordon run cordon run --best-effort --deny write=./ran touch ran
    contains "$output" "cannot add"
    [ -e ran ]
}

@test "SQLite's temporary files need no rule, and the user's own choice of place stands" {
    need sqlite3
    unset SQLITE_TMPDIR
    silently cordon run -- sqlite3 db 'pragma temp_store = file; pragma temp.cache_size = 1;
        create temp table t as select zeroblob(4000000); select count(*) from t'
    [[ $output == 1 ]]
    SQLITE_TMPDIR=$PWD silently cordon run -- printenv SQLITE_TMPDIR
    [[ $output == "$PWD" ]]
    TMPDIR=/tmp run -1 cordon run -- printenv SQLITE_TMPDIR
    run -1 cordon run --allow write=/var/tmp -- printenv SQLITE_TMPDIR
}
