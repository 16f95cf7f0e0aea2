#!/usr/bin/env bats
# With a whole agent inside, each of its shell commands is explained, logged and undone by itself.
# A script stands for the agent: it starts shells as Codex does, and edits files itself.
# shellcheck disable=SC2016,SC2154,SC2030,SC2031 # other shells expand the commands; bats sets stderr and BEFORE

load undo

setup() {
    scratch_setup
    unset "${!CLAUDE@}" "${!CODEX@}" "${!OPENCODE@}" GOOSE_SHELL CORDON_AGENT
    need jq python3
    mkdir src
    echo one >src/a
    echo two >src/b
    BEFORE=$(snapshot)
    export TMPDIR=$SCRATCH/tmp
    mkdir "$TMPDIR"
}

teardown() {
    end_job "${AGENT-}"
    scratch_teardown
}

# Usage: agent SCRIPT [OPTION...]. In the script, `tool COMMAND` is a call of the shell tool.
agent() {
    printf '%s\n' 'tool() { CODEX_TOOL_CALL_ID=1 bash -c "$1"; }' \
        'await() { until [ -e "$TMPDIR/$1" ]; do sleep 0.01; done; }' \
        'post() { : >"$TMPDIR/$1"; }' 'export -f await post' "$1" >"$TMPDIR/agent"
    cordon run --preset codex "${@:2}" -- bash "$TMPDIR/agent" 3>&-
}

steps() { cordon log --json | jq -r "select(.parent) | ${1:-.command}"; }
step() { cordon log --json | jq -r --arg text "$1" 'select(.command // "" | startswith($text)).run'; }
has_finished() { [[ $(steps 'select(.finished).command') == *"$1"* ]]; }
whole() { cordon log --json | jq -r 'select(.parent | not).run'; }

forge() { echo "python3 $SOURCE/tests/cli/steps.py $*"; }

@test "a command's denials are in its own output, in the words that they have under setup" {
    command='cat ~/.ssh/id_ed25519; touch ~/sibling/new; exit 7'
    plain() { sed -E 's/pid [0-9]+//' "$1"; }
    CORDON_AGENT=codex cordon run -- bash -c "$command" 2>"$TMPDIR/expected" || true
    grep -q 'tell your user' "$TMPDIR/expected"
    for call in "tool '$command'" "cordon-bash -c '$command'" \
        "tool \"CORDON_AGENT=codex cordon run --session one -- bash -c '$command'\""; do
        run -0 agent "$call 2>\$TMPDIR/first; echo \$?; tool 'echo fine' >\$TMPDIR/second 2>&1" --messages none
        [ "$output" = 7 ]
        diff <(plain "$TMPDIR/expected") <(plain "$TMPDIR/first")
        [ "$(cat "$TMPDIR/second")" = fine ]
    done
    [ "$(steps .denied | xargs)" = '2 0 2 0 2 0' ]
    [ ! -e "$SIBLING/new" ]
}

@test "the whole run's log has each denial too, and names its step" {
    run -124 agent "tool 'cat ~/.ssh/id_ed25519'; true" --fail-on-denial
    [ "$(cordon log "$(whole)" --json | jq -r 'select(.verdict).step')" = "$(step cat)" ]
}

@test "commands and the agent's own edits are undone one by one, or together" {
    agent "echo edit >src/a; tool 'mkdir new; echo x >new/x; echo y >new/y'; tool 'rm new/x'
           echo again >src/a; tool 'rm -r src'; tool ls"
    [ "$(steps | cut -c1-5 | xargs -d'\n')" = '[bash mkdir rm ne [bash rm -r ls' ]
    contains "$(cordon diff "$(step 'rm new')")" -x
    cordon undo
    [ "$(cat src/a)" = again ]
    cordon undo
    [ "$(cat src/a)" = edit ]
    cordon undo
    [ "$(cat new/x)" = x ]
    cordon undo "$(whole)"
    is_as "$BEFORE"
}

@test "a later command's changes are seen in a tree that was moved in" {
    agent "tool 'mkdir \$TMPDIR/tree; echo x >\$TMPDIR/tree/x; mv \$TMPDIR/tree .'; tool 'rm tree/x'"
    cordon undo
    [ "$(cat tree/x)" = x ]
}

@test "steps are undone from outside and from inside while the agent runs" {
    agent "tool 'rm src/a'; tool 'cordon undo'; tool 'rm src/b'; echo edit >>src/a; await done" &
    AGENT=$!
    eventually has_finished '[bash itself]'
    [ "$(cat src/a)" = $'one\nedit' ]
    cordon undo
    cordon undo
    is_as "$BEFORE"
    touch "$TMPDIR/done"
    wait "$AGENT"
}

