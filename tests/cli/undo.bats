#!/usr/bin/env bats
# `cordon undo` and `redo`: what they choose, say and refuse.
# shellcheck disable=SC2154,SC2016 # bats sets $stderr; the sandbox expands the commands

load undo

@test "src, .env and .git are deleted in one command, which says so, and come back" {
    make_project
    cp -R "$SOURCE/policy" src/policy
    git add src/policy
    echo unstaged >>src/1.c
    before_status=$(git status --porcelain=v2 --branch --ignored)
    before_fsck=$(git fsck 2>&1)
    before=$(snapshot)
    run -1 env CORDON_AGENT=claude cordon run rm -rf src .env .git
    [[ ${lines[-1]} == "cordon: this run deleted "*" files, "*"history; \`cordon undo\` puts them back" ]]
    [ "$(grep -c '^cordon: denied' <<<"$output")" = 1 ]
    [ ! -e src ]
    [ ! -e .git/objects ]
    run -0 cordon undo
    contains "$output" "(rm -rf src .env .git)"
    contains "$output" "restored    ./.env"
    [ "${#lines[@]}" -le 6 ]
    is_as "$before"
    [ "$(git status --porcelain=v2 --branch --ignored)" = "$before_status" ]
    [ "$(git fsck 2>&1)" = "$before_fsck" ]
}

@test "the line about deletions needs twenty files, and an agent or a terminal" {
    need script
    touch a{1..19} b{1..20} c{1..20} d{1..20}
    CORDON_AGENT=claude silently cordon run rm a{1..19}
    silently cordon run rm b{1..20}
    run -0 env CORDON_AGENT=claude cordon run rm c{1..20}
    [ "$output" = 'cordon: this run deleted 20 files; `cordon undo` puts them back' ]
    run -0 on_terminal "cordon run -c 'rm d*'"
    contains "$output" 'cordon undo'
    CORDON_AGENT=claude silently cordon run -c 'touch $(seq 30); rm $(seq 30)'
}

@test "repeated, undo steps back past runs without changes, and redo steps forward" {
    echo 0 >file
    for step in 1 2 3; do
        cordon run -c "echo $step >file; touch new$step"
        cordon run -c 'cat file; touch passing; rm passing'
    done
    for step in 2 1 0; do
        silently cordon undo
        [ "$(cat file)" = $step ]
    done
    run -1 cordon undo
    contains "$output" "has changes that are not undone"
    for step in 1 2 3; do
        silently cordon redo
        [ "$(cat file)" = $step ]
    done
    run -1 cordon redo
    silently cordon undo
    [ "$(echo new* "$(cat file)")" = "new1 new2 2" ]
}

@test "a run is chosen by its id, --since or --whole-session" {
    cordon run touch a
    first=$(last_run)
    cordon run true
    idle=$(last_run)
    cordon run --session s touch b
    cordon run touch c
    cordon run --session s touch d
    silently cordon undo --whole-session
    [ "$(echo *)" = "a c" ]
    silently cordon redo
    silently cordon undo --since "$idle"
    contains "$output" "3 runs"
    [ "$(echo *)" = a ]
    silently cordon redo
    silently cordon undo "$first"
    [ "$(echo *)" = "b c d" ]
    run -1 cordon undo "$first"
    contains "$output" "undone already"
    run -1 cordon undo "$idle"
    contains "$output" "changed no file"
}

@test "undo by path takes the latest run that changed it, and leaves the rest for later" {
    mkdir dir
    echo 0 | tee a b dir/c
    before=$(snapshot)
    cordon run -c 'echo 1 >a; rm b; mv dir moved'
    cordon run -c 'echo 2 >a'
    cordon run touch other
    silently cordon undo -- a
    [ "$(cat a)" = 1 ]
    silently cordon undo -- ./a dir/c
    [ "$(cat a dir/c)" = $'0\n0' ]
    [ ! -e b ]
    run -1 cordon undo -- a
    contains "$(cordon log)" "partly undone"
    silently cordon undo --since "$(cordon log --json | jq -rs '.[0].run')"
    is_as "$before"
}

