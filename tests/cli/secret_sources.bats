#!/usr/bin/env bats
# Where a secret's value comes from, and the presets that inject one, against a mock of GitHub.
# shellcheck disable=SC2154,SC2016,SC2030,SC2031 # bats sets stderr; inner shells expand their own words

load scratch
load ../network/world

NETWORK=$NETWORK/github
VALUE=gho_dummy0123456789dummy0123456789dummy0
USE='curl -fsS -H "Authorization: Bearer $MY_TOKEN" https://api.github.com/user'

setup() {
    scratch_setup
    : >"$WORLD/seen"
    unset "${!GH_@}" "${!GITHUB_@}" "${!ANTHROPIC_@}"
    export SSL_CERT_FILE=$WORLD/certificate.pem
    mkdir -p ~/.config/cordon ~/bin
}

from_command() {
    printf '%s\n' '[connect]' 'allow = api.github.com' '[secret]' 'inject = MY_TOKEN api.github.com' \
        "command = MY_TOKEN $1" >~/.config/cordon/policy.ini
}

@test "github: gh and git push use a sign-in that stays unreadable" {
    need gh git
    mkdir -p ~/.config/gh
    printf 'github.com:\n  user: test\n  oauth_token: %s\n' "$VALUE" >~/.config/gh/hosts.yml
    git init -q
    git commit -q --allow-empty -m first
    silently here cordon run --preset github -c 'gh api user --jq .login &&
        git push -q https://github.com/acme.git main'
    [[ $output == test && $(git -C "$WORLD/acme.git" rev-parse main) == "$(git rev-parse main)" ]]
    contains "$(seen)" "GET api.github.com/user $VALUE"
    run -0 cordon log last
    contains "$output" 'sent GH_TOKEN to github.com:443'
    run here cordon run --preset github -c 'gh auth token; gh auth status -t; cat ~/.config/gh/hosts.yml'
    contains "$output" 'denied read ~/.config/gh/hosts.yml'
    lacks "$output" "$VALUE"
    run -1 grep -ral "$VALUE" ~/.local .
}

@test "github: git takes GITHUB_TOKEN too, and an [http] rule can ask" {
    export GITHUB_TOKEN=$VALUE
    silently here cordon run --preset github git ls-remote https://github.com/acme.git
    local delete='curl -fsS -X DELETE -u "x:$GH_TOKEN" "https://api.github.com/repos/a?private=1"'
    denied 'http DELETE api.github.com:443/repos/a' \
        here cordon run --preset github --ask 'http=DELETE *' --ask-command false -c "$delete"
    contains "$stderr" "--allow 'http=DELETE api.github.com:443/repos/a'"
    lacks "$(seen)" DELETE
    silently here cordon run --preset github --ask 'http=DELETE *' --session one \
        --ask-command 'cat >>~/asked; echo session' -c "$delete && $delete"
    [[ $(seen | grep -c "^DELETE .* $VALUE") -eq 2 && $(wc -l <~/asked) -eq 1 ]]
    cordon stop
}

@test "an audit of a closed host is learned" {
    export MY_TOKEN=$VALUE
    from_command false
    printf '[http]\ndeny = * api.github.com\n' >>~/.config/cordon/policy.ini
    denied 'http GET api.github.com:443/user' here cordon run -c "$USE"
    run -0 here cordon audit -c "$USE"
    contains "$output" 'GET api.github.com:443/user'
    run -0 cordon learn --write
    silently here cordon run -c "$USE"
}

@test "an agent's key reaches its provider" {
    export ANTHROPIC_API_KEY=sk-ant-api03-dummy0123456789
    silently here cordon run --preset claude -c \
        'curl -fsS -H "x-api-key: $ANTHROPIC_API_KEY" https://api.anthropic.com/v1/models; env'
    contains "$(seen)" "/v1/models $ANTHROPIC_API_KEY"
    lacks "$output" "$ANTHROPIC_API_KEY"
}

@test "a command runs once, on first need, and takes nothing from the workspace" {
    printf '#!/bin/sh\necho "$PWD ${PYTHONPATH-}${RUBYOPT-}${NODE_OPTIONS-}${LOADER-} ${KEPT-}" >>~/ran; sleep 1 & printf "%s\\r\\n"\n' \
        "$VALUE" >~/bin/get-token
    printf '#!/bin/sh\ntouch ~/planted\n' >get-token
    chmod +x ~/bin/get-token get-token
    from_command get-token
    export PATH=$WORKSPACE:$HOME/bin:$PATH PYTHONPATH=/usr/lib:$WORKSPACE/lib KEPT=/usr/lib
    export RUBYOPT=-r$WORKSPACE/a NODE_OPTIONS="--require \"$WORKSPACE/a\"" LOADER=file://$WORKSPACE/a
    silently here cordon run true
    [[ ! -e ~/ran ]]
    silently here cordon run -c "$USE & $USE && $USE && wait"
    [[ $(<~/ran) == '/  /usr/lib' && ! -e ~/planted && $(seen | grep -c " $VALUE$") -eq 3 ]]
}

@test "a command that fails or may have been changed is explained, and nothing is sent" {
    echo "touch ~/planted; echo $VALUE" >token.sh
    echo "$VALUE" >~/token
    local each
    for each in 'sh ~/project/token.sh|which a sandboxed command could have changed' \
        'sh -c "sh ~/project/token.sh"|which a sandboxed command could have changed' \
        "perl -I$WORKSPACE -e 1|which a sandboxed command could have changed" \
        'cat ~/token ~/token >&2 && exit 3|exited with status 3' 'no-such-program|was not found' 'true|printed nothing' \
        'cat ~/token ~/token|has several lines' 'yes|printed more than'; do
        from_command "${each%|*}"
        run -22 here cordon run -c "$USE"
        contains "$output" MY_TOKEN
        contains "$output" "${each##*|}"
        lacks "$output" "$VALUE"
    done
    [[ ! -e ~/planted && -z $(seen) ]]
}

@test "an audit that keeps its denials runs the system's programs as a command, and no others" {
    [[ ! -w /usr/bin ]] || skip "this user can change the system's programs"
    start here python3 -m http.server --bind 127.0.0.1 8000
    eventually here curl -so /dev/null localhost:8000
    local audit=(here cordon audit --keep-denials --secret MY_TOKEN=localhost:8000 --log "$SCRATCH/log"
        -c "${USE% *} localhost:8000")
    echo "$VALUE" >~/bin/token
    from_command "cat $HOME/bin/token"
    run -22 "${audit[@]}"
    contains "$output" "$HOME/bin/token, which a sandboxed command could have changed"
    from_command 'uname -a'
    run -0 "${audit[@]}"
    grep -qF '"MY_TOKEN"' "$SCRATCH/log"
}
