#!/usr/bin/env bats
# A command can neither hide a repository from a later run, nor leave git something to run outside.
# shellcheck disable=SC2016,SC2030,SC2031,SC2088,SC2154 # scripts expand in the sandbox; bats sets $stderr

load scratch

setup() {
    scratch_setup
    git config --global protocol.file.allow always
    new_repository .
}

new_repository() {
    git init -q "$@"
    echo one >"$1/file"
    git -C "$1" add file
    git -C "$1" commit -qm one
}

# No file can be written in any mode, by libc or directly, though each can be outside.
protected() {
    local mode file
    for mode in "${MODES[@]}"; do
        run cordon run "$mode" sh -c 'for f; do mkdir -p "$(dirname "$f")"
            echo "# planted" >>"$f"; echo "# planted" | busybox tee -a "$f"; done' - "$@"
        contains "$output" "cordon: denied"
        run ! grep -s planted "$@"
    done
    for file; do
        mkdir -p "$(dirname "$file")"
        : >>"$file"
    done
}

writable() { silently cordon run touch "$@"; }

refuses() {
    run -125 cordon run touch started
    [ ! -e started ]
    for words; do contains "$output" "$words"; done
}

@test "a git directory that cannot be read stops the run, and says how to mend it" {
    new_repository ../library
    git submodule -q add ../library libs/one
    git worktree add -q linked
    for directory in .git/modules .git/modules/libs .git/worktrees libs; do
        for bits in 644 000; do
            chmod "$bits" "$directory"
            refuses chmod "$directory"
            chmod 755 "$directory"
        done
    done
    chmod 311 .git/modules
    refuses chmod .git/modules
    chmod 755 .git/modules
    protected .git/modules/libs/one/config
}

@test "configuration that git would reject stops the run, but a conflict in .gitmodules does not" {
    new_repository ../library
    git submodule -q add ../library
    echo '<<<<<<< HEAD' >>.gitmodules
    writable .gitmodules
    git config include.path extra
    printf '[core]\npager = "less\n' >.git/extra
    refuses extra:2
}

@test "a link on the way to core.hooksPath stays" {
    mkdir -p real/hooks
    ln -s real tools
    git config core.hooksPath tools/hooks
    run ! cordon run rm tools
    run ! cordon run busybox rm tools
    [ -L tools ]
    protected real/hooks/pre-commit
    writable real/other
}

@test "a .git that is a symlink stays, and git works" {
    mv .git store
    ln -s store .git
    run ! cordon run rm .git
    silently cordon run git commit -q --allow-empty -m two
    protected store/config
}

@test "a submodule with its own .git is protected, whatever becomes of .gitmodules" {
    new_repository sub
    new_repository elsewhere
    git submodule -q add ./sub sub
    silently cordon run -c 'git -C sub commit -q --allow-empty -m two && : >.gitmodules'
    protected sub/.git/{config,hooks/pre-commit}
    git submodule -q add --name other ./elsewhere elsewhere
    protected elsewhere/.git/config .gitmodules
}

@test "a planted submodule that names a worktree's git directory does not hide the worktree" {
    git worktree add -q linked
    git config submodule.sub.url ../library
    run -0 cordon run -c 'mkdir sub && echo "gitdir: ../.git/worktrees/linked" >sub/.git'
    protected linked/.git .git/worktrees/linked/gitdir
}

@test "hundreds of worktrees hide none, and too many stop the run" {
    git worktree add -q linked
    silently cordon run -c 'cd .git/worktrees && mkdir $(seq 600)'
    protected linked/.git .git/worktrees/linked/commondir
    silently cordon run git -C linked commit -q --allow-empty -m two
    (cd .git/worktrees && mkdir {601..1500})
    refuses .git/worktrees 'git worktree prune'
    git worktree prune
    writable file
}

@test "a relative core.hooksPath is protected in every work tree" {
    git config core.hooksPath local
    git config --global core.hooksPath global
    git worktree add -q linked
    protected {.,linked}/{local,global}/pre-commit
    cd linked
    run -1 cordon why --allow write=.. write ../local/pre-commit
}

@test "a worktree that was moved by hand keeps its repository protected" {
    git worktree add -q linked
    mv linked moved
    cd moved
    run -1 cordon why --allow write=.. write ../.git/config
}

