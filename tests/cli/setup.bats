#!/usr/bin/env bats
# cordon setup: what it writes, what it keeps, and what it refuses to touch.
# shellcheck disable=SC2016,SC2154 # other shells expand the commands, and bats sets stderr

load scratch

FILES=(claude:.claude/settings.json codex:.codex/hooks.json gemini:.gemini/settings.json
    opencode:.config/opencode/opencode.json crush:.config/crush/crush.json
    cursor:.cursor/hooks.json copilot:.copilot/hooks/cordon.json)

setup() {
    scratch_setup
    unset CLAUDE_CONFIG_DIR CODEX_HOME GEMINI_CLI_HOME CRUSH_GLOBAL_CONFIG COPILOT_HOME "${!GOOSE@}"
    need jq
    mkdir "$HOME/.gemini"
    GEMINI=$HOME/.gemini/settings.json
}

@test "setup writes what --print shows, once however often it is run, and says what is not covered" {
    for entry in "${FILES[@]}"; do
        file=$HOME/${entry#*:}
        run -0 --separate-stderr cordon setup --print "${entry%:*}"
        printed=$output
        contains "$stderr" "$file"
        [ ! -e "$file" ]
        run -0 cordon setup "${entry%:*}"
        contains "$output" "Not covered"
        run -0 cordon setup "${entry%:*}"
        contains "$output" "already set up"
        [ "$(cat "$file")" = "$printed" ]
        contains "$printed" "/bin/cordon"
    done
}

@test "setup and --remove leave every other setting, and the layout, as they were" {
    for entry in "${FILES[@]}"; do
        file=$HOME/${entry#*:}
        mkdir -p "${file%/*}"
        jq -n --tab '{zeta: 0.1, alpha: "é \"x\" // y", env: {A: "b"}, hooks: {
            PreToolUse: [{hooks: [{command: "mine"}]}], BeforeTool: [{command: "mine"}]}}' |
            sed 's/$/\r/' | tee "$file" >before
        chmod 600 "$file"
        cordon setup "${entry%:*}"
        grep -q cordon "$file"
        cordon setup --remove "${entry%:*}"
        cmp before "$file"
        [ "$(find "$file" -perm 600)" ]
    done
}

@test "setup replaces the hook of another installation and keeps its neighbours" {
    jq -n '{hooks: {BeforeTool: [{hooks: [{command: "mine"},
        {command: "\"/old place/cordon\" hook gemini"}]}]}}' >"$GEMINI"
    cordon setup gemini
    run -0 jq -r '.hooks.BeforeTool[].hooks[].command' "$GEMINI"
    [ "${#lines[@]}" -eq 3 ]
    [ "${lines[0]}" = mine ]
    lacks "$output" "old place"
}

