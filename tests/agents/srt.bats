#!/usr/bin/env bats
# Imported and exported settings give the same verdicts under Cordon as under the real tool.
# shellcheck disable=SC2030,SC2031 # each test has a server of its own

load agents

# Ends the file server too, which runs beside the model.
eval "agents_$(declare -f teardown)"
teardown() {
    end_job "${FILE_SERVER_PID-}"
    agents_teardown
}

# Each line is a command. Its verdict is whether it succeeds and, for a write, has its effect.
same_verdicts() {
    need bwrap socat rg
    local sandbox command verdicts=() script=$SCRATCH/script
    while read -r command; do
        printf 'if (%s) >/dev/null 2>&1; then echo allow; else echo deny; fi\n' "$command"
    done >"$script"
    for sandbox in "srt --settings $SCRATCH/srt.json" "cordon run --policy $SCRATCH/srt.json --"; do
        verdicts+=("$($sandbox sh "$script" </dev/null 3>&- | paste - "$script")")
        find "$HOME" -name 'new' -print -delete | sort >"$SCRATCH/made.${#verdicts[@]}"
    done
    diff <(echo "${verdicts[0]}") <(echo "${verdicts[1]}")
    diff "$SCRATCH"/made.[12]
    contains "${verdicts[0]}" $'allow\t'
    contains "${verdicts[0]}" $'deny\t'
}

settings() {
    jq '{network: {allowedDomains: [], deniedDomains: []},
        filesystem: {denyRead: [], allowWrite: [], denyWrite: []}} * .' >"$SCRATCH/srt.json"
}

make_files() {
    for directory; do
        mkdir -p "$directory"
        echo text | tee "$directory"/{file,a.key} >/dev/null
    done
}

@test "reading" {
    make_files "$SIBLING"/{,open,open/shut} "$HOME/both" src/build/deep
    echo text >"$HOME/.ssh/known_hosts"
    settings <<<'{"filesystem": {"allowRead": ["~/sibling/open", "~/both"], "denyRead": [
        "~/sibling", "~/sibling/open/shut", "~/both", "~/.ssh", "**/build/**", "src/*.key"]}}'
    make_files src
    same_verdicts < <(printf 'grep text %s\n' "$SIBLING"/{,open,open/shut}/file "$HOME/both/file" \
        "$HOME/.ssh/known_hosts" src/{file,a.key} src/build/deep/file)
}

@test "writing, with the workspace listed" {
    make_files . .vscode .idea .claude/commands gen/deeper "$SIBLING/locked/deeper"
    settings <<<'{"filesystem": {"denyWrite": ["gen", "a.key", "~/sibling/locked"],
        "allowWrite": [".", "gen/deeper", "~/sibling", "~/sibling/locked/deeper"]}}'
    same_verdicts < <(printf 'echo x >>%s\n' {.,.vscode,.idea,.claude/commands,gen,gen/deeper}/new \
        .git/{objects/new,hooks/new,config} .{gitmodules,mcp.json,bashrc} a.key file \
        "$SIBLING"/{.,locked,locked/deeper}/new "$HOME/new")
}

@test "writing, with only a part of the workspace listed" {
    make_files src/deep test
    settings <<<'{"filesystem": {"allowWrite": ["src/**"]}}'
    same_verdicts < <(printf 'echo x >>%s\n' {.,src,src/deep,test,.git/objects}/new /dev/null)
}

@test "connecting" {
    need curl
    python3 -m http.server 8124 --bind 0.0.0.0 >/dev/null 2>&1 3>&- &
    export FILE_SERVER_PID=$!
    eventually curl -sf -o /dev/null http://127.0.0.3:8124/
    settings <<<'{"network": {"deniedDomains": ["127.0.0.2", "127.0.0.4:8124"],
        "allowedDomains": ["127.0.0.1:8124", "127.0.0.2:8124", "127.0.0.4", "127.0.0.5", "127.0.0.6:80"]}}'
    same_verdicts < <(printf "curl -f --noproxy '' http://127.0.0.%s:8124/\n" {1..6})
}

# The verdicts of Cordon under p.ini, and those of `$@` under its export, for the lines of $SCRATCH/script.
export_agrees() {
    local ours theirs
    ours=$(cordon run --policy "$SCRATCH/p.ini" -- sh "$SCRATCH/script" </dev/null 2>/dev/null 3>&-)
    find "$HOME" -name 'new' -print -delete | sort >"$SCRATCH/made.1"
    theirs=$("$@" sh "$SCRATCH/script" </dev/null 3>&-)
    find "$HOME" -name 'new' -print -delete | sort >"$SCRATCH/made.2"
    diff <(paste - "$SCRATCH/script" <<<"$ours") <(paste - "$SCRATCH/script" <<<"$theirs")
    diff "$SCRATCH"/made.[12]
    contains "$theirs" allow
    contains "$theirs" deny
}

