#!/usr/bin/env bats
# `cordon learn`, and `check --against`.
# shellcheck disable=SC2016,SC2154,SC2088

load scratch
load ../report/records

audit() { cordon audit --messages none "$@" 2>/dev/null; }

# The proposed lines, without their reasons.
proposed() { cordon learn "$@" | sed -n 's/ *;.*//; /=/p' | paste -sd '|'; }

@test "one audit and one learn --write make a build pass" {
    cat >build <<'END'
set -e
mkdir -p ~/.cache/tool/{a,b} ~/.npm/_cacache
for i in {1..100}; do : >~/.cache/tool/a/$RANDOM$i; done
echo x >~/.toolrc.$$ && mv ~/.toolrc.$$ ~/.toolrc
rm "$(mktemp ~/.scratch.XXXXXX)"
sed -i s/precious/changed/ ~/sibling/file
echo x >~/.npm/_cacache/index
END
    printf '; ours\n[policy]\n\n[write]\ndeny = ./migrations ; applied\n' >.cordon.ini
    cordon trust --yes
    run -1 cordon run -- bash build
    audit -- bash build
    before=$(cat .cordon.ini)
    contains "$(cordon learn)" 'needed by mkdir and bash'
    same "$(cat .cordon.ini)" "$before"
    silently cordon learn --write
    contains "$(cat .cordon.ini)" $'deny = ./migrations ; applied\n'
    contains "$(cat .cordon.ini)" 'include = node'
    rm -r ~/.cache ~/.npm ~/.toolrc
    silently cordon run -- bash build
    for path in ~/other ~/.cache/other ~/.toolrc.other ~/sibling/other; do
        run -1 cordon why write "$path"
    done
    run -1 cordon why read ~/.npmrc
    same "$(proposed)" ''
}

@test "a few files get a rule each, and many get their directory" {
    mkdir -p ~/.config/app/state/{x,y}
    audit -- touch ~/sibling/{a,b} ~/.config/app/state/{x,y}/{1,2}
    same "$(proposed)" 'allow = ~/.config/app/state|allow = ~/sibling/a|allow = ~/sibling/b'
}

@test "a shared directory is never allowed" {
    mkdir ~/.cache
    audit -c 'touch ~/a ~/b ~/c ~/d ~/e ~/.cache/a ~/.cache/b ~/.cache/c ~/.cache/d; chmod 755 ~ ~/.cache'
    run -0 proposed
    same "$(tr '|' '\n' <<<"$output" | grep -c '/[a-e]$')" 9
    same "$(tr '|' '\n' <<<"$output" | wc -l)" 9
    contains "$(cordon learn)" 'no narrow rule would allow it'
}

@test "an explicit denial is listed and never lifted, not even by a pattern" {
    printf '[write]\ndeny = ~/notes.2024\n[exec]\ndeny = id\n' >policy.ini
    audit --policy policy.ini -c 'cat ~/.ssh/id_ed25519; echo >>~/.bashrc; id; : >~/notes.$$'
    run -0 cordon learn --policy policy.ini --write
    [[ $output == *'for you to decide'*'~/.ssh/id_ed25519'*'~/.bashrc'*'deny = id'* ]]
    for request in "read $HOME/.ssh/id_ed25519" "write $HOME/.bashrc" "write $HOME/notes.2024" 'exec id'; do
        # shellcheck disable=SC2086
        run -1 cordon why --policy policy.ini $request
    done
}

@test "several runs are merged, from the store, a file or a pipe" {
    audit --log first -- touch ~/sibling/{a,b}
    audit --log second -- cp ~/sibling/a ~/sibling/c
    audit -- mkdir ~/sibling/d
    same "$(proposed first <(cat second) last)" 'allow = ~/sibling'
    same "$(cordon learn --json first | from_log '[x["target"] for x in r[0]["rules"]]')" \
        "['~/sibling/a', '~/sibling/b']"
}

@test "odd names survive the log and the policy file, and allow nothing else" {
    names=("$HOME/"$'a\xff\xee\xbe\x80' "$HOME/"$'b\n[read]\nallow = x' "$HOME/c *; \$d, \"e\"")
    audit -- bash -c 'exec -a "$0" touch "$@"' $'x\n[write]\nallow = ~' "${names[@]}"
    silently cordon learn --write
    rm "${names[@]}"
    silently cordon run -- touch "${names[@]}"
    run -1 cordon why write "$HOME/c x; \$d, \"e\""
    run -1 cordon why write ~/other
}

@test "a host is learned with its port, and its lookup needs no second rule" {
    for target in example.com example.com:443; do
        printf '{"v":1,"type":"decision","verdict":"would-deny","op":"connect","target":"%s"}\n' $target
    done >log
    same "$(proposed log)" 'allow = example.com:443'
}

@test "inside a sandbox, learn proposes but does not write" {
    run -2 cordon run -c 'touch ~/x; cordon learn; cordon learn --write'
    contains "$output" 'allow = ~/x'
    contains "$output" 'refused inside a sandbox'
    [[ ! -e .cordon.ini ]]
}

@test "check --against shows what changes and which rules went unused" {
    mkdir src
    touch src/main.c
    audit --trace -c 'cat src/main.c src/main.c; touch ~/sibling/out'
    run -0 cordon check --against last
    contains "$output" 'No verdict changes'
    lacks "$output" 'without --trace'
    printf '[read]\ndeny = ./src\n[write]\nallow = ~/sibling\nallow = ~/idle\n' >policy.ini
    run -1 cordon check --policy policy.ini --against last
    [[ $output == *'Newly denied: 2 calls'*./src/main.c*'Newly allowed'*'~/sibling/out'*unused*'~/idle'* ]]
    lacks "${output#*unused}" sibling
    same "$(cordon check --policy policy.ini --against last --json |
        from_log '[x["text"] for x in r[0]["unused"]], r[0]["newly_denied"][0]["calls"]')" \
        "(['allow = ~/idle'], 2)"
    cordon run -- true
    contains "$(cordon check --against last)" 'without --trace'
}
