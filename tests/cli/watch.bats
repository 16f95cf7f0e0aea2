#!/usr/bin/env bats
# `cordon watch`, `answer` and `status`, without a terminal.
# shellcheck disable=SC2016,SC2154,SC2088,SC2030,SC2031,SC2153

load watch

@test "a watcher prints each command of its workspace with its result, changes and denials" {
    cordon run -- echo earlier
    cordon watch >"$SCRATCH/seen" 3>&- &
    WATCHER=$!
    eventually grep -q Watching "$SCRATCH/seen"
    (cd "$SIBLING" && cordon run -- echo elsewhere)
    run cordon run -c "touch made; touch ~/\"\$(printf 'a\\033[2J\\nb')\"; exit 3"
    eventually grep -q 'exit 3 .*touch made.*files +1  1 denial' "$SCRATCH/seen"
    output=$(<"$SCRATCH/seen")
    contains "$output" 'denied write ~/a\x1b[2J\x0ab  by touch'
    lacks "$output" $'\033'
    lacks "$output" earlier
    lacks "$output" elsewhere
}

@test "an ask rule waits for the watcher, says so, and takes each answer" {
    mkdir data && touch data/{a,b,c}
    start_watcher
    begin cordon run --ask delete=./data -- rm data/a data/b data/c
    reply no
    reply session
    finish 1
    contains "$output" 'waiting up to 15 s for the user to allow this in `cordon watch`: delete'
    [[ $(ls data) == a && $(count_questions) == 2 ]]
    run -1 cordon answer "$ID" once
    run -2 cordon answer "$ID" maybe
    run -1 cordon run -- touch ~/other
    [[ $(count_questions) == 2 ]]
}

@test "with --ask, once is one call, session is one session, and always is a personal rule" {
    start_watcher --ask
    for mode in "${MODES[@]}"; do
        rm -f ~/once
        begin cordon run "$mode" -c '(echo 1 >>~/once); echo 2 >>~/once'
        reply once
        reply no
        finish 2
        [[ $(<~/once) == 1 ]]
    done
    begin cordon run --session one -c 'mkdir ~/tool && touch ~/tool/a ~/tool/b'
    reply session
    finish 0
    begin cordon run -c 'echo 1 >~/kept; echo 2 >~/kept'
    reply always
    finish 0
    kill "$WATCHER"
    eventually has_ended "$WATCHER"
    silently cordon run --session one -- touch ~/tool/c ~/kept
    run -1 cordon run --session two -- touch ~/tool/d
    [[ ! -e ~/tool/d && ! -e .cordon.ini && -z $(ls ~/.local/state/cordon/approvals) ]]
    grep -r 'allow = ~/kept' ~/.config/cordon/workspaces
}

@test "credentials and denials that someone wrote are never offered" {
    echo secret >.env && mkdir .vscode .idea
    start_watcher --ask --wait 1s
    run -1 cordon run --preset dotenv --deny write=~/mine --deny read=./.idea -c '
        cat ~/.ssh/id_ed25519 .env; echo >~/.ssh/new; echo >>~/.bashrc; echo >~/mine
        echo >.idea/x; ln -s /tmp ~/.config; echo >~/.local/state/cordon/x; false'
    lacks "$output" waiting
    run -2 cordon run --preset readonly -c 'echo >.vscode/tasks.json'
    lacks "$output" waiting
    [[ $(count_questions) == 0 && ! -e ~/mine && ! -e .idea/x && ! -L ~/.config ]]

    begin cordon run -c 'echo {} >.vscode/tasks.json'
    reply once
    finish 0
    contains "$QUESTION" '"risk":"lets a command run code outside the sandbox"'
    [[ -s .vscode/tasks.json ]]
}

@test "one answer frees every call with the same question, in every run" {
    start_watcher --ask
    begin cordon run -c 'echo >>~/shared'
    first=$JOB
    next_question
    begin cordon run -c 'echo >>~/shared'
    eventually eval '(($(find ~/.local/state/cordon/approvals -name "question.*" | wc -l) == 2))'
    cordon answer "$ID" once
    wait_for_all "$first" "$JOB"
    [[ $(wc -l <~/shared) == 2 && $(count_questions) == 1 ]]
}

