#!/usr/bin/env bats
# A git command that is denied a file in the work tree fails, and leaves everything as it found it.
# shellcheck disable=SC2016,SC2154 # scripts expand in the sandbox; bats sets $output

load undo

# `other` changes a protected file, and paths that git comes to before it and after it.
setup() {
    scratch_setup
    git init -q
    mkdir .vscode src .docs
    echo main | tee .vscode/settings.json src/a .a .docs/old >/dev/null
    git add .
    git commit -qm first
    git switch -qc other
    git rm -qr .docs
    mkdir .added
    echo other | tee .vscode/settings.json src/a .a .added/new >/dev/null
    git add .
    git commit -qm other
    git switch -q main
}

# The work tree and all of the repository but its objects, with the index by its entries.
state() {
    snapshot | grep -v -e '\./\.git/objects' -e '\./\.git/index$'
    git ls-files --stage
}

is_unchanged() { diff <(echo "$1") <(state); }

# The command fails and changes nothing, however its calls are mediated.
is_put_back() {
    local before mode
    before=$(state)
    for mode in "${MODES[@]}"; do
        run ! cordon run "$mode" "$@"
        contains "$output" 'git was stopped'
        is_unchanged "$before"
    done
}

# Repeats the command with the option that the last message gave.
retry() {
    local fix
    read -ra fix < <(sed -n 's/^  allow: //p' <<<"$output")
    cordon run "${fix[@]}" "$@"
}

@test "switch is put back, and works with the advised option" {
    is_put_back git switch other
    retry git switch other
    [[ $(git branch --show-current) == other && $(<.vscode/settings.json) == other ]]
    [[ -z $(git status --porcelain) ]]
}

@test "one retry is enough for a branch that changes, adds and removes protected files" {
    mkdir -p .claude/hooks .idea
    echo main | tee .mcp.json .claude/settings.json .claude/hooks/a .idea/a >/dev/null
    git add .
    git commit -qm more
    git switch -qc many
    git rm -qr .claude
    echo many | tee .mcp.json .idea/b .vscode/{settings,launch}.json >/dev/null
    git add .
    git commit -qm many
    git switch -q main
    echo mine >.envrc
    is_put_back git switch many
    lacks "$output" .envrc
    silently retry git switch -q many
    [[ $(git status --porcelain) == '?? .envrc' && ! -e .claude ]]
}

@test "merge, pull, rebase, cherry-pick and reset are put back, and work outside" {
    local command start
    echo mine >mine
    git add mine
    git commit -qm mine
    start=$(git rev-parse HEAD)
    for command in 'merge --no-edit other' 'pull --no-rebase --no-edit . other' 'rebase other' \
        'cherry-pick other' 'reset --hard other'; do
        # shellcheck disable=SC2086
        is_put_back git $command
        # shellcheck disable=SC2086
        git $command
        [[ $(<.vscode/settings.json) == other ]]
        git reset -q --hard "$start"
    done
}

@test "stash keeps the changes where they were" {
    echo edited | tee .a .vscode/settings.json >/dev/null
    is_put_back git stash
    retry git stash
    [[ $(<.a) == main && $(git stash list | wc -l) -eq 1 ]]
}

@test "stash -u leaves an untracked policy and all other untracked files" {
    cordon init
    echo mine | tee .b notes opencode.json .vscode/settings.json >/dev/null
    is_put_back git stash -u
    retry git stash -u
    [[ ! -e notes && ! -e .cordon.ini ]]
}

@test "what the shell did before, meanwhile and afterwards stays, and the run can be undone" {
    local before mode
    before=$(state)
    for mode in "${MODES[@]}"; do
        run -0 cordon run "$mode" sh -c 'echo one >.a; git mv src/a src/b; git commit -qam one
            echo two >>.a; git reset --hard other 2>&1 | tee log; cp .a seen
            mkdir .added; echo three >.added/mine; echo three >>.docs/old'
        contains "$output" 'git was stopped'
        [[ $(<seen) == $'one\ntwo' && -e log && -e src/b && $(git log -1 --format=%s) == one ]]
        [[ $(ls .added) == mine && $(<.docs/old) == $'main\nthree' ]]
        cordon undo
        is_unchanged "$before"
    done
}

@test "files in a directory that the same run made are put back too" {
    local before mode
    echo '{}' >opencode.json
    before=$(state)
    for mode in "${MODES[@]}"; do
        run ! cordon run "$mode" sh -c 'mkdir new; echo mine >new/file; git stash -u'
        contains "$output" 'git was stopped'
        [[ $(<new/file) == mine && -z $(git stash list) ]]
        cordon undo
        is_unchanged "$before"
    done
}

@test "the outermost git is put back as a whole, renames included" {
    git config alias.both '!git mv src lib && git commit -qm moved && git merge other; touch after'
    is_put_back git both
    local before
    before=$(state)
    run -0 cordon run sh -c 'git both; echo later >src/a'
    cordon undo
    is_unchanged "$before"
}

