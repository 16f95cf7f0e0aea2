#!/usr/bin/env bats
# Files that version 0.1.0 wrote are still read whole, and mean what they meant.
# shellcheck disable=SC2016,SC2030,SC2031,SC2088 # inner shells expand their own words; bats sets $output

load scratch
load ../report/records

FIXTURES=$SOURCE/tests/released/0.1.0

setup() {
    scratch_setup
    need python3 jq
    unset "${!CLAUDE@}" CODEX_HOME GEMINI_CLI_HOME CRUSH_GLOBAL_CONFIG OPENCODE GOOSE_SHELL CORDON_AGENT
    # The agents' settings name the installation.
    cp -R "$BUILD"/{bin,lib} "$SCRATCH"
    PATH=$SCRATCH/bin:$PATH
    python3 "$SOURCE/tests/released/restore.py" "$FIXTURES" "$SCRATCH"
    mkdir data "$HOME/named"
    STATE=$HOME/.local/state/cordon
}

run_id() { jq -r 'select(.type == "start").run' "$FIXTURES/run-$1.jsonl"; }

@test "the policy that init wrote is valid, with its preset and its registry" {
    run -1 cordon why --policy /dev/null write ~/go/pkg/mod/x
    silently cordon why --policy "$FIXTURES/init.ini" write ~/go/pkg/mod/x
    silently cordon why --policy "$FIXTURES/init.ini" connect modules.example.com:443
}

@test "the rules that allow and learn wrote are in force, by the trust record" {
    silently cordon run -- mkdir ~/'allowed dir' ~/learned ~/mine
    silently cordon why connect example.com:443
    run -1 cordon run -- mkdir ~/other
    rm -r "$STATE/trust"
    run -1 cordon why write ~/learned/file
    run -0 cordon why write ~/mine/file
}

@test "allow adds to such a policy, which loses no line and stays trusted" {
    cordon allow 'write=~/new'
    grep -vF '~/new' .cordon.ini | diff - "$FIXTURES/project.ini"
    silently cordon run -- mkdir ~/new ~/learned
}

@test "stored runs are listed, and every field of every record is read" {
    silently cordon log --json
    same "$(jq -r .run <<<"$output")" "$(for number in 1 2 3 4; do run_id $number; done)"
    local file
    for file in "$STATE"/runs/*.jsonl; do
        silently cordon log --json "$file"
        jq -es --slurpfile old "$file" 'length == ($old | length) and
            ([., $old] | transpose | all(.[0] + .[1] == .[0]))' <<<"$output"
    done
}

@test "why, learn and check act on stored runs" {
    silently cordon why
    contains "$output" '--allow write=~/sibling/denied'
    contains "$output" '~/sibling/odd\x0a\xff'
    run -1 cordon check --deny 'exec=true' --against "$(run_id 2)"
    contains "$output" 'Newly denied: 1 call'
    cordon learn --write "$(run_id 3)"
    silently cordon run -- touch ../sibling/denied $'../sibling/odd\n\xff'
}

@test "sessions keep their workspaces and their answers, until they are stopped" {
    touch data/{a,b}
    cd "$SIBLING"
    silently cordon run --session named -- touch ~/named/file
    run -1 cordon run --session found -- touch file
    cd "$WORKSPACE"
    silently cordon run --session found --ask delete=./data --ask-command false -- rm data/a
    cordon stop --session found
    run -1 cordon run --session found --ask delete=./data --ask-command false -- rm data/b
    [[ -e data/b ]]
}

# Runs a command as an agent would, which must be confined.
confines() {
    run -1 "$@"
    contains "$output" 'cordon: denied delete ~/sibling/file'
    [[ -e $SIBLING/file ]]
}

@test "the hooks and shells that setup wrote still confine commands" {
    local command='rm ~/sibling/file' file hook shell
    for file in .codex/hooks.json .gemini/settings.json .config/crush/crush.json; do
        hook=$(jq -er '.. | .command? // empty' "$HOME/$file")
        silently sh -c "$hook" < <(jq -n --arg command "$command" '{session_id: "s", tool_input: {$command}}')
        confines bash -c "$(jq -r '.. | .command? // empty' <<<"$output")"
    done
    confines "$(jq -r .env.CLAUDE_CODE_SHELL_PREFIX ~/.claude/settings.json)" "$command"
    shell=$(sed "s|.*=/var/tmp/cordon-fixture|$SCRATCH|" "$FIXTURES/goose.txt")
    for shell in "$shell" "$(jq -r .shell ~/.config/opencode/opencode.json)"; do
        confines "$shell" -c "$command"
    done
    bash -c "$command"
}

@test "setup --remove takes out all that setup wrote" {
    local entry
    for entry in claude:.claude codex:.codex gemini:.gemini opencode:.config/opencode crush:.config/crush; do
        grep -rq cordon "$HOME/${entry#*:}"
        cordon setup --remove "${entry%:*}"
        run ! grep -rq cordon "$HOME/${entry#*:}"
    done
}
