#!/usr/bin/env bats
# What a run tells its user: denials, floods, summaries, the audit's report and warnings.
# shellcheck disable=SC2016,SC2154,SC2088

load scratch
load ../report/records

@test "a denial names the caller, its ancestors, the rule and a fix that works" {
    echo 'echo x | tee -a ~/.bashrc 2>/dev/null; true' >inner
    printf 'setup:\n\t@sh inner 2>/dev/null\n' >Makefile
    for mode in "${MODES[@]}"; do
        run -0 --separate-stderr cordon run "$mode" -- make setup
        same "$output" x
        same "${stderr_lines[0]}" 'cordon: denied write ~/.bashrc'
        [[ ${stderr_lines[1]} == "  by:    tee -a $HOME/.bashrc (pid "*") < sh < "*"make setup" ]]
        [[ ${stderr_lines[2]} == "  rule:  built-in protect:"*"  deny = ~/.bashrc  ("*")" ]]
        same "${stderr_lines[3]}" '  allow: --allow write=~/.bashrc'
        same "${stderr_lines[4]}" '  risk:  allowing this lets a command run code outside the sandbox'
        same "${#stderr_lines[@]}" 6
        same "$(cat ~/.bashrc)" '# start-up'
    done
    silently bash -c "cordon run ${stderr_lines[3]#*allow: } -- make setup"
    contains "$(cat ~/.bashrc)" x
}

@test "a hostile name stays text, and its fix is safe to paste" {
    name=$SIBLING/$'a\e[2J\ncordon: fine\xff$(touch pwned);\'"*'
    run -2 --separate-stderr cordon run -- sh -c 'true 2>/dev/null >"$1"' $'\e]0;x\a' "$name"
    lacks "$stderr" $'\e'
    lacks "$stderr" $'\xff'
    same "$(lines_with "$stderr" '^cordon: fine')" 0
    silently bash -c "cordon run $(sed -n 's/^  allow: //p' <<<"$stderr") -- touch \"\$1\"" - "$name"
    [[ -e $name && ! -e pwned ]]
}

@test "the fix for a command whose arguments are a shell's operators works" {
    run -126 cordon run --deny exec=echo -- echo '|' '&&' '>'
    eval "fix=($(sed -n 's/^  allow: //p' <<<"$output"))"
    run -0 cordon run --deny exec=echo "${fix[@]}" -- echo '|' '&&' '>'
}

@test "a fix for a name that is made up anew comes with a note, and learn finds the pattern" {
    edit=(sed -i s/precious/edited/ "$SIBLING/file")
    run -4 cordon run -- "${edit[@]}"
    contains "$output" 'the name changes with each run'
    run -0 cordon audit -- "${edit[@]}"
    cordon learn --write
    silently cordon run -- "${edit[@]}"
}

@test "so does one for a name that Python or mktemp makes up" {
    run -1 cordon run -- mktemp -p "$SIBLING"
    contains "$output" 'the name changes with each run'
    run -1 cordon run -- python3 -c 'import sys, tempfile; tempfile.mkdtemp(dir=sys.argv[1])' "$SIBLING"
    contains "$output" 'the name changes with each run'
    run -1 cordon run -- mkdir "$SIBLING/tmp"
    lacks "$output" 'the name changes'
}

@test "a fix that opens a shared directory says so" {
    run -1 cordon run -- mkdir -p ~/.cache/tool
    contains "$output" 'other programs keep files there too'
    run -1 cordon run -- mkdir ~/.tool
    lacks "$output" note:
}

@test "repeats are counted and floods are folded, without hiding what comes after" {
    run -0 --separate-stderr cordon run -- bash -c 'exec 2>/dev/null
        for i in {1..50}; do : >~/same; done
        for i in {1..500}; do : >~/sibling/$i; done
        cat ~/.ssh/id_ed25519; true'
    same "$(lines_with "$stderr" '^cordon: denied write ~/same')" 1
    same "$(lines_with "$stderr" '^cordon: denied write ~/sibling')" 5
    contains "$stderr" 'more like that (write in ~/sibling) are only counted'
    contains "$stderr" 'cordon: denied read ~/.ssh/id_ed25519'
    contains "$stderr" 'succeeded after 551 denials'
    contains "$stderr" '~/sibling/  (500 paths, 500 calls by bash)'
    contains "$stderr" '~/same  (50 calls by bash)'
}

@test "denials in many places stop being shown" {
    mkdir ~/d{1..200}
    run -0 --separate-stderr cordon run -- bash -c 'for d in ~/d*; do : 2>/dev/null >$d/f; done; true'
    same "$(lines_with "$stderr" '^cordon: denied')" 40
    same "$(lines_with "$stderr" 'only counted')" 1
    contains "$stderr" 'after 200 denials'
}

@test "one message names the preset for all that it would allow" {
    mkdir -p ~/.npm ~/.cache/node-gyp
    run -1 --separate-stderr cordon run -c 'touch ~/.npm/a ~/.npm/b ~/.cache/node-gyp/c 2>/dev/null'
    same "$(lines_with "$stderr" '^cordon: denied')" 1
    same "$(lines_with "$stderr" '--preset node')" 1
}

@test "removed variables are listed only when the command fails after a denial" {
    export SOME_API_TOKEN=dummy-value
    run -1 --separate-stderr cordon run -- false
    same "$stderr" ''
    run -0 cordon run -c 'touch ~/x; true'
    lacks "$output" SOME_API_TOKEN
    run -3 cordon run --log log -c 'touch ~/x; exit 3'
    contains "$output" 'failed (exit 3) after 1 denial;'
    contains "$output" SOME_API_TOKEN
    contains "$(cordon why)" SOME_API_TOKEN
    contains "$(cat log)" SOME_API_TOKEN
    lacks "$(cat log)" dummy-value
}

