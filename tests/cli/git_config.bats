#!/usr/bin/env bats
# Git's configuration is judged by what changes, and a rewrite that changes nothing is no denial.
# shellcheck disable=SC2016,SC2154 # scripts expand in the sandbox; bats sets $stderr

load scratch

setup() {
    scratch_setup
    git init -q --bare ../remote
    git init -q
    git commit -q --allow-empty -m one
    git remote add origin ../remote
}

# The command is denied, with the key named and the file untouched, and works outside.
refused() {
    local key=$1 before mode
    shift
    before=$(<.git/config)
    for mode in "${MODES[@]}"; do
        run ! cordon run "$mode" git "$@"
        contains "$output" "$key"
        lacks "$output" --allow
        [[ $(<.git/config) == "$before" && ! -e .git/config.lock ]]
    done
    git "$@"
    [[ $(<.git/config) != "$before" ]]
    echo "$before" >.git/config
}

@test "everyday changes to the configuration work, with no message" {
    local mode
    for mode in "${MODES[@]}"; do
        silently cordon run "$mode" --allow write=../remote sh -ec 'git switch -qc "feat$0"
            git push -qu origin "feat$0"; git switch -qc "x$0" "origin/feat$0" >/dev/null
            git branch -m "y$0"; git config user.name "Name$0"
            git remote add "up$0" https://example.com/a.git; git remote add gone git@example.com:a/b
            git remote set-url gone ssh://git@example.com:2222/a; git remote remove gone' "$mode"
        [[ $(git config "branch.feat$mode.remote") == origin ]]
        [[ $(git config "branch.y$mode.merge") == "refs/heads/feat$mode" ]]
        [[ $(git config --local user.name) == "Name$mode" ]]
        git remote get-url "up$mode"
    done
    silently cordon run git remote add sibling ../remote
    silently cordon run git sparse-checkout set src
    [[ $(git config core.sparseCheckout) == true ]]
}

@test "a key that can run a program, or is not known, is denied by name" {
    refused core.hookspath config core.hooksPath h
    refused alias.x config alias.x '!touch x'
    refused include.path config include.path ../other
    refused some.thing.unknown config some.thing.unknown 1
    refused submodule.a.update config submodule.a.update '!touch x'
    git config core.pager cat
    refused core.pager config --unset core.pager
}

@test "a remote that could run a program is denied" {
    refused remote.a.url remote add a 'ext::sh -c touch% x'
    refused remote.a.url config remote.a.url ssh://-oProxyCommand=x/a
    refused remote.a.url remote add a ./planted
    refused remote.a.url remote add a /tmp/planted
    refused branch.main.remote config branch.main.remote planted
    refused remote.origin.url config --remove-section remote.origin
}

@test "no name or ref in the configuration can become an option of git" {
    refused remote.--upload-pack=x.url config -- remote.--upload-pack=x.url https://example.com/a
    refused remote.--upload-pack=x.promisor config -- remote.--upload-pack=x.promisor true
    refused branch.main.merge config -- branch.main.merge --upload-pack=x
}

@test "a remote cannot be left without a URL, or be made to fetch unasked" {
    refused remote.planted.prune config remote.planted.prune true
    refused remote.origin.promisor config remote.origin.promisor true
    refused remote.origin.partialclonefilter config remote.origin.partialclonefilter blob:none
    git remote add second https://example.com/a
    refused remote.second.url config --unset remote.second.url
    refused core.repositoryformatversion config --unset core.repositoryformatversion
}

@test "a remote's path must mean the same wherever git runs" {
    git init -q --bare ../other
    refused remote.origin.url remote set-url origin ../other
    refused remote.origin.url remote set-url origin /proc/self/cwd/../other
    git remote add second ../remote
    silently cordon run git remote rename second first
    silently cordon run git remote set-url first "${PWD%/*}/other"
    git push -q first HEAD
}

@test "a remote is judged by the path that git makes of it" {
    refused remote.a.url config remote.a.url "file:///usr/@[x]$PWD/planted"
    refused remote.a.url config remote.a.url '/usr/@[x]'
    refused "remote.$PWD/planted.url" config "remote.$PWD/planted.url" https://example.com/a
    git config "remote.$PWD/planted.url" https://example.com/a
    refused remote.pushdefault config remote.pushDefault "$PWD/planted"
}

