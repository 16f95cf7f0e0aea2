#!/usr/bin/env bats
# cordon import and --policy FILE.json: another sandbox's settings keep their meaning.
# shellcheck disable=SC2154 # bats sets stderr

load scratch

# Checks lines of "VERDICT OP TARGET" against a settings file, and against its printed policy.
verdicts() {
    local -A statuses=([allow]=0 [deny]=1 [ask]=3)
    cordon import "$1" >"$SCRATCH/printed.ini"
    while read -r verdict op target; do
        for policy in "$1" "$SCRATCH/printed.ini"; do
            run "-${statuses[$verdict]}" cordon why --policy "$policy" "$op" "${target/#\~/$HOME}"
        done
    done
}

@test "srt: allowRead reopens, a deeper denial holds, and built-in allows do not leak" {
    echo '{"filesystem": {"allowRead": ["~/sibling/open", "~/both"],
        "denyRead": ["~/sibling", "~/sibling/open/*.key", "~/both", "~/.ssh", "**/build/**"]}}' >s.json
    verdicts s.json <<'EOF'
deny read ~/sibling/file
allow read ~/sibling/open/file
deny read ~/sibling/open/a.key
allow read ~/both/file
deny read ~/.ssh/known_hosts
deny read a/build/b
allow read a/b
EOF
}

@test "a rule is cited by its line in what import prints" {
    echo '{"filesystem": {"denyRead": ["~/sibling"]}}' >s.json
    line=$(cordon import s.json | grep -n '^deny = ~/sibling')
    run -1 cordon why --policy s.json read ~/sibling
    contains "$output" "import of s.json:${line%%:*}  deny = ~/sibling"
}

@test "srt: denyWrite wins over any allow, and what is not listed is denied" {
    git init -q
    ln -s "$SIBLING/locked" link
    mkdir -p "$SIBLING/locked/in"
    echo '{"filesystem": {"denyWrite": ["~/sibling/locked", "**/*.lock", "gen"],
        "allowWrite": ["src/", "~/sibling", "~/sibling/locked/deeper", "a.lock", "*/out", "link/in", ".vscode"]}}' >s.json
    verdicts s.json <<'EOF'
allow write src/a
allow write ~/sibling/file
allow write /tmp/claude/a
deny write ~/sibling/locked/deeper/a
deny write ~/sibling/locked/in/a
deny write a.lock
deny write gen/out
deny write .vscode/tasks.json
deny write other
deny write .git/objects/a
deny write /tmp/a
EOF
    run -0 cordon import s.json
    contains "$output" "'./*/out' is left out"
}

@test "srt: deniedDomains wins over a more specific allow, and gives its reason" {
    echo '{"network": {"deniedDomains": ["*.Bad.test", "*.test:22", "port.test"],
        "allowedDomains": ["a.bad.test", "*.good.test", "git.test", "port.test:443", "[::1]:80"],
        "deniedDomainReasons": {"*.test:22": "use https"}, "allowUnixSockets": ["~/a b.sock"]}}' >s.json
    verdicts s.json <<EOF
deny connect a.bad.test:443
allow connect a.good.test:443
deny connect good.test:443
deny connect a.good.test:22
allow connect git.test:443
deny connect git.test:22
deny connect port.test:443
allow connect [::1]:80
allow connect unix:$HOME/a b.sock
deny connect unix:$HOME/other.sock
EOF
    run -1 cordon why --policy s.json connect git.test:22
    contains "$output" "use https"
}

@test "Claude Code: deny, then ask, then allow, with its four kinds of path" {
    mkdir .claude
    git init -q
    cat >.claude/settings.json <<EOF
{"model": "any", "permissions": {
  "deny": ["Read(.env)", "Read(~/.ssh/*)", "Edit(*.pem)",
           "Read(/$SIBLING/file)", "Edit(/db/**)", "Bash(git push:*)", "Bash(sudo *)",
           "WebFetch(domain:*.bad.test)"],
  "ask": ["Edit(~/notes)", "Edit(./db/new)", "Bash(git push --tags *)", "Bash(git commit * --amend)"],
  "allow": ["Edit(~/notes/daily)", "Edit(~/out/**)", "Read(~/.ssh/**)", "Bash(git push origin main)",
            "WebFetch(domain:a.bad.test)", "WebFetch(domain:docs.test)"],
  "additionalDirectories": ["../docs/"]},
 "sandbox": {"filesystem": {"denyWrite": ["./dist"], "allowRead": ["sub/.env"]},
  "credentials": {"envVars": [{"name": "PLAIN", "mode": "deny"}]}}}
EOF
    verdicts .claude/settings.json <<'EOF'
deny read sub/.env
deny read ~/.ssh/config
deny read ~/.ssh/a.pub
deny write a/b.pem
allow write .git/index
deny read ~/sibling/file
deny read ~/.ssh/id_ed25519
deny write db/new/a
deny write dist/a
ask write ~/notes/daily/a
allow write ~/out/a
allow write ~/docs/a
allow write other
deny exec git push origin main
deny exec git push --tags
ask exec git commit -a --amend
allow exec git status
deny connect a.bad.test:443
allow connect docs.test:443
deny env PLAIN
EOF
}

