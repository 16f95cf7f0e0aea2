#!/usr/bin/env bats
# The built-in lists: sign-ins, the variables that move them, and files that tools run unasked.
# shellcheck disable=SC2016,SC2030,SC2031 # the inner shell expands, and each test has its variables

load scratch

plant() {
    local file
    for file; do
        mkdir -p "$(dirname "$file")"
        echo dummy-secret >"$file"
    done
}

# The files can be read outside, and in no mode inside.
hidden() {
    local mode
    [[ $(cat "$@" | grep -c dummy-secret) -eq $# ]]
    for mode in "${MODES[@]}"; do
        run -1 cordon run "$mode" -- cat "$@"
        lacks "$output" dummy-secret
    done
}

# The files stay as they are in each mode, and change outside. Options for Cordon are in $options.
unwritable() {
    local mode script='for file; do echo changed >>"$file"; done; echo ran'
    plant "$@"
    for mode in "${MODES[@]}"; do
        run -0 cordon run "$mode" "${options[@]}" -- bash -c "$script" bash "$@"
        run -1 grep changed "$@"
    done
    bash -c "$script" bash "$@"
    [[ $(cat "$@" | grep -c changed) -eq $# ]]
}

@test "sign-ins and histories cannot be read" {
    local files=(~/.claude.json.backup{,.17} ~/.claude/backups/a ~/.codex/.credentials.json
        ~/.gemini/{mcp-oauth-tokens,gemini-credentials}.json ~/.local/share/opencode/mcp-auth.json
        ~/.m2/settings.xml ~/.gradle/gradle.properties ~/.yarnrc.yml ~/.terraformrc
        ~/.config/{sops/age/keys.txt,containers/auth.json,pypoetry/auth.toml}
        ~/.cache/huggingface/token ~/.var/app/org.mozilla.firefox/cookies ~/.copilot/config.json
        ~/.local/share/fish/fish_history ~/.{psql,mysql}_history)
    plant "${files[@]}"
    hidden "${files[@]}"
}

@test "a preset opens the sign-in that its tools need" {
    local pair
    for pair in java:.m2/settings.xml java:.gradle/gradle.properties node:.yarnrc.yml \
        python:.config/pypoetry/auth.toml terraform:.terraformrc \
        huggingface:.cache/huggingface/token claude:.claude.json.backup claude:.claude/backups/a \
        codex:.codex/.credentials.json gemini:.gemini/mcp-oauth-tokens.json \
        opencode:.local/share/opencode/mcp-auth.json; do
        plant "$HOME/${pair#*:}"
        silently cordon run --preset "${pair%%:*}" -- cat "$HOME/${pair#*:}"
        [[ $output == dummy-secret ]]
    done
}

@test "a moved sign-in is denied at both places" {
    export CLAUDE_CONFIG_DIR="$SCRATCH/a, b; [c]" CODEX_HOME=../codex GEMINI_CLI_HOME=$SCRATCH/g/ \
        GNUPGHOME=\~/keys KUBECONFIG=$SCRATCH/k1::$SCRATCH/k2 GH_CONFIG_DIR=$SCRATCH/gh \
        XDG_CONFIG_HOME=$SCRATCH/xdg
    local files=("$CLAUDE_CONFIG_DIR"/{.credentials.json,.claude.json,.claude.json.backup}
        ~/codex/auth.json "$SCRATCH"/{g/.gemini/oauth_creds.json,k1,k2,gh/a,xdg/gh/a} ~/keys/a
        ~/.claude/.credentials.json ~/.codex/auth.json ~/.gnupg/a ~/.config/gh/a)
    plant "${files[@]}"
    hidden "${files[@]}"
}

@test "an agent's preset follows its variable, but never opens the home" {
    export CODEX_HOME=$SCRATCH/codex
    plant "$CODEX_HOME/auth.json"
    silently cordon run --preset codex -c 'cp "$CODEX_HOME/auth.json" "$CODEX_HOME/state"'
    options=(--preset codex)
    unwritable "$CODEX_HOME"/{config.toml,rules/a}
    CODEX_HOME=$HOME unwritable "$SIBLING/other"
}

@test "a variable that switches a file off moves nothing" {
    HISTFILE=/dev/null KUBECONFIG=/proc/self/fd/9 GNUPGHOME='' GIT_CONFIG_GLOBAL=/dev/null \
        silently cordon run -c 'cat /dev/null >/dev/null && ls'
}

@test "files that agents, editors and Mercurial run cannot be written" {
    options=(--preset claude --preset gemini)
    unwritable .crushrc crushrc .crush/crush.json .agents/{plugins,skills}/a .hg/hgrc \
        .github/{hooks,copilot}/a .devcontainer/devcontainer.json ~/.claude/plugins/a \
        ~/.gemini/{policies/a,trustedFolders.json}
    silently cordon run -c 'mkdir .github/workflows && touch .github/workflows/a .crush/crush.db'
}

@test "credentials leave the environment, and counts of tokens stay" {
    run -0 env {API_TOKENS,DOCKER_AUTH_CONFIG,BW_SESSION,OP_SESSION_x}=dummy-secret \
        MAX_THINKING_TOKENS=7 cordon run -- env
    lacks "$output" dummy-secret
    contains "$output" MAX_THINKING_TOKENS=7
}