@test "settings that cannot be edited safely are left alone, and what to add is printed" {
    while IFS='|' read -r text cause; do
        printf '%s\n' "$text" | tee "$GEMINI" >before
        run -2 --separate-stderr cordon setup gemini
        contains "$stderr" "$cause"
        jq -e .hooks.BeforeTool <<<"$output"
        cmp before "$GEMINI"
    done <<'EOF'
{"theme": |settings.json:2:0: not valid JSON
{"a": 1, "a": 2}|duplicate
["list"]|one object
{"hooks": []}|'hooks' should be an object
{"hooks": {"BeforeTool": "x"}}|'BeforeTool' should be a list
EOF
}

@test "setup does not replace or remove a shell that the user chose" {
    echo '{"shell": "/bin/zsh"}' | tee opencode.json >before
    run -2 cordon setup --project opencode
    contains "$output" "already set to '/bin/zsh'"
    run -0 cordon setup --project --remove opencode
    cmp before opencode.json
    mv opencode.json opencode.jsonc
    run -2 cordon setup --project opencode
    contains "$output" "opencode.jsonc: 'shell' is already set"
}

@test "setup writes through a symlink, and takes an empty file or one with a byte order mark" {
    ln -s "$SIBLING/settings" "$GEMINI"
    for text in '' '\357\273\277{"a": 1,}'; do
        printf %b "$text" >"$SIBLING/settings"
        cordon setup gemini
        [ -L "$GEMINI" ]
        grep -q BeforeTool "$SIBLING/settings"
    done
}

@test "setup finds the project's root, and a settings directory that was moved" {
    git init -q
    mkdir deep
    cd deep
    cordon setup --project claude
    jq -e .env.CLAUDE_CODE_SHELL_PREFIX ../.claude/settings.local.json
    [ ! -e "$HOME/.claude" ]
    CODEX_HOME=$SIBLING cordon setup codex
    jq -e .hooks.PreToolUse "$SIBLING/hooks.json"
}

@test "the hook that setup writes blocks the command once Cordon is gone" {
    mkdir -p "a b'c/bin"
    cp "$BUILD/bin/cordon" "a b'c/bin"
    "a b'c/bin/cordon" setup gemini
    hook=$(jq -r '.hooks.BeforeTool[0].hooks[0].command' "$GEMINI")
    run -0 sh -c "$hook" <<<'{"tool_input": {"command": "true"}}'
    rm "a b'c/bin/cordon"
    run -2 sh -c "$hook" <<<'{"tool_input": {"command": "true"}}'
    cordon setup --remove gemini
    [ ! -e "$GEMINI" ]
}

@test "setup refuses a path that Claude Code would cut in two" {
    mkdir 'a -b'
    cp -R "$BUILD/bin" 'a -b'
    run -2 'a -b/bin/cordon' setup claude
    contains "$output" "would cut the path"
    [ ! -e "$HOME/.claude" ]
}

@test "setup refuses an unknown agent, and refuses inside a sandbox" {
    run -2 cordon setup cluade
    contains "$output" "claude, codex, gemini, opencode, goose, crush"
    run -2 cordon run -- cordon setup --project crush
    contains "$output" "sandbox"
    [ ! -e crush.json ]
}

@test "setup --project follows no link out of the project, and waits on no FIFO" {
    echo '{}' >"$SIBLING/other.json"
    for target in other.json absent.json; do
        ln -sf "$SIBLING/$target" crush.json
        run -2 cordon setup --project crush
        contains "$output" "a link to no file of this project's"
    done
    ln -s "$SIBLING" .codex
    run -2 cordon setup --project codex
    [ "$(cd "$SIBLING" && echo * "$(cat other.json)")" = 'file other.json {}' ]
    mkfifo opencode.json opencode.jsonc
    run -2 timeout 60 cordon setup --project opencode
    contains "$output" 'not a regular file'
    touch .gemini
    run -2 cordon setup --project gemini
    contains "$output" 'Not a directory'
}

# Whether the second file has all the bytes of the first, in their order.
is_subsequence() {
    perl -0777 -e '($old, $new) = <>; ($at = index($new, $_, $at) + 1) or exit 1 for split //, $old' "$@"
}

@test "setup only inserts, and --remove gives back the same bytes, however the file is laid out" {
    while read -r text; do
        for entry in "${FILES[@]}"; do
            file=$HOME/${entry#*:}
            mkdir -p "${file%/*}"
            printf %b "$text" | tee "$file" >before
            contains "$(cordon setup "${entry%:*}")" "Set up Cordon"
            contains "$(cordon setup "${entry%:*}")" "already set up"
            [[ $text != *'{'* ]] || is_subsequence before "$file"
            cordon setup --remove "${entry%:*}"
            cmp before "$file"
        done
    done <<'EOF'
{}
{\n}\n
{"a":1.50,"b":"\\u00e9}\\"","env":{"A":"b"},"hooks":{"PreToolUse":[{"command":"x"}]}}
{\n    "allow": ["a", "b"],\n\n    "env": { "A": "b" }\n}\n\n
// top\n{\n  "a": 1, // one }\n  /* two, */ "b": [2] // last\n}\n
\357\273\277{\r\n\t"hooks": {\r\n\t\t"BeforeTool": [\r\n\t\t\t{"command": "x"}, // mine\r\n\t\t],\r\n\t},\r\n}\r\n
{ // nothing yet\n}
{"a": 1 /* c */ , }

\357\273\277 \r\n
{"env": {}, "hooks": {}, "version": 1}
{"shell": "", "plugin": [], "hooks": {"PreToolUse": [], "preToolUse": [ ], "BeforeTool": [\n], "SessionEnd": []}}
{"env": {"CLAUDE_CODE_SHELL_PREFIX": ""}, "hooks": {\n}}
EOF
}

@test "setup follows the file's indentation, and --remove finds its setting anywhere" {
    printf '{\n\t"a": 1 // one\n}\n' >opencode.json
    cordon setup --project opencode
    printf '{\n\t"a": 1, // one\n\t"shell": "%s",\n\t"plugin": [\n\t\t"%s"\n\t]\n}\n' \
        "$BUILD/bin/cordon-bash" "$BUILD/lib/cordon/opencode.js" | cmp - opencode.json
    printf '{ // top\n  "shell": "cordon-bash", "a": 1\n}' >opencode.json
    cordon setup --project --remove opencode
    printf '{ // top\n   "a": 1\n}' | cmp - opencode.json
}

@test "--remove keeps what was added to a file that setup made" {
    cordon setup --project cursor
    jq '.hooks.stop = [{command: "mine"}]' .cursor/hooks.json >edited
    mv edited .cursor/hooks.json
    cordon setup --project --remove cursor
    [ "$(jq -c . .cursor/hooks.json)" = '{"version":1,"hooks":{"stop":[{"command":"mine"}]}}' ]
}

state_of() { cordon status --json | jq -r --arg name "$1" '.agents[] | select(.agent == $name) | .state, .warnings[]'; }

@test "released settings are stale until setup upgrades them, and Codex's trusted hook stays" {
    for entry in "${FILES[@]::5}"; do
        file=$HOME/${entry#*:}
        mkdir -p "${file%/*}"
        sed "s|/var/tmp/cordon-fixture|$BUILD|" "$SOURCE/tests/released/0.1.0/${entry%:*}.json" >"$file"
    done
    trusted=$(jq -c '.hooks.PreToolUse[0]' ~/.codex/hooks.json)
    run cordon doctor
    contains "$output" 'run: cordon setup codex'
    contains "$output" 'not set up: goose, cursor, copilot'
    for entry in "${FILES[@]::5}"; do
        cordon setup "${entry%:*}"
        cordon setup --print "${entry%:*}" >fresh
        [ "$entry" = "${FILES[1]}" ] || [ "$(jq -S . fresh)" = "$(jq -S . "$HOME/${entry#*:}")" ]
    done
    [ "$(jq -c '.hooks.PreToolUse[0]' ~/.codex/hooks.json)" = "$trusted" ]
    jq -e .hooks.UserPromptSubmit ~/.codex/hooks.json
    [ "$(state_of codex)" = set-up ]
}

@test "doctor warns of settings that could take commands out of Cordon" {
    for agent in claude codex gemini copilot; do cordon setup $agent; done
    mkdir .claude .codex .gemini
    echo '{"env": {"CLAUDE_CODE_SHELL_PREFIX": "other"}, "disableAllHooks": true}' >.claude/settings.json
    echo '{"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"command": "x"}]}]}}' >.codex/hooks.json
    echo '{"hooks": {"BeforeTool": [{"matcher": "glob", "hooks": [{"command": "x"}]}]}}' >.gemini/settings.json
    echo '{"hooks": {"preToolUse": [{"bash": "x"}]}}' >~/.copilot/hooks/other.json
    run cordon doctor
    contains "$output" '.claude/settings.json sets CLAUDE_CODE_SHELL_PREFIX too'
    contains "$output" '.claude/settings.json turns hooks off'
    contains "$output" '.codex/hooks.json has another hook'
    contains "$output" 'other.json has another hook'
    lacks "$output" '.gemini/settings.json has'
}