@test "parallel commands keep their own denials and changes" {
    agent "tool 'exec >log; echo 1; post a; await b; echo 2; rm src/a; cat ~/.ssh/*; post c' 2>\$TMPDIR/one &
           tool 'await a; echo x >x; post b; await c; rm src/b; rm ~/sibling/file' 2>\$TMPDIR/two; wait"
    [ "$(grep -ho 'denied [a-z]*' "$TMPDIR"/{one,two} | xargs)" = 'denied read denied delete' ]
    cordon undo "$(step exec)"
    [ "$(echo * src/*)" = 'src x src/a' ]
    cordon undo
    is_as "$BEFORE"
}

@test "parallel commands that pass a file between them lose nothing" {
    agent "tool 'echo x >p; post a; await b; mv p q; post c; await d; echo z >r' &
           tool 'await a; mv src/a p; post b; await c; mv q r; rm -r src; post d'; wait"
    cordon undo --whole-session
    is_as "$BEFORE"
}

@test "a background process's changes are not put down to a later command" {
    agent "tool '(await a; rm src/a; post b) &'; tool 'post a; await b; rm src/b'"
    cordon undo "$(step '[background processes]')"
    [ "$(ls src)" = a ]
    cordon undo "$(step post)"
    is_as "$BEFORE"
}

@test "a step passes on signals, and a killed one is ended and can be undone" {
    run -0 agent 'for signal in TERM KILL; do
        CODEX_TOOL_CALL_ID=1 bash -c "echo \$\$ >$signal; post $signal; exec sleep 100" &
        await $signal; kill -$signal $!; wait $!; echo "status $?"; done; tool true'
    contains "$output" 'status 143'
    contains "$output" 'status 137'
    [ "$(steps .status | xargs)" = '143 137 0' ]
    cordon undo "$(whole)"
    is_as "$BEFORE"
}

@test "a command keeps its input, name and arguments, and its own shells are no steps" {
    run -0 agent "echo in | tool 'cat; echo \$0 \$#; bash -c \"echo inner\"; cordon run -c true'
                  bash -c 'echo \$0 \$#'"
    [ "$(xargs <<<"$output")" = 'in bash 0 inner bash 0' ]
    [ "$(steps | wc -l)" = 1 ]
}

@test "other runs have no steps, and a dry run still puts everything back" {
    cordon run -- env CODEX_TOOL_CALL_ID=1 cordon-bash -c true
    agent "tool 'rm src/a'; rm src/b" --dry-run
    is_as "$BEFORE"
    [ -z "$(steps)" ]
    run -0 agent "tool 'cat ~/.ssh/*' 2>&1; true" --no-undo --messages none
    contains "$output" 'cordon: denied read'
}

@test "a git command that is denied a file is put back within its step, and the model is told" {
    git init -q && git add . && git commit -qm first
    git checkout -qb other && echo new | tee src/a >src/b && git commit -qam second && git checkout -q main
    agent "echo x >own; tool 'git checkout other' 2>\$TMPDIR/out; true" --deny write=./src/b
    contains "$(cat "$TMPDIR/out")" 'git was stopped'
    [ "$(cat src/a)" = one ]
}

@test "a forged boundary does not expose a deleted file's saved content" {
    agent "$(forge overwrite_deleted)"
    cordon undo --whole-session
    is_as "$BEFORE"
}

@test "malformed and misplaced step questions are refused" {
    agent "$(forge malformed)"
    [ -z "$(steps)" ]
}

@test "random changes by interleaved steps are undone exactly" {
    for seed in $(seq "${CORDON_SEEDS:-4}"); do
        echo "seed $seed"
        agent "$(forge interleave "$seed")"
        cordon undo --whole-session >/dev/null
        is_as "$BEFORE"
    done
}

@test "later steps do not push out earlier ones, and share one limit on size" {
    head -c 300000 /dev/zero >large
    BEFORE=$(snapshot)
    run -0 agent "tool 'rm -r src'; for i in 1 2 3 4 5 6; do tool 'echo >>large'; done" --limit undo-size=1M
    contains "$output" 'has used all of undo-size'
    [ "$(steps .undo | xargs)" = 'complete complete complete complete incomplete incomplete incomplete' ]
    cordon undo "$(step rm)"
    [ "$(cat src/a)" = one ]
}

@test "a prompt's hook inside starts a turn" {
    prompt="echo '{\"hook_event_name\": \"UserPromptSubmit\", \"session_id\": \"1\"}' | cordon hook codex prompt"
    agent "$prompt; echo first >src/a; $prompt; echo second >src/a; tool 'rm src/b'"
    cordon undo --turn
    [ "$(cat src/a src/b | xargs)" = 'first two' ]
}

@test "a host that the proxy refuses is explained to its command" {
    need curl
    agent "tool 'curl -s https://denied.test/' 2>\$TMPDIR/out; true" --allow connect=other.test:443
    contains "$(cat "$TMPDIR/out")" 'cordon: denied connect denied.test:443'
}