@test "nothing is put back over another process's change" {
    git config alias.slow '!echo git >.b; echo >"$READY"; read -r _ <"$DONE"; git switch other'
    run cordon run sh -c 'd=$(mktemp -d); export READY=$d/ready DONE=$d/done; mkfifo "$READY" "$DONE"
        git slow & read -r _ <"$READY"; echo shell >>.b; echo >"$DONE"; wait; rm -r "$d"'
    contains "$output" "another process has changed $WORKSPACE/.b"
    [[ $(<.b) == $'git\nshell' && $(<.vscode/settings.json) == main ]]
}

# Runs $1 outside the sandbox while git waits, well after git's own changes, and then lets git go on
# to a denial. Cordon allows git a second to fill a file.
while_git_waits() {
    mkfifo "$SIBLING/ready" "$SIBLING/done"
    git config alias.slow "!git checkout -q other -- .a .added; echo >'$SIBLING/ready'
        read -r _ <'$SIBLING/done'; git switch other"
    (read -r _ <"$SIBLING/ready" && sleep 1.1 && eval "$1"; sleep 0.05; echo >"$SIBLING/done") 3>&- &
    run cordon run --allow "write=$SIBLING" git slow
    wait $!
}

@test "nothing is put back over what the user saves meanwhile, outside the sandbox" {
    while_git_waits 'echo mine >.added/notes'
    contains "$output" "another process has changed $WORKSPACE/.added/notes"
    [[ $(<.added/notes) == mine ]]
}

@test "a command that pauses is put back, beside the user's work on other files" {
    while_git_waits 'echo mine >notes'
    contains "$output" 'git was stopped'
    [[ $(git status --porcelain) == '?? notes' ]]
}

@test "git goes on, and leaves no lock, if its directory is not journalled" {
    git worktree add -q "$HOME/linked"
    cd "$HOME/linked"
    printf '[undo]\nskip = %s\n' "$WORKSPACE" >"$SIBLING/policy.ini"
    run cordon run --policy "$SIBLING/policy.ini" git reset --hard other
    contains "$output" '[undo] skips the git directory'
    [[ -z $(find "$WORKSPACE/.git" -name '*.lock') ]]
}

@test "a program that only calls itself git has nothing but its own changes put back" {
    cp "$(command -v bash)" "$SIBLING/git"
    run -0 cordon run --allow "read=$SIBLING" sh -c 'echo shell >src/a
        "$0" -c "echo fake >src/a; rm -r .docs; ln -s .vscode .docs; echo x >.envrc; :"; :' "$SIBLING/git"
    contains "$output" 'git was stopped'
    [[ $(git status --porcelain --ignored) == ' M src/a' && $(<src/a) == shell ]]
}

@test "without a whole journal git goes on, with a warning, and its stash is kept" {
    mkdir node_modules
    echo mine | tee node_modules/file opencode.json >/dev/null
    run ! cordon run git stash -u
    contains "$output" 'not all of them are in the undo journal'
    [[ $(git show 'stash^3:node_modules/file') == mine ]]
    run cordon run --no-undo git switch other
    contains "$output" 'check `git status` before you commit'
    [[ $(<.vscode/settings.json) == main ]]
}

@test "a denial of a hook, or in the git directory, does not stop git" {
    printf '#!/bin/sh\necho x >.envrc\nexit 0\n' >.git/hooks/pre-commit
    chmod +x .git/hooks/pre-commit
    run -0 cordon run git commit -q --allow-empty -m kept
    contains "$output" .envrc
    [[ $(git log -1 --format=%s) == kept ]]
    run ! cordon run git config core.pager cat
    lacks "$output" 'git was stopped'
}

@test "a submodule that cannot be removed keeps all its files" {
    git init -q "$SIBLING/lib"
    echo code | tee "$SIBLING"/lib/{.a,a,b,c,d,e,f} >/dev/null
    git -C "$SIBLING/lib" add .
    git -C "$SIBLING/lib" commit -qm first
    git -c protocol.file.allow=always submodule add -q "$SIBLING/lib" lib
    git commit -qm lib
    is_put_back git submodule deinit lib
    lacks "$output" --allow
    is_put_back git rm lib
    silently retry git rm -q lib
    [[ ! -e lib ]]
}

@test "the advice for a worktree outside the workspace allows for the branch that git has made" {
    run ! cordon run git worktree add -b new ../linked
    contains "$output" 'git worktree add PATH BRANCH'
    silently retry git worktree add -q ../linked new
    [[ $(git -C ../linked branch --show-current) == new ]]
}

@test "moving a worktree gets no fix, and a rule that opens its .git is marked risky" {
    git worktree add -q linked
    is_put_back git worktree move linked moved
    lacks "$output" --allow
    run -1 cordon why write linked/.git
    contains "$output" 'risk:'
}

@test "a clone into the workspace itself leaves it empty" {
    mkdir "$HOME/empty"
    cd "$HOME/empty"
    run ! cordon run git clone -q "$WORKSPACE" .
    contains "$output" 'git was stopped'
    [[ -z $(ls -A) ]]
}