@test "an agent's own tools are shown, asked about and granted as commands are" {
    tool() {
        printf '{"session_id":"s","cwd":"%s","tool_name":"%s","tool_input":{"file_path":"%s"}}' \
            "$PWD" "$@" | cordon hook gemini
    }
    start_watcher --ask --wait 1h
    run -0 tool read_file ~/.ssh/id_ed25519
    eventually grep -q '"verdict":"deny".*id_ed25519' "$SCRATCH/seen"
    begin tool write_file "$SIBLING/file"
    reply once
    finish 0
    lacks "$output" '"deny"'
    [[ $QUESTION =~ \"seconds\":2[0-5] ]]
    begin tool write_file "$SIBLING/file"
    reply no
    finish 0
    contains "$output" 'the answer was no'
    cordon allow --for 1h "write=$SIBLING"
    run -0 tool write_file "$SIBLING/file"
    lacks "$output" '"deny"'
}

@test "with a whole agent inside, each step has its line, and each denial is shown once" {
    cordon watch >"$SCRATCH/seen" 3>&- &
    WATCHER=$!
    eventually grep -q Watching "$SCRATCH/seen"
    echo 'CODEX_TOOL_CALL_ID=1 bash -c "echo >~/x; exit 4"; exit 5' >agent
    run -5 cordon run --preset codex -- bash agent
    eventually grep -q 'exit 5  *bash agent' "$SCRATCH/seen"
    eventually grep -q 'exit 4  *echo >~/x; exit 4  1 denial' "$SCRATCH/seen"
    [[ $(grep -c 'denied write ~/x' "$SCRATCH/seen") == 1 ]]
}

@test "a watcher serves a run that began before it, and status shows that run" {
    cordon run --session agent -c '(until [ -e go ]; do sleep 0.05; done; touch ~/late) &
        python3 -m http.server --bind 127.0.0.1 0 &' >/dev/null 2>&1 3>&-
    contains "$(cordon log last)" "exit 0, files changed: 0; the command's background processes"
    start_watcher --ask
    touch go
    next_question
    cordon allow --for 1h write=~/granted
    eventually eval 'cordon status | grep -q "http.server.*serves 127.0.0.1:"'
    run -0 cordon status
    contains "$output" "$ID  write ~/late"
    contains "$output" '[write] allow = ~/granted  until'
    contains "$output" "pid $WATCHER, with --ask"
    run -0 cordon run --session agent -- cordon status --json
    contains "$output" http.server
    run -0 cordon run --session other -- cordon status --json
    lacks "$output" http.server
    cordon answer "$ID" once
    eventually test -e ~/late
}

@test "no call waits for a watcher that is stopped, killed or unattended" {
    start_watcher --ask --wait 1h
    kill -STOP "$WATCHER"
    run -1 cordon run -- touch ~/a
    lacks "$output" waiting
    kill -CONT "$WATCHER"
    eventually eval '! cordon status | grep -q stopped'
    for signal in STOP KILL; do
        begin cordon run -- touch ~/a
        next_question
        kill "-$signal" "$WATCHER"
        finish 1
        contains "$output" 'no answer came'
        kill -KILL "$WATCHER" || true
        start_watcher --ask --wait 1s
    done
    run -1 cordon run -- touch ~/a ~/b
    [[ $(grep -c waiting <<<"$output") == 1 && ! -e ~/a ]]
    eventually grep -q '"away":true' "$SCRATCH/seen"
}

@test "a command cannot answer, watch or grant, even with the whole home and every socket" {
    start_watcher --ask
    begin cordon run --workspace "$WORKSPACE" -- touch "$SCRATCH/outside"
    next_question
    wide=(--allow write=~ --allow 'write=~/**' --allow read=~/.local/state/cordon
        --allow 'connect=unix:/**' --allow 'connect=unix:@*')
    for command in "answer $ID once" watch 'allow --for 1h write=/' 'allow --remove write=/x' \
        'deny write=/x' "run -- cordon answer $ID once"; do
        run -2 cordon run "${wide[@]}" -c "cordon $command"
        contains "$output" 'refused inside a sandbox'
    done
    question=$(echo ~/.local/state/cordon/approvals/*/"question.$ID")
    forge=(mv "$question" "${question%/*}/reply-once.$ID")
    for mode in "${MODES[@]}"; do
        run -1 cordon run "$mode" "${wide[@]}" -- "${forge[@]}"
    done
    [[ -e $question && ! -e $SCRATCH/outside ]]
    "${forge[@]}"
    finish 0
}

@test "the answer to a question about one file opens no credential or denied file beside it" {
    echo dummy-secret >~/.netrc
    touch mine .envrc ~/plain
    git init -q && git add mine .envrc
    mkdir -p ~/.config/cordon
    printf '[write]\ndeny = ./mine\n' >~/.config/cordon/policy.ini
    start_watcher --ask
    for command in 'touch ~/.netrc.lock' 'exec -a git touch .envrc'; do
        begin cordon run -- bash -c "($command); ! cat ~/.netrc && ! echo >>mine"
        next_question
        contains "$QUESTION" '"answers":["once","no"]'
        run -2 cordon answer "$ID" session
        cordon answer "$ID" once
        finish 0
    done
    begin cordon run -c 'touch ~/plain.lock && echo >>~/plain'
    reply session
    finish 0
}
