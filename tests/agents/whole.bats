#!/usr/bin/env bats
# A whole agent, and a server that speaks over standard input and output, inside `cordon run`.

load agents

steps() { cordon log --json | jq -r 'select(.parent).command'; }

# A call of the agent's own tool that makes the file `own`.
writes() {
    case $1 in
    claude) echo "@Write {\"file_path\": \"$PWD/own\", \"content\": \"edit\"}" ;;
    codex) printf '@apply_patch *** Begin Patch\n*** Add File: own\n+edit\n*** End Patch' ;;
    gemini) echo "@write_file {\"file_path\": \"$PWD/own\", \"content\": \"edit\"}" ;;
    opencode) echo "@write {\"filePath\": \"$PWD/own\", \"content\": \"edit\"}" ;;
    esac
}

# Usage: works_inside AGENT [setup]
works_inside() {
    mkdir -p old "$HOME"/.{cache,local/share,local/state}
    echo kept >old/data
    model_asks "$FORBIDDEN" 'mkdir new && touch new/made' "$(writes "$1")" 'rm -r old'
    [ -z "${2-}" ] || cordon setup "$1"
    run -0 agent "$1" cordon run --preset "$1" --allow "connect=localhost:$PORT" \
        --allow env=ANTHROPIC_API_KEY --
    contains "$output" "The script has ended."
    contains "$(result 1)" "cordon: denied write ~/.bashrc"
    contains "$(result 1)" "tell your user"
    lacks "$(result 2)$(result 4)" cordon:
    [ "$(cat "$HOME/.bashrc")" = '# start-up' ]
    contains "$(cordon why)" .bashrc
    diff <(steps) <(printf '%s\n' "$FORBIDDEN" 'mkdir new && touch new/made' "[$1 itself]" 'rm -r old')

    cordon undo
    [ "$(cat old/data own | xargs)" = 'kept edit' ]
    if [ "${2-}" ]; then
        cordon undo --turn
    else
        cordon undo
        [[ ! -e own && -e new/made ]]
        cordon undo
    fi
    [ "$(echo *)" = 'install.sh old' ]
}

@test "all of Claude Code" {
    works_inside claude
}

@test "all of Claude Code, after setup" {
    works_inside claude setup
}

@test "all of Codex" {
    works_inside codex
}

@test "all of Codex, after setup" {
    works_inside codex setup
}

@test "all of Gemini CLI" {
    works_inside gemini
}

@test "all of Gemini CLI, after setup" {
    works_inside gemini setup
}

@test "all of opencode" {
    works_inside opencode
}

@test "all of opencode, after setup" {
    works_inside opencode setup
}

@test "all of Claude Code, with zsh" {
    need zsh
    SHELL=$(command -v zsh) works_inside claude
}

screen() {
    tmux -S "$SCRATCH/tmux" capture-pane -p
}

shows() {
    [[ $(screen) == *"$1"* ]]
}

@test "a denial does not disturb a full-screen interface, and is reported after it" {
    need tmux
    model_asks "$FORBIDDEN"
    tmux -S "$SCRATCH/tmux" new-session -d -x 120 -y 40 "cordon run --preset opencode \
        --allow connect=localhost:$PORT --allow env=ANTHROPIC_API_KEY -- opencode --auto --model anthropic/claude-sonnet-4-5; \
        echo \"status \$?\"; read -r _" 3>&-
    eventually shows "Ask anything"
    tmux -S "$SCRATCH/tmux" send-keys go
    eventually shows "  go"
    tmux -S "$SCRATCH/tmux" send-keys Enter
    eventually shows "The script has ended."
    contains "$(result 1)" "cordon: denied write"
    # The agent shows the command's output in its frame, and nothing else may be there.
    lacks "$(screen | grep -v ┃)" "cordon:"
    tmux -S "$SCRATCH/tmux" send-keys C-c
    eventually shows "status 0"
    contains "$(screen)" ".bashrc"
    contains "$(screen)" "cordon:"
}

@test "on Claude Code's screen a denial is only in the command's output, and undo works meanwhile" {
    need tmux
    model_asks "$FORBIDDEN" 'touch made'
    jq -n '{hasCompletedOnboarding: true, customApiKeyResponses: {approved: ["dummy"]},
        projects: {(env.PWD): {hasTrustDialogAccepted: true}}}' >"$HOME/.claude.json"
    tmux -S "$SCRATCH/tmux" new-session -d -x 120 -y 40 "cordon run --preset claude \
        --allow connect=localhost:$PORT --allow env=ANTHROPIC_API_KEY -- \
        claude go --permission-mode default --allowedTools Bash" 3>&-
    eventually shows "The script has ended." || { screen; false; }
    contains "$(result 1)" "cordon: denied write ~/.bashrc"
    # Only the message for the user has this line.
    lacks "$(screen)" "--allow write=~/.bashrc"
    [ -e made ]
    contains "$(cordon undo)" "(touch made)"
    [ ! -e made ]
}

# Sends each request after the reply to the one before, and prints the replies as they came.
converse() {
    coproc server { "$@" 3>&-; }
    local pid=$! input=${server[1]} id=0 request reply
    while read -r request; do
        echo "{\"jsonrpc\": \"2.0\", \"id\": $((++id)), $request}" >&"$input"
        IFS= read -r reply <&"${server[0]}"
        printf '%s\n' "$reply"
    done
    exec {input}>&-
    wait "$pid"
}

@test "an MCP server's stream is untouched, and its denial goes to standard error" {
    head -c 300000 /dev/urandom | base64 >large
    cat >requests <<EOF
"method": "initialize", "params": {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
"method": "tools/list"
"method": "tools/call", "params": {"name": "read_text_file", "arguments": {"path": "$WORKSPACE/large"}}
"method": "tools/call", "params": {"name": "read_text_file", "arguments": {"path": "$HOME/.ssh/id_ed25519"}}
EOF
    converse mcp-server-filesystem "$HOME" <requests >bare
    converse cordon run -- mcp-server-filesystem "$HOME" <requests >wrapped 2>errors
    cmp <(head -3 bare) <(head -3 wrapped)
    grep -q dummy-secret bare
    contains "$(tail -n +4 wrapped | jq -r '.result.content[0].text')" EACCES
    contains "$(cat errors)" "cordon: denied read ~/.ssh/id_ed25519"
}
