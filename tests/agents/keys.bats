#!/usr/bin/env bats
# A whole agent reaches its model with a key that its commands cannot print.

load agents

uses_unseen_key() {
    model_asks env
    export "$2=sk-dummy0123456789dummy0123456789"
    run -0 agent "$1" cordon run --preset "$1" --allow "connect=localhost:$PORT" --
    contains "$output" "The script has ended."
    contains "$(result 1)" PATH=
    lacks "$(result 1)" "${!2}"
    # The last run is the command's step, and the key is sent by the agent around it.
    run -0 cordon log "$(cordon log --json last | jq -r '.parent // empty')"
    contains "$output" "sent $2 to 127.0.0.1:$PORT"
}

@test "Claude Code's key is injected" {
    uses_unseen_key claude ANTHROPIC_API_KEY
}

@test "Gemini CLI's key is injected" {
    uses_unseen_key gemini GEMINI_API_KEY
}

@test "opencode's key is injected" {
    uses_unseen_key opencode ANTHROPIC_API_KEY
}
