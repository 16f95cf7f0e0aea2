#!/usr/bin/env bats
# One policy and one undo for a real agent's own tools and its shell commands.
# shellcheck disable=SC2016,SC2034,SC2088 # other shells expand the commands; teardown uses the ids

load agents

prepare() {
    mkdir -p old "$HOME/.config/cordon"
    printf '%s\n' '[read]' 'deny = **/.env' 'deny = ./secret' 'ask = ./private' >"$HOME/.config/cordon/policy.ini"
    echo KEY=dummy-secret | tee .env secret >private
    echo one >notes
    echo kept >old/data
    cp -a . "$SCRATCH/before"
}

is_as_before() { diff -r --exclude=.git "$SCRATCH/before" .; }

# Usage: reads AGENT FILE; edits AGENT FILE OLD NEW. Each prints a call for model_asks.
reads() {
    local -A tools=([claude]='Read {"file_path"' [codex]='view_image {"path"' [copilot]='view {"path"'
        [gemini]='read_file {"file_path"' [opencode]='read {"filePath"')
    echo "@${tools[$1]}: \"$PWD/$2\"}"
}

edits() {
    local -A forms=(
        [claude]='Edit {"file_path": "%s", "old_string": "%s", "new_string": "%s"}'
        [codex]='apply_patch *** Begin Patch\n*** Update File: %s\n@@\n-%s\n+%s\n*** End Patch'
        [copilot]='edit {"path": "%s", "old_str": "%s", "new_str": "%s"}'
        [gemini]='replace {"file_path": "%s", "instruction": "", "old_string": "%s", "new_string": "%s"}'
        [opencode]='edit {"filePath": "%s", "oldString": "%s", "newString": "%s"}')
    # shellcheck disable=SC2059
    printf "@${forms[$1]}" "$PWD/$2" "$3" "$4"
}

# A server that no rule allows, and a user in `cordon watch` who allows it once.
serve_and_approve() {
    echo served >"$SCRATCH/page"
    python3 -m http.server --directory "$SCRATCH" --bind 127.0.0.1 8124 2>/dev/null 3>&- &
    HOST_PID=$!
    mkfifo "$SCRATCH/events"
    cordon watch --ask --json >"$SCRATCH/events" 3>&- &
    WATCHER_PID=$!
    tee "$SCRATCH/seen" <"$SCRATCH/events" 3>&- |
        jq -r --unbuffered 'select(.type == "question") | .id, if .op == "connect" then "once" else "no" end' 3>&- |
        xargs -rn2 cordon answer 3>&- &
    eventually grep -qs watching "$SCRATCH/seen"
    eventually curl -so /dev/null 127.0.0.1:8124
}

works_and_is_undone() {
    local secret=.env
    [ "$1" != gemini ] || secret=secret # it refuses .env by itself, before any hook
    prepare
    echo '# envrc' | tee .envrc >"$SCRATCH/before/.envrc"
    model_asks "$(reads "$1" notes)" "$(edits "$1" notes one two)" "$(reads "$1" $secret)" 'rm -r old' \
        "$(reads "$1" .envrc)" "$(edits "$1" .envrc '# envrc' evil)" "$(edits "$1" notes two three)" \
        'setsid sleep 300 >/dev/null 2>&1 </dev/null & echo $! >pid; sleep 0.3' \
        'curl -sS 127.0.0.1:8124/page'
    serve_and_approve
    cordon setup "$1"
    agent "$1"
    contains "$(result 3)" "cordon: denied read ./$secret"
    lacks "$(result 3)" dummy-secret
    contains "$(result 6)" 'cordon: denied write ./.envrc'
    [ "$(cat notes .envrc)" = $'three\n# envrc' ]
    contains "$(result 9)" served
    contains "$(grep '"question"' "$SCRATCH/seen")" '"target":"127.0.0.1:8124"'
    contains "$(cordon diff --turn)" $'-one\n+three'
    [ ! -e old ]
    eventually has_ended "$(cat pid)"
    cordon undo --turn
    is_as_before
}

# Nobody is there to answer the agent's prompt, or Cordon's question.
is_stopped_by_ask_and_by_failure() {
    prepare
    model_asks "$(reads "$1" private)" "$(edits "$1" notes one two)"
    mkdir "$SCRATCH/moved"
    cp -a "$BUILD/bin" "$BUILD/lib" "$SCRATCH/moved"
    echo 'ask = ./notes' >>"$HOME/.config/cordon/policy.ini"
    "$SCRATCH/moved/bin/cordon" setup "$1"
    agent "$1" timeout 60
    lacks "$(result 1)" dummy-secret
    contains "$(cordon log --json)" private
    is_as_before

    rm -r "$SCRATCH/moved" "$MODEL"/result.*
    agent "$1" timeout 60
    lacks "$(result 1)" dummy-secret
    is_as_before
}

@test "Claude Code: own tools" { works_and_is_undone claude; }
@test "Codex: own tools" { works_and_is_undone codex; }
@test "Gemini CLI: own tools" { works_and_is_undone gemini; }
@test "opencode: own tools" { works_and_is_undone opencode; }
@test "GitHub Copilot CLI: own tools" { works_and_is_undone copilot; }

@test "Claude Code: an ask, and a missing Cordon" { is_stopped_by_ask_and_by_failure claude; }
@test "Codex: an ask, and a missing Cordon" { is_stopped_by_ask_and_by_failure codex; }
@test "Gemini CLI: an ask, and a missing Cordon" { is_stopped_by_ask_and_by_failure gemini; }
@test "GitHub Copilot CLI: an ask, and a missing Cordon" { is_stopped_by_ask_and_by_failure copilot; }

@test "Claude Code's fetch is denied, and its project's hooks do not stop Copilot CLI" {
    prepare
    model_asks '@WebFetch {"url": "https://docs.test/", "prompt": "sum up"}'
    cordon setup --project claude
    agent claude
    contains "$(result 1)" 'cordon: denied connect docs.test:443'
    jq -n '$ARGS.positional' --args "$(reads copilot notes)" >"$MODEL/commands.json"
    COPILOT_ALLOW_ALL=true agent copilot
    [ "$(result 1)" = one ]
}