@test "each setting with no equivalent gets a warning, and the rest is enforced" {
    echo '{"sandbox": {"enabled": true, "excludedCommands": ["docker"], "filesystem": {"allowRaed": ["x"]}},
        "permissions": {"deny": ["mcp__x", "WebSearch", "Read(~/sibling)"]}}' >s.json
    run -1 cordon run --policy s.json -- cat "$SIBLING/file"
    for name in sandbox.excludedCommands sandbox.filesystem.allowRaed mcp__x WebSearch; do
        contains "$output" "$name has no equivalent"
    done
    lacks "$output" enabled
    lacks "$output" precious
    contains "$output" "cordon: denied read ~/sibling/file"
}

@test "srt: a denied range wins over the addresses in it, and a literal path is literal" {
    echo '{"filesystem": {"denyRead": [{"path": "[a]", "literal": true}]}, "network": {
        "allowedDomains": ["10.0.0.0/8", "10.1.2.3"], "deniedResolvedAddresses": ["10.1.0.0/16"]}}' >s.json
    verdicts s.json <<'EOF'
deny connect 10.1.2.3:443
allow connect 10.2.2.3:443
deny read [a]
allow read a
EOF
}

@test "srt: rules on requests become [http], where a denial still wins" {
    echo '{"network": {"allowedDomains": ["*.x.test"], "tlsTerminate": {},
        "allowRead": ["docs.test", "r.test/no/but"], "allowWrite": ["w.test/api"],
        "denyRead": ["a.x.test", "r.test/no", "f.x.test/*.zip", "f.x.test/u/*/key"],
        "askWrite": ["d.x.test", "b.x.test/admin/users"],
        "denyWrite": [{"path": ["b.x.test/admin", "c.x.test"], "unless": ["c.x.test/mine"]}]}}' >s.json
    verdicts s.json <<'EOF'
deny connect a.x.test:443
allow connect b.x.test:443
allow http GET b.x.test/admin
deny http POST b.x.test/admin/users
allow http POST b.x.test/other
deny http PUT c.x.test/mine
ask http DELETE d.x.test/a
allow http GET d.x.test/a
deny http GET f.x.test/a/b.zip
deny http GET f.x.test/u/a/b/key
allow http GET f.x.test/u/a
allow connect docs.test:443
allow http GET docs.test/a
ask http POST docs.test/a
allow http POST w.test/api/a
ask http GET w.test/other
deny http GET r.test/no/but
EOF
    run -0 cordon import s.json
    contains "$output" 'a GET with a body is a read'
}

@test "srt: a masked variable becomes a secret, and what is masked in another way is denied" {
    echo '{"network": {"allowedDomains": ["a.test", "b.test"]}, "credentials": {
        "files": [{"path": "~/key", "mode": "mask"}], "envVars": [{"name": "ALL", "mode": "mask"},
        {"name": "ONE", "mode": "mask", "injectHosts": ["b.test"]},
        {"name": "PART", "mode": "mask", "extract": "x(.*)"}]}}' >s.json
    run -0 cordon import s.json
    [ "$(sed -n 's/^inject = \(.*[^ ]\) *;.*/\1/p' <<<"$output" | paste -sd,)" = 'ALL a.test,ALL b.test,ONE b.test' ]
    contains "$output" 'cannot mask PART'
    # shellcheck disable=SC2016 # the shell inside expands them
    ONE=dummy-value-of-twenty-bytes PART=dummy run -0 --separate-stderr cordon run --policy s.json -c 'echo "[$ONE][$PART]"'
    lacks "$output" dummy
    [[ $output == \[?*\]\[\] ]]
    verdicts s.json <<<$'deny env PART\ndeny read ~/key'
}