@test "a submodule cannot be hidden from the next run" {
    git init -q sub
    git -C sub commit -q --allow-empty -m one
    git submodule -q add https://example.com/a sub
    refused submodule.sub.url config --remove-section submodule.sub
    refused submodule.sub.url config --rename-section submodule.sub submodule.other
    refused submodule.sub.url config submodule.sub.url "https://example.com/$(printf %05000d 0)"
    silently cordon run git config submodule.sub.url https://example.com/b
    run ! cordon run touch sub/.git/hooks/pre-commit
    [[ ! -e sub/.git/hooks/pre-commit ]]
}

@test "the user's own denial of the file has no exception" {
    run ! cordon run --deny write=./.git/config git config user.name Other
    contains "$output" 'command line'
    run -1 git config --local user.name
}

@test "only the bytes that were checked are written, though the lock file changes meanwhile" {
    cat >../race.py <<'END'
import os, threading
old = open(".git/config", "rb").read()
def flip(fd, good, bad, done):
    while not done:
        os.pwrite(fd, bad, 0); os.pwrite(fd, good, 0)
for turn in range(150):
    good, bad = (old + b"[%s]\n%s = %d\n" % (*pair, turn) for pair in ((b"user", b"email"), (b"core", b"pager")))
    fd, done = os.open(".git/config.lock", os.O_WRONLY | os.O_CREAT | os.O_EXCL), []
    os.write(fd, good)
    thread = threading.Thread(target=flip, args=(fd, good, bad, done)); thread.start()
    try: os.rename(".git/config.lock", ".git/config")
    except OSError: pass
    done.append(1); thread.join(); os.close(fd)
    assert b"pager" not in open(".git/config", "rb").read()
END
    cordon run --messages none python3 ../race.py
    git config --local user.email
}

@test "what git makes of a committed configuration has no key but harmless ones" {
    cat >../generate.py <<'END'
import os, random, subprocess
pieces = ["[user]", "[core]", '[branch "a]\\"b"]', "[USER.x]", "name = a", "pager = b", "\n", "\n", "\n",
          "\r\n", "\r", "\\\n", '"', ";", "#", " ", "\t", "merge=c", "\\", "]", "filemode"]
old, committed = open(".git/config").read(), 0
listed = lambda: subprocess.check_output("git config --local -lz --name-only".split()).split(b"\0")
before, generator = set(listed()), random.Random(1)
for _ in range(400):
    with open(".git/config.lock", "x", newline="") as file:
        file.write(old + "".join(generator.choices(pieces, k=generator.randrange(2, 7))))
    try: os.rename(".git/config.lock", ".git/config")
    except PermissionError: continue
    added = set(listed()) - before
    committed += bool(added)
    assert added <= {b"user.name", b"core.filemode", b'branch.a]"b.merge'}, open(".git/config").read()
assert committed
END
    cordon run --messages none python3 ../generate.py
}

@test "a program cannot put the supervisor's own questions" {
    run -0 cordon run python3 -c 'import ctypes
libc = ctypes.CDLL(None)
print(libc.ioctl(-1, 0xc0d002, b"policy") >= 0, libc.ioctl(-1, 0xc0d002, b"!config 1 0 x") >= 0)'
    [[ $output == 'True False' ]]
}

@test "a copy, a rename or a chmod that changes nothing is no denial" {
    local mode inode
    echo '#!/bin/sh' >.git/hooks/pre-commit
    cp .git/hooks/pre-commit same
    inode=$(stat -c '%i %y' .git/hooks/pre-commit)
    for mode in "${MODES[@]}"; do
        silently cordon run "$mode" sh -ec 'cp same .git/hooks/pre-commit; chmod 644 .git/hooks/pre-commit
            cp same new; mv new .git/hooks/pre-commit; [ ! -e new ]'
        run -1 cordon run "$mode" -c 'echo other >new; cp new .git/hooks/pre-commit ||
            mv new .git/hooks/pre-commit || chmod 755 .git/hooks/pre-commit'
        contains "$output" 'denied write ./.git/hooks/pre-commit'
    done
    [[ $(stat -c '%i %y' .git/hooks/pre-commit) == "$inode" && ! -x .git/hooks/pre-commit ]]
}