@test "the scripts that git's configuration runs are protected" {
    git config hook.lint.command 'LANG=C scripts/lint --fix notes'
    git config core.fsmonitor ./watch
    git config include.path ../shared
    git config -f shared filter.a.clean 'python3 -u "my filter" %f | sh -ec "./inner >out"'
    git config --global diff.a.textconv '"$(git rev-parse --show-toplevel)/convert"'
    git config --global alias.a '!uv run tool.py; cat README'
    export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=core.sshCommand GIT_CONFIG_VALUE_0='~/project/ssh'
    protected scripts/lint watch 'my filter' inner convert tool.py ssh
    writable notes out README scripts/other
}

@test "a manager's files are protected only where it is in use" {
    writable .pre-commit-config.yaml lefthook.yml mise.toml
    echo 'ARGS=(hook-impl --config=.pre-commit-config.yaml)' >.git/hooks/pre-commit
    echo 'call_lefthook run "pre-push" "$@"' >.git/hooks/pre-push
    mkdir -p ~/.local/state/mise/trusted-configs
    run ! cordon run --allow write=~/.local/state rmdir ~/.local/state/mise/trusted-configs
    protected .pre-commit-config.yaml lefthook{,-local}.yml mise{,.local}.toml
}

warns() {
    run -0 cordon run -c "$1"
    contains "$output" "$2"
}

@test "a staged gitlink or protected file is reported, in each form of the index" {
    stage='git update-index --add --cacheinfo "100644,$(echo x | git hash-object -w --stdin),.envrc"'
    for form in sha1:2 sha1:3 sha1:4 sha256:2 sha256:4 sha1:split sha256:split sha1:sparse; do
        new_repository "../${form/:/-}" --object-format="${form%:*}"
        cd "../${form/:/-}"
        mkdir far
        touch far/{1..70} .envrc
        git add .
        git commit -qm two
        case ${form#*:} in
        split) git config splitIndex.maxPercentChange 100 && git update-index --split-index ;;
        sparse) git sparse-checkout set --sparse-index nested ;;
        3) git update-index --skip-worktree far/1 ;;
        *) git update-index --index-version "${form#*:}" ;;
        esac
        echo '# by the user' >.envrc
        silently cordon run -c 'echo two >file && git commit -qam three'
        warns 'git clone -q . nested && git add nested 2>/dev/null' 'as a gitlink: ./nested/.git'
        warns "$stage && git commit -qm four" 'change to a protected file staged or committed: ./.envrc'
        silently cordon run git rm -q file
        warns 'git rm -qf --cached .envrc' 'removal of a protected file'
    done
    warns 'echo broken >.git/index' 'an index that cannot be inspected'
}

@test "no symlink can be planted where git writes" {
    git worktree add -q linked
    for mode in "${MODES[@]}"; do
        for prefix in '' busybox; do
            run cordon run "$mode" sh -c 'for name in logs/HEAD COMMIT_EDITMSG worktrees/linked/logs/HEAD; do
                    $0 ln -sf ~/.bashrc .git/$name
                    ln -sf ~/.bashrc link; rm -f .git/$name; $0 ln -P link .git/$name
                    $0 mv -f link .git/$name; $0 ln ~/.bashrc .git/$name
                done
                rm -rf .git/logs/refs; mkdir -p refs/heads; ln -sf ~/.bashrc refs/heads/main
                $0 mv refs .git/logs/refs' "${prefix:-env}"
            contains "$output" 'cordon: denied'
            [ -z "$(find .git -type l)" ]
        done
    done
    git commit -q --allow-empty -m outside
    run ! grep outside ~/.bashrc
    ln -sf ~/.bashrc .git/logs/HEAD
    git commit -q --allow-empty -m outside
    grep outside ~/.bashrc
}

@test "a submodule that is cloned in the sandbox keeps its symlinks" {
    new_repository ../library
    git submodule -q add ../library
    git commit -qm two
    rm -rf .git/modules library
    run -0 cordon run git submodule -q update
    lacks "$output" denied
    run -1 git -C library config core.symlinks
}

@test "a denial or a refusal that comes of a planted git directory names it" {
    git init -q
    mkdir src
    echo text >notes
    cordon run sh -c 'mkdir -p .git/modules/x .git/worktrees/y
        git config -f .git/modules/x/config core.hooksPath "$PWD/src"
        echo "$PWD/lib/.git" >.git/worktrees/y/gitdir; mkdir lib'
    run ! cordon run touch src/a lib/.cordon.ini
    contains "$output" 'found through .git/modules/x/config'
    contains "$output" 'found through .git/worktrees/y/gitdir'
    echo '[[' >notes
    git config -f .git/modules/x/config include.path "$PWD/notes"
    run -125 cordon run true
    contains "$output" "found through $WORKSPACE/.git/modules/x/config"
}
