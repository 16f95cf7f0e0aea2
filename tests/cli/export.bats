#!/usr/bin/env bats
# cordon export: another tool's settings keep each denial, or the command says that they do not.
# shellcheck disable=SC2154,SC2016 # bats sets stderr, and jq expands its own variables

load scratch

FORMATS=(srt claude codex cursor)

# The effects that are reported for the rule with this text.
effects() {
    cordon export --json --policy p.ini --format "$1" |
        jq -r --arg text "$2" '[.differences[] | select(.rule.text == $text).effect] | sort | join(",")'
}

settings() {
    cordon export --policy p.ini --format "$1" 2>/dev/null
}

@test "every built-in denial stands in the settings or is reported" {
    git init -q
    cordon check --json >check.json
    for format in "${FORMATS[@]}"; do
        cordon export --json --format "$format" >export.json
        # Outside the workspace nothing is writable, so those denials hold with no word.
        run -0 jq -r --slurpfile export export.json --arg home "$HOME" --arg workspace "$PWD" '
            $export[0] as $export | [$export.differences[] | select(.effect == "looser").rule.pattern] as $named
            | .rules[] | select(.verdict == "deny" and .op != "undo")
            | select(.op != "write" or (.pattern | startswith($workspace))) | .pattern
            | select(IN($named[]) | not) | ltrimstr($workspace + "/") | ltrimstr($home)
            | select(any(., sub("^(?<top>[^/]+)/.*"; .top); . as $name | $export.settings | contains($name + "\"")) | not)' check.json
        [ -z "$output" ]
    done
    run -0 --separate-stderr cordon export --format cursor
    contains "$stderr" 'looser: it has no setting that denies a path'
    # shellcheck disable=SC2088 # it is text
    contains "$stderr" '~/.aws'
    jq -e '.type == "workspace_readwrite"' <<<"$output"
}

@test "what a tool cannot say is named, with its effect" {
    cat >p.ini <<'EOF'
[policy]
container = debian
[limits]
time = 10m
memory = 4G
processes = 512
[read]
deny = ~/sibling
ask = ~/notes
mask = ./.env
[write]
deny = ./gen
allow = ./gen/cache
deny = **/*.lock
[delete]
deny = ./data
[exec]
deny = git push
[connect]
allow = a.example.test:443
[listen]
deny = localhost:80
[env]
deny = PLAIN
set = CI=1
[http]
deny = * a.example.test/admin
EOF
    while IFS='|' read -r rule expected; do
        [ "$(for format in "${FORMATS[@]}"; do printf '%s|' "$(effects "$format" "$rule")"; done)" = "$expected" ]
    done <<'EOF'
deny = ~/sibling||||looser|
ask = ~/notes|stricter|stricter|stricter|looser,stricter|
mask = ./.env|stricter|stricter|stricter|looser|
allow = ./gen/cache|stricter|stricter|||
deny = **/*.lock|looser|looser|looser|looser|
deny = ./data|looser|looser|looser|looser|
deny = git push|looser|looser|looser|looser|
allow = a.example.test:443|||looser|looser|
deny = localhost:80|looser|looser|looser|looser|
deny = PLAIN||||looser|
set = CI=1|left out|left out|left out|left out|
deny = * a.example.test/admin||looser|looser|looser|
EOF
    run -0 cordon export --policy p.ini --format srt
    contains "$output" $'\n    time\n    memory\n    processes\n    container\n'
    contains "$output" '[delete] deny = ./data'
    settings claude | jq -e '.permissions.deny | contains(["Bash(git push *)", "Read(~/sibling)", "Edit(/gen)"])'
    settings codex | grep -qx 'network_proxy = true'
}

@test "a secret is masked by srt, and withheld by the others" {
    printf '%s\n' '[connect]' 'allow = a.example.test' '[secret]' 'inject = PLAIN a.example.test' \
        'inject = OTHER b.example.test' '[http]' 'deny = * a.example.test' 'allow = GET a.example.test' >p.ini
    settings srt | jq -e '(.credentials.envVars | contains([{name: "OTHER", mode: "deny"},
        {name: "PLAIN", mode: "mask", injectHosts: ["a.example.test"]}]))
        and .network.tlsTerminate == {} and .network.denyWrite == ["a.example.test"]'
    settings claude | jq -e '.sandbox.credentials.envVars | contains([{name: "PLAIN", mode: "deny"}])'
    settings codex | grep -q '^exclude = .*"PLAIN"'
    [ "$(effects codex 'inject = PLAIN a.example.test')" = stricter ]
    [ "$(effects cursor 'inject = PLAIN a.example.test')" = looser ]
}

@test "an allow is not exported where the tool would make more of it" {
    ln -s "$SIBLING" link
    printf '%s\n' '[write]' 'allow = ./link' 'allow = ~/.config' '[exec]' 'allow = make' >p.ini
    for format in "${FORMATS[@]}"; do
        run -0 settings "$format"
        lacks "$output" link
        lacks "$output" make
    done
    lacks "$output" .config
    printf '[write]\nallow = ~/sibling\n[connect]\nallow = a.example.test\n' >.cordon.ini
    run -0 --separate-stderr cordon export --format srt
    lacks "$output" sibling
    lacks "$output" a.example.test
}

@test "text stays text" {
    need python3
    cat >p.ini <<'EOF'
[read]
deny = ./a\"\x20=\x20\"write
deny = ./b\x0a\[x]\x1b\[2J
deny = ./c\xff
deny = ./d\*\\
deny = ./e)
deny = ./é
EOF
    for format in "${FORMATS[@]}"; do
        run -0 cordon export --policy p.ini --format "$format"
        lacks "$output" $'\033'
        [ "$(effects "$format" 'deny = ./c\xff')" = looser ]
    done
    settings srt | jq -e '.filesystem.denyRead | index("./a\" = \"write") and index("./é")
        and index({path: "./d*\\", literal: true})'
    [ "$(effects claude 'deny = ./e)')" = looser ]
    python3 -c 'import tomllib' || skip "Python has no tomllib before 3.11"
    settings codex | python3 -c 'import sys, tomllib
paths = tomllib.load(sys.stdin.buffer)["permissions"]["cordon"]["filesystem"][":workspace_roots"]
assert sorted(k for k in paths if paths[k] == "deny") == ["a\" = \"write", "e)", "\xe9"], paths'
}

@test "inside a sandbox it exports the policy in force" {
    run -0 --separate-stderr cordon run --deny read=./private -- cordon export --format srt
    jq -e '.filesystem.denyRead | index("./private")' <<<"$output"
}

@test "bad usage and policies past the limits are errors" {
    run -2 cordon export
    contains "$output" '--format srt|claude|codex|cursor'
    run -2 cordon export --format toml
    contains "$output" "unknown format 'toml'"
    { echo '[read]' && printf 'deny = ./%s\n' {1..2001}; } >p.ini
    run -2 cordon export --policy p.ini --format srt
    contains "$output" 'at most 2000'
    { echo '[connect]' && printf 'allow = a.test:%s\n' {1..101}; } >p.ini
    run -2 cordon export --policy p.ini --format srt
    contains "$output" 'more than 100 ports'
}