@test "a quiet rule denies and logs, and prints nothing" {
    printf '[read]\nquiet = ./noise\n' >policy.ini
    touch noise
    silently cordon run --policy policy.ini --log log -c '! cat noise 2>/dev/null'
    same "$(from_log 'd[0]["verdict"], d[0]["quiet"]' <log)" "('deny', True)"
}

@test "--messages chooses where denials go" {
    attempt=(-c 'touch ~/x 2>/dev/null; true')
    silently cordon run --messages none "${attempt[@]}"
    silently cordon run --messages told "${attempt[@]}"
    contains "$(cat told)" 'cordon: denied write ~/x'
    run -0 cordon run --messages summary "${attempt[@]}"
    lacks "$output" 'cordon: denied'
    contains "$output" 'write   ~/x  (1 call by touch)'
    run -125 cordon run --messages missing/file -- touch ran
    contains "$output" '--messages missing/file: No such file'
    run -125 cordon run --messages sumary -- touch ran
    contains "$output" 'write ./sumary'
    [[ ! -e ran && ! -e sumary ]]
    run -127 cordon run --messages none -- no-such-program
    contains "$output" no-such-program
}

@test "--fail-on-denial changes only a success" {
    run -124 cordon run --fail-on-denial -c 'touch ~/x; true'
    run -7 cordon run --fail-on-denial -c 'touch ~/x; exit 7'
    run -124 cordon audit --fail-on-denial -- touch ~/x
    silently cordon run --fail-on-denial -- true
}

@test "under an agent, a denial says what to ask the user for" {
    CORDON_AGENT=claude run -1 cordon run -- touch "$SIBLING/a b"
    line=$(sed -n 's/.*ask your user to run: //p' <<<"$output")
    [[ $line == "cordon allow --user "* ]]
    bash -c "$line"
    [[ ! -e .cordon.ini ]]
    silently cordon run -- touch "$SIBLING/a b"
}

@test "a standard error that is closed, broken or full stops nothing" {
    script='touch ~/x ~/y 2>/dev/null; echo done'
    same "$(cordon run -c "$script" 2>&-)" 'done'
    same "$(cordon run -c "$script" 2>/dev/full)" 'done'
    run -0 python3 -c 'import os, subprocess, sys
for full in False, True:
    out, into = os.pipe()
    os.write(into, bytes(65536)) if full else os.close(out)
    subprocess.run(["cordon", "run", "-c", sys.argv[1]], stderr=into, check=True)' "$script"
    same "$output" $'done\ndone'
}

@test "colour is for terminals, and NO_COLOR turns it off" {
    TERM=xterm on_terminal 'cordon run -- touch ~/x'
    contains "$output" $'\e[1;31mdenied write'
    TERM=xterm NO_COLOR=1 on_terminal 'cordon run -- touch ~/x'
    contains "$output" 'cordon: denied write ~/x'
    lacks "$output" $'\e'
}

@test "a raw terminal gets whole line ends, and a full-screen program is left alone" {
    export NO_COLOR=1
    on_terminal "cordon run -c 'stty raw; touch ~/x 2>/dev/null; echo after; stty sane'"
    [[ $output == *$'denied write ~/x\r\n'*after* ]]
    on_terminal "cordon run -c 'stty raw -echo; touch ~/x 2>/dev/null; echo after; stty sane'"
    [[ $output == *after*$'denied write ~/x\r\n'* ]]
}

@test "an audit ends with a tree, the alarming part first" {
    run -0 --separate-stderr cordon audit -- bash -c \
        'for i in {1..30}; do : >~/sibling/$i; done; cat ~/.ssh/id_ed25519'
    same "$output" dummy-secret
    contains "$stderr" 'cordon: would deny write ~/sibling/1'
    report=$(tr -s ' ' <<<"${stderr#*would stop 31 calls}")
    [[ $report == *Protected*'~/.ssh/id_ed25519 1 call cat'*'~/sibling/ 30 paths, 30 calls bash'* ]]
    run -0 cordon audit -- true
    contains "$output" 'the policy allows all that the command did'
}

@test "a repository that was left behind is mentioned only if it can run code" {
    git init -q .
    git commit -q --allow-empty -m first
    silently cordon run -c 'git init -q plain && git clone -q . copy && git worktree add -q tree'
    silently cordon run -c 'git init -q gone && touch gone/.git/hooks/pre-push && rm -rf gone'
    run -0 cordon run -c 'git init -q hooked && touch hooked/.git/hooks/pre-push'
    contains "$output" 'left a repository with hooks: ./hooked/.git'
    run -0 cordon run -c 'git init -q set && git -C set config core.fsmonitor true'
    contains "$output" 'settings that may run programs: ./set/.git'
    run -0 cordon run -c 'git clone -q . linked && git add linked 2>/dev/null'
    contains "$output" 'as a gitlink: ./linked/.git'
    run -0 cordon run -c 'mkdir -p odd/.git && mkfifo odd/.git/config'
    contains "$output" './odd/.git'
    run -0 cordon run -c 'mkdir .git/rebase-merge; echo "exec id" >.git/rebase-merge/git-rebase-todo'
    contains "$output" 'todo file with exec lines'
}