@test "later work stops an undo and is named; --force goes on, and can be taken back" {
    echo old | tee edited other
    cordon run -c 'echo run | tee edited other; mkdir made'
    echo my-work | tee edited made/mine
    before=$(snapshot)
    run -1 cordon undo
    contains "$output" "./edited has changed since"
    contains "$output" "./made/mine has been added since"
    contains "$output" "--force"
    run -1 --separate-stderr cordon undo --json
    jq -e '.result == "refused" and ([.obstacles[].reason] | sort) == ["added", "changed"]' <<<"$output"
    is_as "$before"
    run -0 cordon undo --force
    [ "$(cat ./*)" = $'old\nold' ]
    run -0 cordon redo
    is_as "$before"
}

@test "undo --dry-run and --json say what would be done" {
    touch gone from
    cordon run -c 'rm gone; mv from to; touch new'
    before=$(snapshot)
    silently cordon undo --dry-run
    contains "$output" "Would undo run $(last_run)"
    contains "$output" "moved back  ./to -> ./from"
    is_as "$before"
    silently cordon undo --json
    [ "$(jq -c '[.result, .runs[], .changes[].change]' <<<"$output")" = \
        "[\"done\",\"$(last_run)\",\"moved\",\"deleted\",\"created\"]" ]
    run -1 --separate-stderr cordon undo --json
    jq -e '.result == "nothing"' <<<"$output"
}

@test "bad usage exits 2 and touches nothing" {
    cordon run touch file
    while IFS='|' read -r words message; do
        # shellcheck disable=SC2086
        run -2 cordon $words
        contains "$output" "$message"
    done <<'END'
undo file|a path goes after --
undo 00000000|no such run
undo --since 00000000|no such run
undo last last|--since
undo last --whole-session|give one of
undo --clear last|goes with no run
undo --list --clear|goes with no run
redo last last|one run at most
redo -- file|no path
diff --force|no option
END
    run -2 cordon undo -- ''
    [ -e file ]
}

@test "the workspace is found from beneath it when .git is gone" {
    make_project
    before=$(snapshot)
    cordon audit rm -rf .git
    [ ! -e .git ]
    cd src/deep
    run -0 cordon diff --stat
    contains "$output" "rm -rf .git"
    run -0 cordon undo
    is_as "$before"
}

@test "the workspace is found when the current directory is gone" {
    make_project
    before=$(snapshot)
    cd src/deep
    cordon run rm -rf "$WORKSPACE/src"
    run -0 cordon undo -- file
    contains "$output" 'cd "$PWD"'
    cd "$PWD"
    [ "$(cat file)" = deep ]
    run -0 cordon undo
    is_as "$before"
}

@test "a run in a directory above is not taken for this one's" {
    mkdir sub
    cordon run touch file
    cd sub
    run -1 cordon undo
    [ -e ../file ]
}

@test "a policy that no longer loads does not stop an undo" {
    cordon run touch file
    echo '[nonsense' >.cordon.ini
    run -0 cordon undo
    [ ! -e file ]
}

@test "a journal that is still being written is left out, and said to be" {
    mkfifo "$SCRATCH/go"
    cordon run touch first
    cordon run -c 'touch second; read -r line' <"$SCRATCH/go" 3>&- &
    exec 9>"$SCRATCH/go"
    eventually test -e second
    run -1 cordon undo "$(last_run)"
    contains "$output" "cordon stop"
    run -0 cordon undo
    [ "$(echo *)" = second ]
    echo >&9
    wait $!
    silently cordon undo
    [ ! -e second ]
}

@test "what a session's process changes after its command has ended is undone with the run" {
    cordon run --session s -c 'touch early
        (until [ -e ../go ]; do sleep 0.05; done; touch late) >/dev/null 2>&1 &' 3>&-
    touch ../go
    has_end() { cordon log --json | jq -e '.created == 2'; }
    eventually has_end
    silently cordon undo
    [ -z "$(ls)" ]
}

@test "a damaged journal is an error, and is not passed over for an older one" {
    echo old >file
    cordon run touch first
    cordon run -c 'echo new >file'
    printf XXXX | dd of="$(journal_of "$(last_run)")/journal" bs=1 seek=40 conv=notrunc status=none
    run -2 cordon undo
    contains "$output" damaged
    [ -e first ]
    [ "$(cat file)" = new ]
}

