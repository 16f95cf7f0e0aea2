#!/usr/bin/env bats
# The edits of an agent's own tools are steps to undo, and `--turn` takes all since a prompt.
# shellcheck disable=SC2016,SC2154,SC2034 # other shells expand the commands; helpers share variables

load agent_tools

announce() { passed Write "{\"file_path\": \"$1\", \"content\": \"$2\"}"; }

write() {
    announce "$@"
    mkdir -p "$(dirname "$1")"
    echo "$2" >"$1"
    hook after Write "{\"file_path\": \"$1\", \"content\": \"$2\"}"
}

snapshot() { find . -printf '%p %y %m %l\n' -type f -exec cat {} \; | sort; }

@test "undo --turn takes back edits and commands since the prompt, a turn at a time" {
    mkdir old
    echo kept >old/data
    ln -s file link
    first=$(snapshot)
    hook prompt
    write file 'first turn'
    second=$(snapshot)
    hook prompt
    write link 'through a link'
    shell 'echo more >>file; rm -r old'
    write new/deep/file made
    write file 'the last edit of all'
    last=$(snapshot)
    run -0 cordon diff --turn
    contains "$output" $'-first turn\n+the last edit of all'
    contains "$output" '-kept'
    contains "$(cordon log)" 'Write new/deep/file'

    silently cordon undo --turn
    [ "$(snapshot)" = "$second" ]
    cordon redo
    [ "$(snapshot)" = "$last" ]
    cordon undo --turn
    hook prompt
    shell 'cordon undo --turn'
    [ "$(snapshot)" = "$first" ]
    run -1 cordon undo --turn
}

@test "a patch that adds, moves and deletes is one step" {
    AGENT=codex
    echo gone >doomed
    ln -s file link
    before=$(snapshot)
    call=$(patch '*** Update File: file' '*** Move to: sub/moved' '*** Delete File: doomed' '*** Delete File: link')
    passed apply_patch "$call"
    mkdir sub
    mv file sub/moved
    rm doomed link
    hook after apply_patch "$call"
    cordon undo
    [ "$(snapshot)" = "$before" ]
}

@test "an edit that is not made leaves no step, whatever happens to the file next" {
    hook prompt
    announce file failed
    hook after Write '{"file_path": "file", "content": "failed"}'
    announce absent/file refused
    announce file 'by the shell'
    shell 'echo by the shell >file'
    hook prompt
    [ "$(cordon log --json | wc -l)" -eq 1 ]
    [ -z "$(ls ~/.local/state/cordon/undo/*/.edits)" ]
    cordon undo --turn
    [ "$(cat file)" = one ]
    run -1 cordon undo
}

@test "an edit whose after-hook never comes is found by the next command, edit, prompt or undo" {
    for next in "shell 'echo more >>file'" 'write file again' 'hook prompt' 'hook end' :; do
        AGENT=cursor hook prompt
        announce file 'never reported' # a try that failed
        announce file 'never reported'
        echo 'never reported' >file
        if [[ $next == *end ]]; then AGENT=codex hook end; else eval "$next"; fi
        cordon undo --turn
        [ "$(cat file)" = one ]
        run -1 cordon undo
    done
}

@test "the user's own change after a refused edit is not undone, and what was saved stays" {
    hook prompt
    announce file "the model's idea"
    echo 'my own work' >file
    run -1 cordon undo
    run -0 hook prompt
    id=$(grep -o 'cordon diff [0-9a-f]*' <<<"$output")
    run -1 cordon undo --turn
    [ "$(cat file)" = 'my own work' ]
    contains "$($id)" -one
}

@test "an edit that waits for approval outlasts other calls" {
    hook prompt
    announce file late
    shell 'touch other; echo more >>file'
    write third x
    echo 'amended by the user' >file
    hook after Write '{"file_path": "file", "content": "late"}'
    cordon undo --turn
    [ "$(cat file)" = one ]
    [ "$(ls)" = file ]
}

@test "edits of one file that are announced together, or twice, are undone without a conflict" {
    after() { hook after Write "{\"file_path\": \"file\", \"content\": \"$1\"}"; }
    for order in 'echo A >>file; after A; echo B >>file; after B' 'printf "A\nB\n" >>file; after A; after B'; do
        hook prompt
        for text in A A B; do announce file $text; done
        eval "$order; after A"
        cordon undo --turn
        [ "$(cat file)" = one ]
        run -1 cordon undo
    done
}

@test "a file that cannot be saved is named at once, and what [undo] skips is no step" {
    rules '[limits]' 'undo-file = 1K'
    write node_modules/x skipped
    run -1 cordon undo
    head -c 100000 /dev/urandom >large
    cp --reflink=always large clone 2>/dev/null && skip "a clone needs no space here"
    run -0 --separate-stderr hook "" Write '{"file_path": "large"}'
    contains "$(jq -r .systemMessage <<<"$output")" 'cannot be undone'
    echo small >large
    hook after Write '{"file_path": "large"}'
    contains "$(cordon log)" incomplete
}

@test "--turn guesses nothing for a session whose prompts were not seen" {
    hook prompt
    write file edited
    cordon run --session other -- touch made
    run -1 cordon undo --turn
    contains "$output" --whole-session
    run -2 cordon undo --turn --whole-session
    [ "$(cat file made)" = edited ]
    cordon undo --turn --session s
    [ "$(cat file made)" = one ]
}

@test "a refused edit whose lines were there already does not claim the user's change" {
    for call in 'NotebookEdit {"notebook_path": "file"}' 'Write {"file_path": "file", "content": "one"}'; do
        printf 'one\ntwo\n' >file
        hook prompt
        passed "${call%% *}" "${call#* }"
        echo 'my own work' >>file
        hook prompt
        run -1 cordon undo --turn
        grep 'my own work' file
    done
    announce file two
    echo two >file
    cordon undo --turn
    grep 'my own work' file
}

@test "a pending edit is not compared with what a new link leads to, nor held up by a FIFO" {
    mkdir sub
    echo plain >sub/id_ed25519
    mkfifo pipe
    announce pipe x
    announce sub/id_ed25519 "$(head -1 ~/.ssh/id_ed25519)"
    rm -r sub
    ln -s ~/.ssh sub
    shell true
    lacks "$(cordon log)" Write
}
