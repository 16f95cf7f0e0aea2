#!/usr/bin/env bats
# `cordon allow --for`, `allow --remove` and `deny`.
# shellcheck disable=SC2016,SC2154,SC2088

load watch

@test "a grant for once goes to the next run that needs it, for all of that run" {
    for mode in "${MODES[@]}"; do
        rm -rf ~/tool
        silently cordon allow --for once write=~/tool
        run -1 cordon why write ~/tool
        contains "$output" 'a grant allows it for now'
        silently cordon run "$mode" -- true
        run -1 cordon run "$mode" -- touch ~/other
        silently cordon run "$mode" -c 'mkdir ~/tool && echo >~/tool/a && mv ~/tool/a ~/tool/b'
        run -1 cordon run "$mode" -- touch ~/tool/c
        [[ $(ls ~/tool) == b ]]
    done
    [[ ! -e .cordon.ini && ! -e ~/.config/cordon ]]
}

@test "a grant for a time begins and ends within a run, and in its workspace alone" {
    begin cordon run -c 'touch began; until echo 2>/dev/null >~/a; do sleep 0.05; done
        while echo 2>/dev/null >~/a; do sleep 0.05; done; touch ended'
    eventually test -e began
    [[ ! -e ~/a ]]
    cordon allow --for 2s write=~/a env=MY_TOKEN
    run -0 env MY_TOKEN=x cordon run -- printenv MY_TOKEN
    run -1 cordon run --workspace "$SIBLING" -- touch ~/a
    eventually test -e ended
    [[ -e ~/a ]]
    run -1 env MY_TOKEN=x cordon run -- printenv MY_TOKEN
}

@test "a grant for the session goes to the latest, and ends with it" {
    run -2 cordon allow --for session write=~/a
    contains "$output" 'no session has run'
    cordon run --session old -- true
    sleep 0.02
    cordon run --session new -- true
    run -0 cordon allow --for session write=~/a
    contains "$output" 'granted for session new'
    run -1 cordon run --session old -- touch ~/a
    silently cordon run --session new -- touch ~/a
    cordon stop --session new
    run -1 cordon run --session new -- touch ~/a
}

@test "a grant lifts no deeper denial, and none of the run's options" {
    run -0 cordon allow --for 1h write=~
    contains "$output" 'opens the whole home directory'
    silently cordon run -- touch ~/a
    run -2 cordon run -c 'echo more >>~/.bashrc'
    run -1 cordon run -- cat ~/.ssh/id_ed25519
    run -1 cordon run --deny write=~ -- touch ~/b
    grant=$(echo ~/.local/state/cordon/approvals/*/timed.*)
    run -1 cordon run -- cp "$grant" "${grant%/*}/timed.99999999999.0"
    [[ $(<~/.bashrc) == '# start-up' && ! -e ~/b && $(ls "${grant%/*}") == "${grant##*/}" ]]
}

@test "a command cannot keep a granted file by a hard link" {
    cordon allow --for 1h "write=$SIBLING"
    for mode in "${MODES[@]}"; do
        run -1 cordon run "$mode" -- ln "$SIBLING/file" kept
        run -1 cordon run "$mode" -- ln "$SIBLING/file" "$SIBLING/second"
    done
    [[ $(stat -c %h "$SIBLING/file") == 1 ]]
    ln "$SIBLING/file" kept
}

@test "neither a grant nor a watcher lifts the administrator's denial" {
    need unshare
    unshare --map-root-user --mount true || skip 'there are no user namespaces'
    mkdir -p "$SCRATCH/etc/cordon"
    printf '[write]\ndeny = ~/a\n' >"$SCRATCH/etc/cordon/policy.ini"
    start_watcher --ask
    run -0 unshare --map-root-user --mount bash -ec '
        mount --bind "$1" /etc
        cordon run --session s -- true
        for span in once session 1h; do
            if cordon allow --for $span write=~/a write=~/b; then exit 1; fi
            cordon run --session s -c "echo >~/a; echo >>~/b"
        done' - "$SCRATCH/etc"
    contains "$output" 'is still denied'
    [[ ! -e ~/a && $(wc -l <~/b) == 3 && $(count_questions) == 0 ]]
}

@test "a span that cannot be read or kept is refused" {
    for span in 0s -1h soon 9999999999999999999999d; do
        run -2 cordon allow --for="$span" write=~/a
        contains "$output" 'such as 90s'
    done
    run -2 cordon allow --for once env=A
    run -2 cordon allow --for 1h listen=0.0.0.0
    run -2 cordon allow --for 1h --preset node
    [[ ! -e ~/.local/state/cordon/approvals ]]
}

@test "--remove finds a rule however it is spelled, and keeps all else and the trust" {
    printf '%s\r\n' '; mine' '[policy]' 'include = node, go ; tools' '[write]' \
        "ALLOW=$HOME/a  ; first" 'allow = ~/b' >.cordon.ini
    cordon trust --yes
    cordon allow --user write=~/a
    cordon allow --for 1h write=~/a write=~/e
    run -0 cordon allow --remove write=../a --preset go
    [[ $(grep -c '^removed from' <<<"$output") == 4 ]]
    printf '%s\r\n' '; mine' '[policy]' 'include = node ; tools' '[write]' 'allow = ~/b' | cmp - .cordon.ini
    run -1 cordon run -- touch ~/a
    silently cordon run -- touch ~/b ~/e
    run -1 cordon allow --remove write=~/a
}

@test "deny adds a denial, ends a grant of the same, and says if another rule wins" {
    echo text >notes
    cordon allow --for 1h read=./notes
    silently cordon deny read=notes
    run -1 cordon run -- cat notes
    silently cordon deny --remove read=notes
    silently cordon run -- cat notes
    cordon allow --user write=~/a
    run -1 cordon deny write=~/a
    contains "$output" 'is not denied'
    silently cordon deny --user write=~/a
    run -1 cordon run -- touch ~/a
    [[ ! -e ~/a ]]
}

@test "a grant that can end lifts no mask" {
    echo API_KEY=dummy-secret | tee .env >"$SIBLING/.env"
    mkdir -p ~/.config/cordon
    printf '[read]\nmask = ~/**/.env\n' >~/.config/cordon/policy.ini
    run -1 cordon allow --for 1m {read,write}={.,"$SIBLING"}/.env
    contains "$output" 'stays masked'
    run cordon run -c 'cat .env; mv .env moved; ln .env linked; cat moved linked - <>../sibling/.env'
    contains "$output" API_KEY=
    lacks "$output" dummy-secret
    run -0 cordon hook claude <<<'{"tool_name": "Read", "tool_input": {"file_path": ".env"}}'
    contains "$output" '"deny"'
}
