#!/usr/bin/env bats
# `set` in [env].
# shellcheck disable=SC2016 # the policy and the sandboxed shell expand these

load scratch

own_policy() {
    mkdir -p ~/.config/cordon
    printf '%s\n' '[env]' "$@" >~/.config/cordon/policy.ini
}

@test "set gives a variable, and expands only what it says" {
    own_policy 'set = A=1' 'SET = A = two words ; why' 'set = EMPTY=' 'set = H=~/x' \
        'set = PATH=./bin:${PATH}' 'set = Q="a ; $b"\${c}*' 'set = COPY=[${MY_TOKEN}]' \
        'set = MY_TOKEN=stand-in'
    A=0 MY_TOKEN=dummy-secret silently cordon run printenv A EMPTY H PATH Q COPY MY_TOKEN
    [[ $output == "$(printf '%s\n' 'two words' '' ~/x "$WORKSPACE/bin:$PATH" 'a ; $b${c}*' '[]' stand-in)" ]]
    silently cordon check
    contains "$output" 'set = H=~/x'
}

@test "set needs trust, and so does a new value" {
    printf '[env]\nset = A=1\n' >.cordon.ini
    run -1 cordon run printenv A
    contains "$output" 'cordon trust'
    run -0 cordon trust
    contains "$output" '[env] set = A=1'
    silently cordon run printenv A
    printf '[env]\nset = A=2\n' >.cordon.ini
    run -1 cordon run printenv A
}

@test "set beats a denial beside it, but not one in an option or an untrusted file" {
    own_policy 'set = A=1' 'deny = A*'
    silently cordon run printenv A
    run -1 cordon run --deny env=A printenv A
    printf '[env]\ndeny = A\n' >.cordon.ini
    run -1 cordon run printenv A
}

@test "a nested run sets nothing a second time" {
    own_policy 'set = A=${A}x'
    silently cordon run cordon run printenv A
    [[ $output == x ]]
}

@test "the id and the port are those of the session" {
    own_policy 'set = A=${CORDON_ID}:${CORDON_PORT}'
    local first
    first=$(cordon run --session a printenv A)
    [[ $first =~ ^[0-9a-f]{16}:[23][0-9]{4}$ ]]
    [[ $(cordon run --session a printenv A) == "$first" ]]
    [[ $(cordon run --session b printenv A) != "$first" ]]
}

@test "a malformed set is refused with its line" {
    local line
    for line in '' A 1A=1 'A*=1' 'A=$B' 'A=${B' 'A=${}' 'A="x' "A='x'" 'A="${B}"' CORDON_SESSION=x; do
        own_policy "set = $line"
        run -125 cordon run touch ran
        contains "$output" "policy.ini:2: '$line' "
    done
    [[ ! -e ran ]]
}