@test "a hook manager may reinstall the same hooks, and other bytes never reach them" {
    mkdir -p .husky/_ && echo same >.husky/_/h && git config core.hooksPath .husky/_
    export npm_lifecycle_event=prepare
    silently cordon run git config core.hooksPath .husky/_
    silently cordon run python3 -c 'import os; os.unlink(".husky/_/h"); print("same", file=open(".husky/_/h", "w"))'
    run -0 cordon run -c 'echo other >.husky/_/h; cat .husky/_/h >seen'
    contains "$output" 'denied write ./.husky/_/h'
    contains "$output" 'the file is as it was'
    run -0 cordon run rm .husky/_/h
    contains "$output" 'denied delete ./.husky/_/h'
    [[ $(<seen) == same && $(<.husky/_/h) == same ]]
    unset npm_lifecycle_event
    run -2 cordon run -c 'echo same >.husky/_/h'
}

@test "git init in an existing repository changes nothing" {
    local mode before
    before=$(stat -c %a .git/config && cat .git/config)
    for mode in "${MODES[@]}"; do
        silently cordon run "$mode" git init -q
        run -1 cordon run "$mode" chmod o+w .git/config
        run -1 cordon run "$mode" --deny write=./.git/config chmod u+x .git/config
        run -1 cordon run "$mode" --deny write=./.git chmod u+x .git/config
        run -1 cordon run "$mode" --preset readonly chmod u+x .git/config
        [[ $(stat -c %a .git/config && cat .git/config) == "$before" ]]
    done
    chmod o+w,u+x .git/config
}

@test "a signing key and a branch's description can be set, but not the program that signs" {
    GIT_EDITOR='echo about >' silently cordon run sh -ec 'git branch --edit-description
        git config gpg.format ssh; git config user.signingKey key.pub'
    [[ $(git config branch.main.description) == about && $(git config gpg.format) == ssh ]]
    [[ $(git config user.signingKey) == key.pub ]]
    refused gpg.ssh.program config gpg.ssh.program ./planted
    refused gpg.ssh.allowedsignersfile config gpg.ssh.allowedSignersFile planted
}

@test "a hook that is opened without truncation keeps its bytes, and only a change is reported" {
    local mode write='import os, sys
os.write(os.open(".git/hooks/pre-commit", os.O_WRONLY | os.O_CREAT), sys.argv[1].encode())'
    echo same >.git/hooks/pre-commit
    for mode in "${MODES[@]}"; do
        silently env npm_lifecycle_event=prepare cordon run "$mode" python3 -c "$write" sa
        run -0 env npm_lifecycle_event=prepare cordon run "$mode" python3 -c "$write" ca
        contains "$output" 'denied write ./.git/hooks/pre-commit'
        [[ $(<.git/hooks/pre-commit) == same ]]
    done
    python3 -c "$write" ca
    [[ $(<.git/hooks/pre-commit) == came ]]
}

@test "a remote that must stay keeps its branches and upstreams" {
    git update-ref refs/remotes/origin/main HEAD
    git branch -q -u origin/main
    local before command
    before=$(git config --local --list && git show-ref)
    for command in 'remove origin' 'rm origin' 'rename origin x'; do
        # shellcheck disable=SC2086
        run ! cordon run git remote $command
        contains "$output" 'remove remote.origin.url'
        [[ $(git config --local --list && git show-ref) == "$before" ]]
    done
}

@test "a submodule is checked out again after deinit, but only at its own path" {
    git init -q "$SIBLING/lib"
    git -C "$SIBLING/lib" commit -q --allow-empty -m first
    git -c protocol.file.allow=always submodule add -q "$SIBLING/lib" vendor/lib
    git commit -qm lib
    git submodule deinit -q vendor/lib
    local config=.git/modules/vendor/lib/config
    run ! cordon run git config -f "$config" core.worktree ../../../../..
    contains "$output" 'set core.worktree'
    silently cordon run --allow "read=$SIBLING" git submodule -q update --init
    [[ $(git config -f "$config" core.worktree) == ../../../../vendor/lib ]]
}