prepare_export() {
    need bwrap socat rg curl
    make_files "$SIBLING"/{,open,open/shut} "$HOME"/{.aws,.ssh,out/locked} src/deep gen 'a[1]' .vscode
    echo text | tee "$HOME/.ssh/config" src/deep/.env >/dev/null
    python3 -m http.server 8124 --bind 0.0.0.0 >/dev/null 2>&1 3>&- &
    export FILE_SERVER_PID=$! PLAIN=text
    eventually curl -sf -o /dev/null http://127.0.0.3:8124/
    printf '%s\n' '[read]' 'deny = ~/sibling' 'allow = ~/sibling/open' 'deny = ~/sibling/open/shut' \
        'deny = **/.env' '[write]' 'allow = ~/out' 'deny = ~/out/locked' 'deny = ./gen' '[env]' \
        'deny = PLAIN' '[connect]' 'allow = 127.0.0.2' 'allow = 127.0.0.4' 'deny = 127.0.0.4' \
        'allow = *.example.test' 'deny = a.example.test' 'deny = 10.0.0.0/8' 'allow = localhost:1' \
        'allow = *.test' 'allow = intranet' 'allow = unix:/run/db.sock' >"$SCRATCH/p.ini"
    {
        printf 'grep text %s\n' "$SIBLING"/{,open/shut}/file "$HOME"/{.aws,.ssh}/file \
            src/deep/{file,.env} "$@"
        printf 'echo x >>%s\n' {.,src,gen,.vscode,.git/hooks,"$HOME"/{.,out,out/locked}}/new .git/config
        printf "curl -f --noproxy '' http://127.0.0.%s:8124/\n" 2 4 5
        printf '%s\n' 'printenv PLAIN' 'git status'
    } | sed 's|.*|if (&) >/dev/null 2>\&1; then echo allow; else echo deny; fi|' >"$SCRATCH/script"
}

@test "srt gives the policy's verdicts under its export" {
    prepare_export "'a[1]/file'" "$SIBLING/open/file" "$HOME/.ssh/config"
    printf '%s\n' '[read]' 'deny = ./a\[1]' >>"$SCRATCH/p.ini"
    cordon export --policy "$SCRATCH/p.ini" --format srt >"$SCRATCH/srt.json"
    export_agrees srt --settings "$SCRATCH/srt.json"
}

@test "srt takes exported secrets and rules on requests" {
    prepare_export
    printf '%s\n' '[secret]' 'inject = PLAIN *.example.test' '[http]' 'deny = * 127.0.0.2/gen' \
        'deny = DELETE b.example.test/a/*' >>"$SCRATCH/p.ini"
    cordon export --policy "$SCRATCH/p.ini" --format srt >"$SCRATCH/srt.json"
    # shellcheck disable=SC2016 # the shell inside expands it
    run -0 srt --settings "$SCRATCH/srt.json" -c 'echo "[$PLAIN]"; for path in src gen; do
        curl -so /dev/null -w "%{http_code} " --noproxy "" "http://127.0.0.2:8124/$path/file"; done' 3>&-
    lacks "$output" '[text]'
    lacks "$output" '[]'
    contains "$output" '404 403'
}

@test "git commits under srt once the export opens its directory" {
    need bwrap socat rg
    cordon export --allow write=./.git --format srt >"$SCRATCH/srt.json"
    srt --settings "$SCRATCH/srt.json" -c 'git add install.sh &&
        git -c user.name=a -c user.email=a@example.test commit -qm one && git diff HEAD &&
        ! touch .git/hooks/new' 3>&-
    [ "$(git log --format=%s)" = one ]
    [ ! -e .git/hooks/new ]
}

@test "Codex gives the policy's verdicts under its export" {
    prepare_export
    mkdir "$HOME/.codex"
    cordon export --policy "$SCRATCH/p.ini" --format codex >"$HOME/.codex/config.toml"
    export_agrees codex sandbox --
}

@test "Claude Code denies the same commands as its imported Bash rules" {
    local i commands=('touch a1' 'touch a1 b' 'touch -c b a1' 'mkdir -p' 'mkdir -p d' 'mkdir -v -p e'
        'ln -s x y end' 'ln -s end z' 'cpio' 'cp install.sh f' 'git push' 'git --no-pager stash push'
        'git -C . push' 'sort --help x' 'sort --help')
    mkdir .claude
    echo '{"permissions": {"deny": ["Bash(touch a1)", "Bash(mkdir -p:*)", "Bash(ln * end)", "Bash(cpi*)",
        "Bash(git push *)", "Bash(* --help *)"]}}' >.claude/settings.json
    model_asks "${commands[@]}"
    agent claude
    for i in "${!commands[@]}"; do
        run cordon why --policy .claude/settings.json exec "${commands[i]}"
        echo "${commands[i]}: $status, $(result $((i + 1)))"
        [ "$status" -eq "$(result $((i + 1)) | grep -c 'has been denied')" ]
    done
}

@test "Claude Code's sandbox gives the policy's verdicts under its export" {
    prepare_export
    mkdir .claude
    cordon export --policy "$SCRATCH/p.ini" --format claude >.claude/settings.json
    model_asks "sh $SCRATCH/script"
    under_claude() { agent claude >&2 && result 1 | grep -x 'allow\|deny'; }
    export_agrees under_claude
}
