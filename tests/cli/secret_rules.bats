#!/usr/bin/env bats
# [secret], [http] and `mask` in [env], as far as they need no server.
# shellcheck disable=SC2016,SC2030,SC2031 # the sandboxed shell expands these; each test exports its own

load scratch

VALUE=ghp_dummy0123456789dummy0123456789dummy0

own_policy() {
    mkdir -p ~/.config/cordon
    printf '%s\n' "$@" >~/.config/cordon/policy.ini
}

@test "a command gets a stand-in like the value, in every variable, for a whole session" {
    export MY_TOKEN=$VALUE$'\r\n' HEADER="Bearer $VALUE" REGISTRY=https://me:p%40ss@a.test/x
    own_policy '[secret]' 'inject = MY_TOKEN a.test' 'inject = REGISTRY a.test' \
        '[env]' 'allow = MY_TOKEN' 'set = COPY=${MY_TOKEN}'
    silently cordon run --session one printenv MY_TOKEN COPY HEADER REGISTRY
    local stand_in=${lines[0]}
    [[ $stand_in =~ ^ghp_[a-zA-Z0-9]{36}$ && $stand_in != "$VALUE" ]]
    [[ ${lines[1]} == "$stand_in" && ${lines[2]} == "Bearer $stand_in" ]]
    [[ ${lines[3]} =~ ^https://me:[a-zA-Z0-9]{40}@a.test/x$ ]]
    silently cordon run --session one cordon run printenv MY_TOKEN
    [[ $output == "$stand_in" ]]
    run cordon why env MY_TOKEN
    contains "$output" 'at most a stand-in'
    silently cordon run --session two printenv MY_TOKEN
    [[ $output == ghp_* && $output != "$stand_in" ]]
}

@test "the value is in nothing that a command can read" {
    export MY_TOKEN=$VALUE
    local search='env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline; cordon check --json;
        cordon log last --json; grep -ra "" ~/.local/state; exit 0'
    run -0 bash -c "{ $search; } 2>&1 | tr -d '\\0' | grep -ac \"\$MY_TOKEN\""
    for mode in "${MODES[@]}"; do
        cordon run "$mode" --secret MY_TOKEN=a.test --log run.jsonl -c "$search" >found 2>&1
        grep -aq MY_TOKEN=ghp_ found
        run -1 grep -ral "$VALUE" found run.jsonl ~/.local/state
    done
    run -125 cordon run --secret MY_TOKEN=a.test echo "Bearer $VALUE"
    contains "$output" 'the command line holds the value of MY_TOKEN'
    lacks "$output" "$VALUE"
}

@test "[secret] needs trust, yields to a stronger denial, and runs no command at the start" {
    export MY_TOKEN=$VALUE
    printf '[secret]\ninject = MY_TOKEN a.test\ninject = B a.test\ncommand = B touch ~/ran\n' >.cordon.ini
    run -1 cordon run printenv MY_TOKEN B
    lacks "$output" ghp_
    run -0 cordon trust
    contains "$output" '[secret] inject = MY_TOKEN a.test'
    contains "$output" 'RISK: this runs that command outside the sandbox'
    silently cordon run printenv MY_TOKEN B
    [[ ${#lines[@]} -eq 2 && ! -e ~/ran ]]
    run -1 cordon run --deny env=MY_TOKEN printenv MY_TOKEN
    printf '[http]\ndeny = DELETE a.test\n' >>.cordon.ini
    silently cordon run printenv B
    printf 'allow = DELETE a.test/x\n' >>.cordon.ini
    run -1 cordon run printenv B
}

@test "a missing value is explained" {
    run -125 cordon run --secret ABSENT=a.test true
    contains "$output" '--secret ABSENT has no value; export the variable'
    own_policy '[secret]' 'inject = ABSENT a.test'
    silently cordon run true
    run -1 cordon run printenv ABSENT
    contains "$output" 'the secret ABSENT has no value'
}

@test "an agent's preset injects a key that is set, unless it is allowed by name" {
    unset "${!ANTHROPIC_@}" CLAUDE_CODE_OAUTH_TOKEN
    run -0 cordon check --preset claude
    lacks "$output" 'inject ='
    run -1 cordon run --preset claude printenv ANTHROPIC_API_KEY
    lacks "$output" ANTHROPIC
    export ANTHROPIC_API_KEY=sk-ant-api03-dummy0123456789 ANTHROPIC_BASE_URL=https://gateway.test:8443/v1
    silently cordon run --preset claude printenv ANTHROPIC_API_KEY
    [[ $output == sk-ant-api03-* && $output != "$ANTHROPIC_API_KEY" ]]
    run -0 cordon check --preset claude
    contains "$output" 'inject = ANTHROPIC_API_KEY gateway.test:8443'
    silently cordon run --preset claude --allow env=ANTHROPIC_API_KEY printenv ANTHROPIC_API_KEY
    [[ $output == "$ANTHROPIC_API_KEY" ]]
}

@test "where no proxy reads requests, secrets are withheld and [http] rules refused" {
    export PLAIN=$VALUE
    run -1 cordon run cordon run --secret PLAIN=a.test printenv PLAIN
    contains "$output" 'PLAIN is withheld: no secret can be injected from inside a sandbox'
    run -125 cordon run cordon run --deny 'http=PUT a.test' true
    contains "$output" 'cannot add [http] deny = PUT a.test'
    silently cordon run --deny 'http=PUT a.test' cordon run --deny 'http=PUT a.test' true
    run -125 cordon run --container debian --deny 'http=PUT a.test' true
    contains "$output" 'cannot be enforced in a container'
    run -0 "$HELPERS/outer" listener cordon run --best-effort --secret PLAIN=a.test \
        --deny 'http=PUT a.test' printenv PLAIN
    contains "$output" 'secrets are withheld'
    contains "$output" 'not held at all: [http] rules'
    lacks "$output" "$VALUE"
}

@test "check reports a password in a URL, and mask hides it" {
    export DATABASE_URL=postgres://me:dummy@pass@db.test:5432/app OTHER_URL=https://a.test/hook/dummy
    run -0 cordon check
    contains "$output" 'warning: DATABASE_URL holds a URL with a password'
    lacks "$output" dummy
    lacks "$output" OTHER_URL
    own_policy '[env]' 'mask = *_URL'
    silently cordon run cordon run printenv DATABASE_URL OTHER_URL
    [[ ${lines[0]} =~ ^postgres://me:[a-zA-Z0-9]{10}@db.test:5432/app$ && ${#lines[1]} -eq ${#OTHER_URL} ]]
    lacks "$output" dummy
    run -0 cordon check
    lacks "$output" 'holds a URL'
    run -1 cordon run --deny 'env=D*' printenv DATABASE_URL
    own_policy '[env]' 'mask = MY_SECRET_URL'
    MY_SECRET_URL=https://me:x@a.test/dummy silently cordon run printenv MY_SECRET_URL
    lacks "$output" dummy
}

@test "check warns of rules that will not work" {
    printf '#!/bin/sh\n' >token.sh
    mkdir ~/bin
    ln -s "$WORKSPACE/token.sh" ~/bin/linked
    chmod +x token.sh
    own_policy '[secret]' 'inject = A a.test' 'command = A sh ~/project/token.sh' 'command = B ./token.sh' \
        'command = C linked' 'command = D echo x 2>/dev/null' '[http]' 'allow = GET a.test'
    PATH=~/bin:$PATH run -0 cordon check
    contains "$output" 'has no effect until [connect] allows a.test'
    contains "$output" "will not be run: it names $WORKSPACE/token.sh, which a sandboxed command"
    contains "$output" 'it names ./token.sh, but takes nothing from the workspace'
    contains "$output" "it names $HOME/bin/linked"
    contains "$output" "no 'inject' names D"
    contains "$output" "add 'deny = * a.test'"
}

@test "[http] rules are explained, allowed, learned and replayed" {
    own_policy '[connect]' 'allow = a.test' '[http]' 'deny = * a.test' 'deny = DELETE a.test/repos'
    run -1 cordon why http GET 'https://a.test/a*;b?c'
    contains "$output" "--allow 'http=GET a.test:443/a%2A%3Bb'"
    run -0 cordon allow 'http=GET a.test:443/a%2A%3Bb'
    run -0 cordon why http 'GET a.test/a*;b'
    run -1 cordon why http GET 'a.test/ax;b'
    local target
    for target in 'GET a.test:443/user' 'DELETE a.test:443/repos/x'; do
        printf '{"v":1,"type":"decision","verdict":"would-deny","op":"http","target":"%s"}\n' "$target"
    done >run.jsonl
    run -0 cordon learn --write run.jsonl
    run -0 cordon why http GET a.test/user
    run -1 cordon why http DELETE a.test/repos/x
    run -0 cordon check --against run.jsonl
    contains "$output" 'Newly allowed'
}

@test "the github preset answers git with the stand-in, and keeps the user's other settings" {
    need git
    git config --global credential.helper store
    export GIT_CONFIG_PARAMETERS="'a.b=c'"
    silently cordon run --preset github -c 'git config a.b; echo "password=$GH_TOKEN"
        echo url=https://github.com/a/b | git credential fill'
    [[ ${lines[0]} == c && ${lines[1]} == "${lines[-1]}" && ${#lines[1]} -gt 40 ]]
    unset GIT_CONFIG_PARAMETERS
    silently cordon run --preset github git config user.name
}

@test "learn proposes no preset that would hand out a sign-in" {
    mkdir ~/.cache
    run cordon run mkdir ~/.cache/cordon-gh
    run -0 cordon learn
    contains "$output" 'allow = ~/.cache/cordon-gh'
    lacks "$output" 'include'
}
