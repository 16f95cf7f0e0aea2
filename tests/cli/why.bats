#!/usr/bin/env bats
# `cordon why`, after a run and for one target, and the examples of the guide.
# shellcheck disable=SC2016,SC2154,SC2088

load scratch
load ../report/records

@test "why explains the latest run that had a denial" {
    run -0 cordon why
    contains "$output" 'no recorded run'
    ln -s ~/.ssh keys
    run -1 cordon run -- touch ~/older
    run -0 cordon run -c 'cat keys/id_ed25519; touch ~/sibling/a ~/sibling/b; true'
    cordon run -- true
    run -0 cordon why
    lacks "$output" older
    contains "$output" 'denied read ~/.ssh/id_ed25519'
    [[ $output == *'by:    cat keys/id_ed25519 (pid '*') < sh'* ]]
    [[ $output == *'call:  open from '*/bin/cat* ]]
    contains "$output" "given: keys/id_ed25519, which is $HOME/.ssh/id_ed25519"
    contains "$output" 'denied write of 2 paths in ~/sibling'
    contains "$output" 'allow: --allow write=~/sibling/b'
    same "$(cordon why --json | from_log '[(c["calls"], c["programs"]) for c in r[0]["causes"]]')" \
        "[(1, ['cat']), (2, ['touch'])]"
}

@test "why OP TARGET exits by the verdict, and changes nothing" {
    run -0 cordon why write new/file
    run -1 cordon why write '~/new'
    run -3 cordon why --ask delete=./data delete data/x
    contains "$output" 'asks before delete ./data/x'
    run -1 cordon why connect example.com:443
    run -0 cordon why --allow connect=example.com connect example.com:443
    run -0 cordon why --allow 'connect=unix:~/sibling/s' connect unix:../sibling/s
    run -1 cordon why env SOME_API_TOKEN
    [[ ! -e new && ! -e ~/new ]]
    run -1 cordon why listen 0.0.0.0:8080
    contains "$output" 'serves loopback only'
    run -2 cordon why write=./x
    contains "$output" 'two words'
    ln -s loop loop
    for words in 'wirte x' read 'read a b' 'read loop' 'connect a:99999' '--allow read=/ last'; do
        # shellcheck disable=SC2086
        run -2 cordon why $words
    done
}

@test "why shows every rule that matches, why one wins and what holds it" {
    rules=(--deny read=./a --allow read=./a/b)
    run -0 cordon why "${rules[@]}" read a/b/c
    [[ $output == *'allow = ./a/b'*'wins: matches deepest'*'also:'*'deny = ./a'*loses:*held:* ]]
    same "$(cordon why --json "${rules[@]}" read a/b/c |
        from_log 'd[0]["verdict"], [m["won"] for m in d[0]["matches"]][:2]')" "('allow', [True, False])"
    contains "$(cordon why read ~/.ssh/id_ed25519)" 'by the kernel'
    contains "$(cordon why --preset dotenv read .env)" 'by the supervisor'
}

@test "why exec finds the program, takes its words either way, and admits to a guard rail" {
    run -1 cordon why --deny 'exec=git push --force*' exec 'git push origin --force'
    contains "$output" 'guard rail'
    run -1 cordon why --deny 'exec=git push --force*' exec -- git push --force
    run -1 cordon why --deny 'exec=git push --force*' exec git push --force --json
    contains "$output" '"target":"git push --force"'
    run -0 cordon why exec git checkout -h -- file
    contains "$output" 'allowed exec git checkout -h -- file'
    lacks "$(cordon why exec "$(realpath /bin/cat)")" 'which is'
    run -0 cordon why --deny 'exec=git push --force*' exec git push
    run -1 cordon why --deny "exec=$(realpath "$(command -v git)")" exec git
    contains "$(cordon why exec no-such-program)" 'no such program'
}

@test "inside a sandbox, why answers from that sandbox's policy" {
    run -1 cordon run --deny write=./frozen -- cordon why write frozen/x
    contains "$output" 'deny = ./frozen'
    run -0 cordon run -- cordon why write frozen/x
}

@test "why agrees with run on random trees and policies" {
    for seed in $(seq "${CORDON_SEEDS:-9}"); do
        verdicts+=$(python3 "$SOURCE/tests/report/agree.py" "$seed" "${MODES[seed % 3]}")
    done
    [[ $verdicts == *0* && $verdicts == *1* ]]
}

@test "the examples of the guide print what it shows" {
    for name in $(compgen -e); do
        cordon why env "$name" >/dev/null || unset "$name"
    done
    LC_ALL=C run -0 python3 "$SOURCE/tests/report/guide.py" "$SOURCE/docs/guide.md"
    ((output >= 10))
}
