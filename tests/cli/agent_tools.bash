# Calls `cordon hook` as an agent does around its own tools.
# shellcheck shell=bash
# shellcheck disable=SC2016 # jq expands the names

# shellcheck source=tests/cli/scratch.bash
source "${BASH_SOURCE[0]%/*}/scratch.bash"

setup() {
    scratch_setup
    unset "${!CLAUDE@}" "${!COPILOT@}" "${!CURSOR@}" CORDON_AGENT
    need jq
    AGENT=claude
    mkdir -p "$HOME/.config/cordon"
    printf '[read]\ndeny = **/.env\n' >"$HOME/.config/cordon/policy.ini"
    echo KEY=dummy-secret >.env
    echo one >file
}

teardown() {
    end_job "${WATCHER-}"
    scratch_teardown
}

rules() { printf '%s\n' "$@" >>"$HOME/.config/cordon/policy.ini"; }

# Usage: hook EVENT [TOOL ARGUMENTS-AS-JSON]. The event is "" before a tool.
hook() {
    local form='{"session_id":"s","cwd":"%s","tool_name":"%s","tool_input":%s}'
    [[ $AGENT != cursor ]] || form=${form/session_id/conversation_id}
    [[ $AGENT != copilot ]] || form='{"sessionId":"s","cwd":"%s","toolName":"%s","toolArgs":%s}'
    # shellcheck disable=SC2059
    printf "$form" "$PWD" "${2-}" "${3:-null}" | cordon hook "$AGENT" ${1:+"$1"}
}

# Usage: denied MESSAGE TOOL ARGUMENTS
denied() {
    run -0 hook "" "$2" "$3"
    contains "$output" '":"deny"'
    contains "$output" "cordon: denied $1"
}

passed() {
    run -0 hook "" "$@"
    [[ -z $output ]] || contains "$output" "no reply"
}

patch() { jq -n '{command: (["*** Begin Patch"] + $ARGS.positional + ["*** End Patch"] | join("\n"))}' --args -- "$@"; }

shell() { CORDON_AGENT=$AGENT cordon run --session s -- sh -c "$1"; }
