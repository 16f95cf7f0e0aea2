#!/usr/bin/env bats
# An agent's own tools get the verdicts, messages and records of its shell commands.
# shellcheck disable=SC2016,SC2154,SC2088,SC2030,SC2031,SC2034 # messages are literal, and the helpers share variables

load agent_tools

@test "each agent is refused a denied file in its own form, and left alone otherwise" {
    while read -r AGENT tool field expected; do
        denied 'read ./.env' "$tool" "{\"$field\": \".env\"}"
        [ "$(jq -c '(.. | strings | select(startswith("cordon"))) = 0' <<<"$output")" = "$expected" ]
        run -0 hook "" "$tool" "{\"$field\": \"file\"}"
        [[ -z $output || $AGENT$output == 'cursor{"permission":"allow"}' ]]
    done <<'EOF'
claude Read file_path {"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"deny","permissionDecisionReason":0}}
codex view_image path {"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"deny","permissionDecisionReason":0}}
gemini read_file file_path {"decision":"deny","reason":0}
opencode read filePath {"decision":"deny","reason":0}
crush view file_path {"decision":"deny","reason":0}
cursor Read file_path {"permission":"deny","agent_message":0,"user_message":0}
copilot view path {"permissionDecision":"deny","permissionDecisionReason":0}
EOF
}

@test "a denial has the words and the record that a command's has" {
    local fields='select(.type == "decision") | [.verdict, .op, .target, .rule, .fix]'
    run ! shell 'echo >>../sibling/file'
    expected=$(grep -E '^(cordon: denied|  (rule|allow|next))' <<<"$output")
    record=$(cordon log --json last | jq -c "$fields")
    denied write Write '{"file_path": "../sibling/file", "content": ""}'
    [ "$(jq -r .hookSpecificOutput.permissionDecisionReason <<<"$output")" = "$expected" ]
    [ "$(cordon log --json last | jq -c "$fields")" = "$record" ]
    contains "$(cordon why)" 'Write ../sibling/file'
}

@test "no spelling of a path hides it" {
    mkdir -p deep/er "$SIBLING/sub"
    ln -s ~/.ssh keys
    ln -s ~/.bashrc start
    ln -s "$SIBLING/absent" dangling
    ln -s "$SIBLING/sub" out
    ln -s deep/er in
    ln -s ../file deep/.env
    denied 'read ~/.ssh/id_ed25519' Read '{"file_path": "keys/id_ed25519"}'
    denied 'read ~/.ssh/id_ed25519' Read '{"file_path": "~/.ssh//./id_ed25519"}'
    denied 'read ~/.ssh' Grep '{"pattern": "x", "path": "keys/"}'
    denied 'read ./deep/.env' Read '{"file_path": "deep/.env"}'
    denied 'write ~/.bashrc' Edit '{"file_path": "start"}'
    denied 'write ~/sibling/absent' Write '{"file_path": "dangling"}'
    denied 'write ~/sibling/file' Write '{"file_path": "out/../file"}'
    denied 'write ~/sibling/file' Write '{"file_path": "in/../../sibling/file"}'
    denied 'write ./.claude/settings.json' Write '{"file_path": ".claude/settings.json"}'
    denied 'read /proc/' Read '{"file_path": "/proc/self/environ"}'
    passed Read '{"file_path": "deep/er/.env"}'
    passed Glob '{"pattern": "*"}'
    AGENT=gemini denied 'read ./.env' read_many_files '{"include": ["file", ".env"]}'
}

@test "every file of a patch is judged" {
    AGENT=codex
    denied 'write ./.envrc' apply_patch "$(patch '*** Update File: file' '+x' '*** Add File: .envrc' '+x')"
    denied 'write ./.envrc' apply_patch "$(patch $'  *** Add File: .envrc\xc2\xa0\r' '+x')"
    denied 'delete ~/sibling/file' apply_patch "$(patch '*** Delete File: ../sibling/file')"
    denied 'delete ./.env' apply_patch "$(patch '*** Update File: .env' '*** Move to: open')"
    denied 'write ~/moved' apply_patch "$(patch '*** Update File: file' '*** Move to: ../moved')"
    passed apply_patch "$(patch '*** Update File: file' '+*** Add File: .envrc')"
    AGENT=copilot denied 'write ./.envrc' apply_patch "$(patch '*** Add File: .envrc' | jq .command)"
    AGENT=copilot denied 'read ./.env' view '"{\"path\": \".env\"}"'
}

@test "a fetch needs its host and port" {
    rules '[connect]' 'allow = docs.test:443'
    passed WebFetch '{"url": "https://DOCS.test#top"}'
    denied 'connect docs.test:80' WebFetch '{"url": "http://docs.test/"}'
    denied 'connect other.test:443' WebFetch '{"url": "https://docs.test:443@other.test/"}'
    denied 'connect [::1]:81' WebFetch '{"url": "http://[::1]:81/"}'
    AGENT=gemini denied 'connect b.test:443' web_fetch '{"prompt": "see https://docs.test, and (https://b.test)."}'
    rules '[http]' 'deny = GET docs.test/admin/**'
    passed WebFetch '{"url": "https://docs.test/guide?next=/admin/x"}'
    denied 'http GET docs.test' WebFetch '{"url": "https://docs.test/admin/users"}'
    denied 'http GET docs.test' WebFetch '{"url": "https://docs.test/guide/../admin/users"}'
    run -2 hook "" WebFetch '{"url": "https://other.test\\@docs.test/"}'
    run -2 hook "" WebFetch '{"url": "file:///etc/passwd"}'
}

@test "an ask raises the agent's prompt, and is never sent to an agent without one" {
    rules '[read]' 'ask = ./file'
    run -0 hook "" Read '{"file_path": "file"}'
    contains "$output" '"permissionDecision":"ask"'
    contains "$output" 'asks before read ./file'
    AGENT=codex denied 'read ./file' view_image '{"path": "file"}'
    AGENT=cursor denied 'read ./file' Read '{"file_path": "file"}'
    AGENT=gemini denied 'read ./.env' read_many_files '{"include": ["file", ".env"]}'
}

@test "a grant or the watcher's answer lets a tool through" {
    rules '[read]' 'ask = ./file'
    cordon allow --for once read=./file
    passed Read '{"file_path": "file"}'
    contains "$(hook "" Read '{"file_path": "file"}')" '"ask"'

    cordon watch --ask --json >seen 3>&- &
    WATCHER=$!
    eventually grep -q watching seen
    denied 'read ~/.ssh/id_ed25519' Read '{"file_path": "~/.ssh/id_ed25519"}'
    AGENT=gemini hook "" write_file '{"file_path": "../sibling/file", "content": "new"}' >reply 3>&- &
    eventually grep -q '"question"' seen
    cordon answer "$(jq -r 'select(.type == "question") | .id' seen)" once
    wait $!
    [ ! -s reply ]
    echo new >"$SIBLING/file"
    cordon undo
    [ "$(cat "$SIBLING/file")" = precious ]
}

@test "a masked file is left to the shell, which has stand-ins, even in an audit" {
    printf '[read]\nmask = **/.env\n' >"$HOME/.config/cordon/policy.ini"
    echo API_KEY=dummy-secret >.env
    for mode in enforce audit; do
        [ $mode = enforce ] || rules '[policy]' "mode = $mode"
        denied 'write ./.env' Edit '{"file_path": ".env"}'
        denied 'read ./.env' Read '{"file_path": ".env"}'
        contains "$output" 'cat '
        lacks "$output" 'do not work around'
    done
    run -0 shell 'cat .env'
    contains "$output" API_KEY=
    lacks "$output" dummy-secret
}

@test "an audit logs the call and lets it go, unless it keeps denials" {
    rules '[policy]' 'mode = audit'
    passed Read '{"file_path": ".env"}'
    contains "$(cordon why)" 'would deny read ./.env'
    rules 'keep-denials = yes'
    denied 'read ./.env' Read '{"file_path": ".env"}'
    passed Write '{"file_path": "../sibling/file"}'
}

@test "an agent may keep its plans, unless a rule forbids it" {
    passed Write '{"file_path": "~/.claude/plans/a.md"}'
    denied write Write '{"file_path": "~/.claude/plans/../settings.json"}'
    AGENT=cursor denied write Write '{"file_path": "~/.claude/plans/a.md"}'
    rules '[write]' 'deny = ~/.claude/plans'
    denied write Write '{"file_path": "~/.claude/plans/a.md"}'
}

@test "a call that cannot be judged is blocked, but a prompt never is" {
    ln -s loop loop
    for arguments in '{}' '{"file_path": 1}' '{"file_path": "loop"}' '{"file_path": "a\u0000b"}'; do
        run -2 hook "" Read "$arguments"
    done
    AGENT=gemini run -2 hook "" read_many_files "$(jq -n '{include: [range(1001) | tostring]}')"
    contains "$output" 'at most 1000'
    rules '[broken'
    run -2 hook "" Read '{"file_path": "file"}'
    run -1 cordon hook claude prompt <<<'{'
}

@test "inside a sandbox a hook explains a denial, and needs no state" {
    export -f hook
    export AGENT
    run -0 cordon run -- bash -c 'hook prompt && hook "" Write "{\"file_path\": \"file\"}" &&
        hook after Write "{\"file_path\": \"file\"}" && hook end && hook "" Read "{\"file_path\": \".env\"}"'
    [ "${#lines[@]}" -eq 1 ]
    contains "$output" 'cordon: denied read ./.env'
}

@test "Claude Code's hooks do not block an agent that borrows them without their arguments" {
    COPILOT_PROJECT_DIR=$PWD silently cordon <<<'{}'
    run -2 cordon <<<'{}'
}

@test "Cursor's workspace is the one that it names, wherever the hook runs" {
    call=$(jq -n --arg root "$PWD" '{conversation_id: "s", workspace_roots: [$root], tool_name: "Write"}')
    cd "$SIBLING"
    contains "$(jq '.tool_input.file_path = "file"' <<<"$call" | cordon hook cursor)" allow
    contains "$(jq '.tool_input.file_path = "../sibling/file"' <<<"$call" | cordon hook cursor)" deny
}

@test "a session's processes end with the agent's session, and Claude Code's once it has exited" {
    shell 'sleep 60 >/dev/null 2>&1 & echo $! >pid' 3>&-
    AGENT=codex hook end
    eventually has_ended "$(cat pid)"

    shell 'sleep 60 >/dev/null 2>&1 & echo $! >pid' 3>&-
    sh -c 'cordon hook claude end && sleep 0.3 && kill -0 "$(cat pid)"; exit $?' <<<'{"session_id": "s"}'
    eventually has_ended "$(cat pid)"
}

@test "a move reads its source, and no stray Move line turns a write into a delete" {
    AGENT=codex
    ln -s ~/.ssh/id_ed25519 key
    ln -s "$SIBLING/file" out
    denied 'read ~/.ssh/id_ed25519' apply_patch "$(patch '*** Update File: key' '*** Move to: copy' '@@' '+x')"
    denied 'write ~/sibling/file' apply_patch "$(patch '*** Update File: out' ' *** Move to: other' '+x')"
    run -2 hook "" apply_patch "$(patch '*** Update File: out' '@@' '+x' '*** Move to: other')"
    contains "$output" 'directly after'
    passed apply_patch "$(patch '*** Update File: file' '@@' ' *** Move to: ../quoted' '+x')"
}

@test "a name that the agent would take for another is refused" {
    mkdir sub
    touch sub/.envrc
    while read -r AGENT tool arguments; do
        run -2 hook "" "$tool" "$arguments"
    done <<'EOF'
claude Read {"file_path": ".env "}
claude Write {"file_path": "\ufeff.envrc"}
opencode apply_patch {"patchText": "*** Add File:  .envrc"}
gemini read_file {"file_path": "%2eenv"}
gemini read_file {"file_path": "@.env"}
gemini write_file {"file_path": "file:///etc/passwd"}
gemini replace {"file_path": "nvrc", "old_string": "a", "new_string": "b"}
copilot view "{\"path\": \"file\", \"path\": \".env\"}"
copilot create "{\"path\": \".envrc\", \"file_text\": \"\\u0000\"}"
EOF
    AGENT=claude passed Write '{"file_path": "@types/a b%20c"}'
    AGENT=gemini passed replace '{"file_path": "./@new/100%", "old_string": "", "new_string": "b"}'
}

@test "a link that is swapped in while a question waits gets nothing approved or saved" {
    rules '[write]' 'ask = ./file'
    mkdir sub
    echo plain >sub/id_ed25519
    cordon watch --json >seen 3>&- &
    WATCHER=$!
    eventually grep -q watching seen
    AGENT=codex hook "" apply_patch "$(patch '*** Update File: file' '*** Update File: sub/id_ed25519')" >reply 2>&1 3>&- &
    eventually grep -q '"question"' seen
    shell 'rm -r sub; ln -s ~/.ssh sub'
    cordon answer "$(jq -r 'select(.type == "question") | .id' seen)" once
    wait $! || true
    run -1 grep -rFf ~/.ssh/id_ed25519 ~/.local/state/cordon
    contains "$(<reply)" 'changed while'
}

@test "the dotenv preset hides an editor's backup too" {
    cp .env .env~
    rules '[policy]' 'include = dotenv'
    denied 'read ./.env~' Read '{"file_path": ".env~"}'
    run -1 shell 'cat .env~'
}