@test "names and commands from the sandbox stay text" {
    cordon run touch $'a\e[2J\nb\xff'
    for command in 'diff --stat' diff 'diff --json' 'undo --list' log undo redo; do
        # shellcheck disable=SC2086
        silently cordon $command
        lacks "$output" $'\e'
    done
    [ -e $'a\e[2J\nb\xff' ]
}

@test "the log counts each run's changes, and says which are undone" {
    touch a b c
    cordon run -c 'touch new; echo 1 >a; rm b c'
    cordon undo
    cordon run --no-undo touch d
    [ "$(cordon log --json | jq -c '[.created, .modified, .deleted, .undo, .undone]')" = \
        $'[1,1,2,"complete",true]\n[0,0,0,"off",false]' ]
    run -0 cordon log
    contains "${lines[1]}" "+1 ~1 -2 undone"
    contains "${lines[2]}" "no journal"
    run -1 cordon undo "$(last_run)"
    contains "$output" "has no journal"
    cordon redo
    lacks "$(cordon log)" undone
    run -0 cordon undo --since "$(cordon log --json | jq -rs '.[0].run')"
    contains "$output" "run $(last_run) is left out"
}

@test "inside a sandbox, only the session's own runs are shown and undone" {
    cordon run touch outsider
    outsider=$(last_run)
    cordon run --session s -c 'echo text >mine'
    cordon run --session other touch theirs
    run -2 cordon run cordon undo
    contains "$output" "no session"
    run -2 cordon run --session s cordon undo "$outsider"
    contains "$output" "not of this session"
    run -2 cordon run --session s cordon undo --clear
    silently cordon run --session s cordon diff
    contains "$output" +text
    silently cordon run --session s cordon undo --since "$outsider"
    [ "$(echo *)" = "outsider theirs" ]
    run -1 cordon run --session s cordon undo
    run -1 cordon run --session other cordon redo
    contains "$(cordon run --session s cordon log)" "+1 undone"
    silently cordon run --session s cordon redo
    [ "$(cat mine)" = text ]
}

@test "inside a sandbox, what the policy denies is neither shown nor changed" {
    echo old-secret >private
    cordon run --session s -c 'sed -i s/old/new/ private; echo text >public'
    for option in --stat --json --whole-session; do
        silently cordon run --session s --deny read=./private cordon diff $option
        contains "$output" public
        lacks "$output" old-secret
        lacks "$output" new-secret
        lacks "$output" /private
    done
    contains "$(cordon run --session s cordon diff)" -old-secret
    run -1 cordon run --session s --deny write=./private cordon undo --force
    contains "$output" "may not be changed from this sandbox"
    [ "$(cat private public)" = $'new-secret\ntext' ]
    run -1 cordon run --session s cat "$(journal_of "$(cordon log --json | jq -rs '.[0].run')")/journal"
    silently cordon run --session s cordon undo
    [ "$(cat private)" = old-secret ]
}

@test "a file within a moved directory can be undone by its path" {
    mkdir -p old/deep
    echo one >old/deep/wanted
    echo two >old/deep/other
    cordon run mv old new
    run -0 cordon diff --stat -- old
    lacks "$output" wanted
    run -0 cordon undo -- old/deep/wanted
    contains "$output" old/deep/wanted
    lacks "$output" other
    [[ $(<old/deep/wanted) == one && ! -e old/deep/other && $(<new/deep/other) == two ]]
}

@test "last is the last run of the log, also if it has nothing to undo" {
    cordon run touch first
    cordon run --no-undo touch second
    for verb in undo diff; do
        run -1 cordon $verb last
        contains "$output" "run $(last_run) has no journal"
    done
    cordon run true
    run -1 cordon undo last
    contains "$output" "run $(last_run) changed no file"
    run -1 cordon undo --since last
    [ -e first ]
    cordon run --session s touch third
    cordon run touch fourth
    cordon run --session s cordon undo last
    [ "$(echo *)" = 'first fourth second' ]
}

@test "undoing one name of a moved file says what it does to that name" {
    echo text >a
    cordon run mv a b
    run -0 cordon undo -- a
    contains "$output" 'restored    ./a'
    [ "$(cat a b | xargs)" = 'text text' ]
    run -0 cordon undo -- b
    contains "$output" 'removed     ./b'
    [ "$(ls)" = a ]
}