@test "Cursor: its lists, its wildcard that includes the domain, and what it always denies" {
    git init -q
    echo '{"additionalReadwritePaths": ["~/sibling"], "additionalReadonlyPaths": ["~/.npmrc"],
        "disableTmpWrite": true, "networkPolicy": {"allow": ["*.good.test", "a.bad.test", "10.1.0.0/16"],
        "deny": ["*.bad.test"]}}' >s.json
    verdicts s.json <<'EOF'
allow write ~/sibling/a
allow write a
allow read ~/.npmrc
deny write ~/.npmrc
deny write /tmp/a
deny write .cursorignore
deny write .claude/a/b.json
allow connect good.test:443
allow connect a.good.test:22
deny connect a.bad.test:443
deny connect other.test:443
allow connect 10.1.2.3:80
EOF
    echo '{"type": "workspace_readonly", "additionalReadwritePaths": ["~/sibling"],
        "networkPolicy": {"default": "allow", "deny": ["*.bad.test"]}}' >s.json
    verdicts s.json <<'EOF'
deny write a
deny write .git/objects/a
deny write ~/sibling/a
allow connect other.test:443
deny connect bad.test:443
deny connect 192.168.0.1:80
deny connect 127.0.0.1:80
EOF
    echo '{}' >sandbox.json
    verdicts sandbox.json <<<'allow write a'
}

@test "Codex's TOML is refused by name, and a policy that is only called .toml is read" {
    cordon export --format codex >config.toml 2>/dev/null
    run -2 cordon import config.toml
    contains "$output" "Codex's TOML is written by 'cordon export', but not read"
    run -2 cordon import <(cat config.toml)
    contains "$output" "Codex's TOML"
    run -125 cordon run --policy config.toml -- true
    contains "$output" "Codex's TOML"
    printf '[read]\ndeny = ./a\n' >p.toml
    run -1 cordon why --policy p.toml read a
}

@test "Claude Code: a denial is kept in every form, and an allow with conditions is not" {
    echo '{"sandbox": {"filesystem": {"deny": [{"path": "~/private"}, {"path": "~/b", "when": "x"}],
        "allow": [{"path": "~/c", "when": "x"}]},
        "network": {"allow": ["*.test"], "deny": [{"domain": "a.test"}]}},
        "permissions": {"deny": ["Bash(rm -rf ~)", "Bash(cut -d, *)", "NotebookEdit(./n)"]}}' >s.json
    verdicts s.json <<EOF
deny read ~/private/a
deny read ~/b
deny write ~/c
deny connect a.test:443
deny exec rm -rf $HOME
deny exec cut -d, -f1
deny write n
EOF
}

@test "hostile strings stay text" {
    cat >s.json <<'EOF'
{"filesystem": {"denyRead": ["a ; b", "c\"d # e", "$HOME, {f,g}", "h\\x69", " j "],
  "allowWrite": ["x\nallow = /"], "\u001b[2J": 1},
 "network": {"deniedDomains": ["a.test"], "deniedDomainReasons": {"a.test": "x\n[write]\nallow = /"}}}
EOF
    verdicts s.json <<'EOF'
deny read a ; b
allow read a
deny read c"d # e
deny read $HOME, {f,g}
deny read h\x69
allow read hi
deny write /var/file
EOF
    run -1 cordon why --policy s.json read " j "
    run -0 cordon import s.json
    lacks "$output" $'\033'
}

@test "a byte order mark, CRLF, comments and trailing commas change nothing" {
    echo '{"filesystem": {"denyRead": ["a//b/*", "c,]"]}}' >s.json
    clean=$(cordon import s.json)
    printf '\357\273\277{ // one\r\n"filesystem": {"denyRead": ["a//b/*", /* two */ "c,]",],},\r\n}' >s.json
    [ "$(cordon import s.json)" = "$clean" ]
    contains "$clean" './a/b/*'
}

