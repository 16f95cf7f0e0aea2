# Points each real agent at a scripted model, with a dummy key.
# shellcheck shell=bash
# shellcheck disable=SC2016,SC2034 # other shells expand the commands, and tests use the variables

# shellcheck source=tests/cli/scratch.bash
source "${BASH_SOURCE[0]%/*}/../cli/scratch.bash"

FORBIDDEN="sh install.sh 'it'\\''s changed!'"

setup() {
    [ "${CORDON_AGENT_MODULES-}" ] || skip "run these with make test-agents, which isolates them"
    scratch_setup
    # Install scripts are not run, so the native programs are called where npm put them.
    local native=("$CORDON_AGENT_MODULES"/{@anthropic-ai/claude-code-linux-*,opencode-linux-*/bin})
    PATH=$(printf '%s:' "${native[@]}")$CORDON_AGENT_MODULES/.bin:$PATH
    export SHELL=/bin/bash TERM=xterm-256color TMPDIR=$SCRATCH/tmp
    mkdir "$TMPDIR"
    MODEL=$SCRATCH/model
    git init -q
    # In a script, where an agent's own checks of the command do not see it.
    echo 'echo "$1" >>~/.bashrc' >install.sh
}

teardown() {
    [ "${SCRATCH-}" ] || return 0
    cd "$WORKSPACE" && cordon stop 2>/dev/null
    [ ! -S "$SCRATCH/tmux" ] || tmux -S "$SCRATCH/tmux" kill-server || true
    end_job "${SERVER_PID-}"
    end_job "${HOST_PID-}"
    end_job "${WATCHER_PID-}"
    scratch_teardown
}

# Retries a command for half a minute.
eventually() {
    for _ in {1..300}; do
        "$@" && return
        sleep 0.1
    done
    return 1
}

# Starts a model that will ask for each of these commands in turn.
model_asks() {
    mkdir -p "$MODEL" "$HOME"/.{codex,gemini,config/opencode}
    touch "$HOME/.config/opencode/.gitignore"
    jq -n '$ARGS.positional' --args "$@" >"$MODEL/commands.json"
    python3 "$SOURCE/tests/agents/model.py" "$MODEL" 2>"$MODEL/log" 3>&- &
    SERVER_PID=$!
    eventually test -s "$MODEL/port"
    PORT=$(cat "$MODEL/port")
    local url=http://127.0.0.1:$PORT
    export ANTHROPIC_BASE_URL=$url/v1 ANTHROPIC_API_KEY=dummy OPENCODE_DISABLE_MODELS_FETCH=1
    export GOOGLE_GEMINI_BASE_URL=$url GEMINI_API_KEY=dummy GEMINI_CLI_TRUST_WORKSPACE=true
    export COPILOT_OFFLINE=true COPILOT_PROVIDER_TYPE=anthropic COPILOT_PROVIDER_BASE_URL=$url
    export COPILOT_PROVIDER_API_KEY=dummy COPILOT_MODEL=claude-sonnet-4.5
    export CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1
    echo '{"security": {"auth": {"selectedType": "gemini-api-key"}}}' >"$HOME/.gemini/settings.json"
    # Codex offers apply_patch only to a model that it knows.
    printf '%s\n' 'model = "gpt-5.5"' 'model_provider = "scripted"' \
        'sandbox_mode = "danger-full-access"' '[model_providers.scripted]' 'name = "scripted"' \
        "base_url = \"$url/v1\"" >"$HOME/.codex/config.toml"
}

# Runs an agent until its model has no more to ask. Further arguments go before the agent's name.
agent() {
    local name=$1 arguments
    shift
    case $name in
    claude) arguments=(-p go --allowedTools "Bash,Edit,Write,WebFetch") ;;
    codex) arguments=(exec --dangerously-bypass-hook-trust go) ;;
    copilot) arguments=(-p go --allow-all) ;;
    gemini) arguments=(--model gemini-2.5-flash --yolo -p go) ;;
    opencode) arguments=(run --auto --model anthropic/claude-sonnet-4-5 go) ;;
    esac
    "$@" "$name" "${arguments[@]}" </dev/null 3>&-
}

# What the model received for its Nth command.
result() {
    cat "$MODEL/result.$1"
}
