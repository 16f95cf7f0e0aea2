#!/usr/bin/env bats
# A day's work in a repository with a hook manager, a submodule and tracked editor settings, whose
# remotes are on an ssh server. Each step is a run of its own, as an agent's commands are.
# shellcheck disable=SC2016,SC2154 # scripts expand in the sandbox; bats sets $stderr

load scratch
load ../network/world

# The script must succeed, and Cordon must say nothing. Git itself talks on standard error.
# nsenter leaves the working directory on the old namespace's mount, where `git gc` cannot rename.
step() {
    run here env -C "$PWD" cordon run --allow connect=allowed.test:22 --preset node sh -ec "$1"
    [[ $status -eq 0 && $output != *cordon:* && $output != *'Permission denied'* ]] || {
        printf '%s\nexited %s with: %s\n' "$1" "$status" "$output"
        return 1
    }
}

start_ssh_server() {
    need ssh sshd
    ssh-keygen -q -t ed25519 -N '' -f "$SCRATCH/key"
    printf '%s\n' "HostKey $SCRATCH/key" "AuthorizedKeysFile $SCRATCH/key.pub" 'StrictModes no' \
        'KexAlgorithms curve25519-sha256' >"$WORLD/sshd_config"
    export GIT_SSH_COMMAND="ssh -F none -i $SCRATCH/key -o UserKnownHostsFile=/dev/null \
        -o StrictHostKeyChecking=no -o LogLevel=error"
    git config --global gc.autoDetach false
}

# Makes ../teammate, and publishes it as $REMOTE/app.git beside $REMOTE/library.git.
publish_project() {
    local served=$SCRATCH/served
    REMOTE=git@allowed.test:$served
    git init -q ../teammate
    cd ../teammate || return
    mkdir src doc .vscode
    echo one | tee src/a src/b >doc/a
    git add . && git commit -qm start
    git clone -q --bare . "$served/library.git"
    here git submodule -q add "$REMOTE/library.git" library
    echo '{}' >.vscode/settings.json
    "$@"
    git add . && git commit -qm project
    git clone -q --bare . "$served/app.git"
    git remote add origin "$served/app.git"
    cd "$WORKSPACE" || return
}

# Like husky, the package's `prepare` script writes the hooks again at every install.
add_package() {
    mkdir .husky
    echo 'touch hook-ran' >.husky/pre-commit
    printf '%s\n' hook-ran node_modules package-lock.json .husky/_ wt >.gitignore
    echo '{"scripts": {"prepare": "node hooks.js", "test": "grep -q one src/a"}}' >package.json
    cat >hooks.js <<'END'
const fs = require("fs"), hook = ".husky/_/pre-commit";
require("child_process").execSync("git config core.hooksPath .husky/_");
fs.mkdirSync(".husky/_", {recursive: true});
fs.rmSync(hook, {force: true});
fs.writeFileSync(hook, "#!/bin/sh\nexec sh .husky/pre-commit\n", {mode: 0o755});
fs.copyFileSync("package.json", ".husky/_/copied");
END
}

teammate_changes() {
    git -C ~/teammate pull -q origin main
    echo "$2" >>"$HOME/teammate/$1"
    git -C ~/teammate commit -qam "$2"
    git -C ~/teammate push -q origin main
}

@test "a day of git and npm brings no message but for the one protected change" {
    need npm
    start_ssh_server
    publish_project add_package
    export npm_config_offline=true npm_config_audit=false npm_config_update_notifier=false
    step "git clone --recurse-submodules $REMOTE/app.git"
    cd app
    npm install # the first one installs hooks, which is the user's to do
    step 'npm install; npm test'

    step "git config gpg.format ssh; git config user.signingKey $SCRATCH/key"
    step 'git switch -c topic; echo mine >>src/a; git commit -S -am mine; git push -u origin topic'
    [[ -e hook-ran && $(git config branch.topic.remote) == origin ]]
    contains "$(git -C "$SCRATCH/served/app.git" cat-file commit topic)" 'SSH SIGNATURE'

    teammate_changes src/b theirs
    step 'echo unfinished >>doc/a; touch new; git stash -u; git switch main; git pull'
    step 'git rebase main topic; git stash pop; git push --force-with-lease; git branch -m feature'
    [[ -e new && $(cat src/a src/b doc/a | xargs) == 'one mine one theirs one unfinished' ]]
    [[ $(git config branch.feature.merge) == refs/heads/topic ]]

    step 'git worktree add -b fix wt origin/main'
    step 'cd wt; echo fixed >>doc/a; git commit -am fix; git push origin HEAD:main'
    step 'cd library; git switch main; echo more >>src/a; git commit -am more; git push'
    step 'git submodule sync; git submodule update --remote; git commit -am library; git gc'
    [[ $(git rev-parse HEAD:library) == "$(git -C "$SCRATCH/served/library.git" rev-parse main)" ]]

    teammate_changes .vscode/settings.json '// changed'
    step 'git switch main; git fetch'
    run ! cordon run git merge --ff-only origin/main
    contains "$output" 'cordon: denied'
    contains "$output" .vscode/settings.json
    [[ $(<.vscode/settings.json) == '{}' ]]
}

@test "submodules and sparse checkouts work, and a submodule is protected from the next run on" {
    start_ssh_server
    publish_project true
    step "git clone $REMOTE/app.git"
    cd app
    step 'git submodule update --init'
    step "git submodule add $REMOTE/library.git second; git commit -m second"
    [[ -e library/src/a && -e second/src/a ]]
    run -4 cordon run git -C second config core.pager planted
    step 'git sparse-checkout set src .vscode'
    [[ ! -e doc ]]
    step 'git sparse-checkout disable'
    [[ -e doc/a && -z $(git status --porcelain) ]]
}

@test "LFS works once its hooks are installed" {
    need git-lfs
    git init -q
    git init -q --bare ../remote
    git remote add origin "file://$HOME/remote"
    git lfs install
    step 'git lfs track "*.bin"; echo large >a.bin'
    step 'git add .; git commit -m large; rm a.bin; git checkout a.bin; git lfs prune'
    silently cordon run --allow write=../remote git push -q origin main
    contains "$(git show HEAD:a.bin)" 'oid sha256:'
    [[ $(<a.bin) == large && $(find ../remote/lfs/objects -type f -exec cat {} +) == large ]]
}