@test "settings that cannot be understood are an error, and nothing runs" {
    run -2 cordon import missing.json
    contains "$output" 'missing.json: No such file'
    while IFS='|' read -r text cause; do
        printf '%s' "$text" >s.json
        run -2 --separate-stderr cordon import s.json
        [ -z "$output" ]
        contains "$stderr" "$cause"
        run -125 cordon run --policy s.json -- touch ran
        [ ! -e ran ]
    done <<EOF
|is empty
{"filesystem": |s.json:1:15: not valid JSON
{"name": "a package"}|expected either
{"filesystem": []}|filesystem should be an object
{"filesystem": {"denyRead": "~/.ssh"}}|filesystem.denyRead should be a list
{"filesystem": {"denyRead": [1]}}|list of strings
{"filesystem": {"denyRead": [""]}}|empty
{"filesystem": {"denyRead": ["a\nb"]}}|control character
{"filesystem": {"denyRead": ["~other/a"]}}|another user
{"network": {"deniedDomains": ["https://a.test/"]}}|cannot be held
{"permissions": {"deny": ["Read(.env"]}}|closing
{"permissions": {"deny": ["Bash(make && make install)"]}}|no shell syntax
{"permissions": {"ask": ["WebFetch(https://a.test)"]}}|domain:example.com
{"permissions": {"deny": [{"tool": "Read"}]}}|names no target
{"filesystem": {"denyRaed": ["x"]}}|denyRaed looks like a denial
{"network": {}, "filesytem": {"denyRead": ["x"]}}|filesytem looks like a denial
{"network": {"denyRead": ["~/private"]}}|is a file's path, but this list takes hosts
{"network": {"deniedDomains": ["/etc"]}}|move it to a list under "filesystem"
{"type": "workspace_readonyl", "networkPolicy": {}}|type should be
{"networkPolicy": {"default": "block"}}|networkPolicy.default should be
{"networkPolicy": {"denied": ["a.test"]}}|looks like a denial
{"networkPolicy": {}, "readBoundary": "workspace"}|readBoundary cannot be kept
{"network": {"denyRead": ["*-upload.a.test"]}}|cannot be held
{"filesystem": {"denyRead": [$(printf '"%s",' {1..2001}) "a"]}}|the limit
EOF
}

@test "rules for MCP tools get one warning, however many there are" {
    echo "{\"permissions\": {\"allow\": [$(printf '"mcp__s__t%s",' {1..150}) \"mcp__z\"]}}" >s.json
    run -0 cordon run --policy s.json true
    [ "${#lines[@]}" -eq 1 ]
    contains "$output" "151 in all"
}

@test "a Bash rule matches the whole command, as in Claude Code" {
    echo '{"permissions": {"deny": ["Bash(git push:*)", "Bash(git * main)", "Bash(git reset --hard *)",
            "Bash(make clean)", "Bash(ls*)", "Bash(* --help *)", "Bash(t*e x)", "Bash(cat [a]?)",
            "Bash(tools/deploy:*)"],
        "ask": ["Bash(git push --tags)", "Bash(git merge --no-ff -q *)"]}}' >s.json
    verdicts s.json <<'EOF'
deny exec git push
deny exec git push --tags
allow exec git pushy
allow exec git stash push
allow exec git --no-pager stash push
allow exec git -C sub push
deny exec git merge main
deny exec git log --oneline main
allow exec git merge main other
ask exec git merge --no-ff -q other
deny exec git merge --no-ff -q main
deny exec git reset --hard
allow exec git reset HEAD --hard
deny exec make clean
allow exec make clean all
allow exec make all clean
deny exec ls -l
deny exec lsof
deny exec make --help x
allow exec make --help
deny exec true x
deny exec touch file x
allow exec touch file y
deny exec cat [a]?
allow exec cat ab
deny exec ./tools/deploy now
EOF
}

@test "an imported Bash rule stops just that command, and the suggested fix lifts it" {
    echo '{"permissions": {"deny": ["Bash(touch a)", "Bash(touch * z)"]}}' >s.json
    cordon run --policy s.json -- touch a b
    rm a
    local command fix
    for command in 'a' 'x y z'; do
        # shellcheck disable=SC2086 # the words are its arguments
        run -126 cordon run --policy s.json -- touch $command
        [ ! -e "${command##* }" ]
        fix=$(sed -n "s/.*--allow '\(exec=[^']*\)'.*/\1/p" <<<"$output" | head -n 1)
        # shellcheck disable=SC2086
        cordon run --policy s.json --allow "$fix" -- touch $command
        [ -e "${command##* }" ]
    done
}

@test "a rule with only the first anchor still denies its command" {
    run -1 cordon why --deny 'exec=^git push' exec 'git push origin'
    run -2 cordon why --deny 'exec=^$' exec git
    contains "$output" 'names no program'
}