@test "a watcher shows each step, and each denial once" {
    cordon watch >"$TMPDIR/seen" 3>&- &
    AGENT=$!
    eventually grep -q Watching "$TMPDIR/seen"
    agent "tool 'cat ~/.ssh/id_ed25519'; tool 'rm src/a'"
    eventually grep -q 'exit 0 .* rm src/a  files -1' "$TMPDIR/seen"
    eventually grep -q "$(whole)  exit 0" "$TMPDIR/seen"
    [ "$(grep -c 'denied read' "$TMPDIR/seen")" = 1 ]
}

@test "writes to a file that stays open from one step to the next are undone" {
    for script in 'exec 5<>src/a; tool true; echo bad >&5' \
        'exec 5<>src/a; tool "mv src moved"; echo bad >&5; tool "mv moved src"' \
        'rm -f "$TMPDIR"/[ab]; tool "(await a; echo more; post b) >log &"; tool "post a; await b"'; do
        agent "$script"
        [ "$(snapshot)" != "$BEFORE" ]
        cordon undo --whole-session
        is_as "$BEFORE"
    done
    contains "$(steps)" '[files left open]'
}

@test "parallel commands that change a file by two of its names are undone in order" {
    ln src/a link
    BEFORE=$(snapshot)
    agent "tool 'echo 1 >>src/a; post a; await b; echo x >c' & tool 'await a; echo 2 >>link; post b'; wait"
    cordon undo "$(whole)"
    is_as "$BEFORE"
}

@test "a directory in which later steps will not be seen is named" {
    mkdir node_modules
    run -0 agent "tool 'mv node_modules old' 2>\$TMPDIR/out"
    contains "$output" "later commands' changes in $PWD/old are not seen"
    contains "$(cat "$TMPDIR/out")" 'are not seen'
    [ "$(cordon log --json | jq -r 'select(.parent | not).undo')" = incomplete ]
}

@test "a notice goes to the command that caused it" {
    head -c 3000 /dev/zero >large
    agent "tool 'rm src/a; post a; await b; echo >>large; post c' 2>\$TMPDIR/one &
           await a; tool 'rm src/b; post b; await c' 2>\$TMPDIR/two; wait" --limit undo-file=1K
    contains "$(cat "$TMPDIR/one")" 'cannot save'
    [ ! -s "$TMPDIR/two" ]
}

@test "undoing a whole agent names a step that has been pruned" {
    agent "tool 'rm src/a'; tool 'rm src/b'"
    rm -r "${XDG_STATE_HOME:-$HOME/.local/state}"/cordon/undo/*/*.2
    run -0 cordon undo "$(whole)"
    contains "$output" "run $(step 'rm src/a') is left out"
}

@test "learn takes all of a whole agent's denials" {
    agent "tool 'touch ~/first'; tool 'touch ~/second'; true"
    run -0 cordon learn
    contains "$output" /first
    contains "$output" /second
}

@test "a step is not told of the processes outside the sandbox" {
    cordon run --preset codex -- python3 "$SOURCE/tests/cli/steps.py" denied
    [ "$(cordon log "$(steps .run)" --json | jq -c 'select(.verdict) | .chain // []')" = '[]' ]
}

@test "a shell that is started by a descriptor runs" {
    run -0 agent "$(forge by_descriptor)"
    [ "$output" = ran ]
}

@test "a git command whose changes are in two journals is not said to be put back" {
    echo three >src/c
    git init -q && git add . && git commit -qm first
    git checkout -qb other && echo new | tee src/{a,b} >src/c && git commit -qam second && git checkout -q main
    git config filter.slow.smudge ': >$TMPDIR/a; until [ -e $TMPDIR/c ]; do sleep 0.01; done; cat'
    echo 'src/b filter=slow' >.git/info/attributes
    run -0 agent "tool 'git checkout other & await a; git tag t; echo 1 >x; post b; wait' &
                  tool 'await b; echo 2 >x; post c'; wait" --deny write=./src/c
    contains "$output" 'its other changes cannot be put back'
}

@test "the wait for a watcher is in the command's own output" {
    cordon watch --json --wait 1s >"$TMPDIR/seen" 3>&- &
    AGENT=$!
    eventually grep -q watching "$TMPDIR/seen"
    agent "tool 'rm src/a' 2>\$TMPDIR/out; true" --ask delete=./src/a
    contains "$(cat "$TMPDIR/out")" 'waiting up to 1 s'
}

@test "past the last journal, a turn is refused and the whole run is undone" {
    [ -n "${CORDON_SLOW-}" ] || skip 'takes 20 s; set CORDON_SLOW=1'
    agent "$(forge flood 2010); rm src/a"
    run ! cordon undo --turn
    contains "$output" 'turns cannot be told apart'
    cordon undo "$(whole)"
    is_as "$BEFORE"
}
