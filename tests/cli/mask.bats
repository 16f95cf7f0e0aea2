#!/usr/bin/env bats
# Masked files: what a command reads, and that it can neither reach nor change the real bytes.
# shellcheck disable=SC2016,SC2154 # scripts are for the inner shell, and bats sets $stderr

load scratch

SECRET=dummy-4fQ9zK2m

setup() {
    scratch_setup
    mkdir app
    printf 'PORT=3000\nAPI_KEY=%s\nDATABASE_URL="postgres://me:%s@db/app"\n' "$SECRET" "$SECRET" |
        tee .env app/.env >"$SCRATCH/original"
}

masked() { cordon run --preset dotenv-masked "$@"; }
is_intact() { cmp "${1:-.env}" "$SCRATCH/original"; }

is_masked_copy() {
    contains "$1" $'PORT=3000\nAPI_KEY='
    contains "$1" '@db/app"'
    lacks "$1" "$SECRET"
}

@test "a masked file reads with stand-ins, in silence, and the read is logged" {
    cp .env .env.example
    silently masked --fail-on-denial --log "$SCRATCH/log" cat .env
    is_masked_copy "$output"
    [[ $((${#output} + 1)) -eq $(wc -c <.env) ]]
    grep '"masked":true' "$SCRATCH/log" | grep '"verdict":"allow"' | grep -qF "$WORKSPACE/.env"
    run -1 grep -rF "$SECRET" "$SCRATCH/log" ~/.local/state
    run -0 cordon learn --preset dotenv-masked last
    contains "$output" 'needs no new rule'
    run -0 cordon log last
    contains "$output" 'masked read ./.env'
    run -2 masked -c 'echo A=1 >>.env'
    run cordon learn --preset dotenv-masked
    contains "$output" 'mask = **/.env'
    lacks "$output" 'allow = '
    cordon run --trace cat .env
    run -0 cordon check --preset dotenv-masked --against last
    silently masked -c 'cmp .env app/.env && set -a && . ./.env && echo "$PORT ${#API_KEY}" && cat .env.example'
    contains "$output" "3000 ${#SECRET}"
    contains "$output" "$SECRET"
}

@test "every way of reading gives the copy, in an audit too" {
    ln -s .env alias
    local script='for how in libc direct forged; do for what in read read-openat2 read-reopen; do
        for file in .env alias; do "$0" $how $what $file; done; done; done' command
    run -0 sh -c "$script" "$HELPERS/act"
    [[ $(grep -c "^API_KEY=$SECRET" <<<"$output") -eq 18 ]]
    for command in run audit 'run --no-preload'; do
        # shellcheck disable=SC2086
        run -0 cordon $command --mask .env -- sh -c "$script" "$HELPERS/act"
        [[ $(grep -c '^API_KEY=' <<<"$output") -eq 18 ]]
        is_masked_copy "$output"
    done
}

@test "cp and install copy it, with stand-ins, and an editor's backup is masked too" {
    cp .env .env~
    silently masked -c 'cp .env one && install .env two && cp -a app three && cat .env~ >four'
    for copy in one two three/.env four; do is_masked_copy "$(<"$copy")"; done
}

@test "a descriptor from before the user saved the file does not give the old one away" {
    mkfifo "$SCRATCH/saved"
    { eventually test -e opened && sed -i s/3000/3001/ .env && echo >"$SCRATCH/saved"; } 3>&- &
    run -1 masked -- python3 -c 'import os, sys
fd = os.open(".env", os.O_PATH); open("opened", "w"); open(sys.argv[1]).read()
print(open(f"/proc/self/fd/{fd}").read())' "$SCRATCH/saved"
    contains "$output" PermissionError
    lacks "$output" "$SECRET"
}

@test "outside the writable trees, the floor does not give the file away" {
    cp .env "$SIBLING/settings"
    run -1 cordon run --mask "$SIBLING/settings" -- sh -c 'cat "$1"; "$0" forged read "$1"' \
        "$HELPERS/act" "$SIBLING/settings"
    is_masked_copy "$output"
    contains "$output" EACCES
}

@test "it cannot be changed, replaced, linked, moved or run" {
    local attempts='for how in libc direct forged; do
        for what in read-write append append-reopen create empty-read-only truncate chmod unlink exec; do
            "$0" $how $what .env && echo "did $what"; done
        for what in link rename; do "$0" $how $what .env plain && echo "did $what"; done
        for what in rename exchange; do "$0" $how $what same .env && echo "did $what"; done
        "$0" $how rename app moved && echo "did move"; done; exit 0' command
    chmod +x .env
    cp .env same # replacing a protected file with its equal succeeds, which would test a guess
    for command in run audit; do
        run -0 cordon "$command" --messages none --mask .env --mask app/.env -- sh -c "$attempts" "$HELPERS/act"
        lacks "$output" 'did '
        lacks "$output" "$SECRET"
        is_intact && is_intact app/.env
    done
    run -0 sh -c "$attempts" "$HELPERS/act"
    contains "$output" 'did truncate'
    contains "$output" 'did move'
}

@test "the copy cannot be written, and a denied write says why" {
    run -0 masked -c 'exec 3<.env; echo x >/proc/self/fd/3; echo A=1 >>.env; cat <&3'
    is_masked_copy "$output"
    contains "$output" 'denied write ./.env'
    contains "$output" 'stand-ins would'
    lacks "$output" --allow
    is_intact
}

@test "a mask opens nothing that is denied, and no answer lifts one" {
    run -1 masked --deny read=./app cat app/.env
    lacks "$output" PORT
    lacks "$output" 'allow:'
    printf '[read]\nmask = ~/.ssh/id_ed25519\n' >.cordon.ini
    run -1 cordon run cat ~/.ssh/id_ed25519
    run -1 masked --ask read=./.env --ask-command true cat .env
    lacks "$output" PORT
    run -0 masked --allow read=./.env cat .env
    contains "$output" "$SECRET"
}

@test "diff and undo show a command nothing of a file that an earlier run changed" {
    cordon run -c 'echo MORE=1 >>.env'
    run -0 cordon diff
    contains "$output" "$SECRET"
    run cordon audit --preset dotenv-masked -c 'cordon diff --since 1; cordon diff; cordon undo --yes; grep -r API_KEY ~/.local/state'
    lacks "$output" "$SECRET"
    grep -q MORE .env
}

@test "a new file can be made and added to, but not read back unmasked" {
    mv .env .env.example
    silently masked -c 'cp .env.example .env && chmod 600 .env && echo A=1 >>.env &&
        cp .env.example draft && mv draft .env.local && cat .env .env.local'
    is_masked_copy "$output"
    contains "$output" A=1
    is_intact .env.local
    run -2 masked -c 'echo B=2 >>.env'
    run -1 masked -- python3 -c 'import os; os.read(os.open(".env.test", os.O_RDWR | os.O_CREAT), 1)'
    contains "$output" 'Bad file descriptor'
}

@test "a masked file can be watched, and a virtual environment can have its name" {
    rm .env
    silently masked -- "$HELPERS/act" libc watch app/.env
    silently masked -c 'python3 -m venv --without-pip .env && .env/bin/python -c "import sys" && ls .env'
    contains "$output" pyvenv.cfg
}

@test "what cannot be masked is denied, with the cause" {
    truncate -s 100G .env
    mkfifo .env.pipe
    run -1 masked cat .env .env.pipe
    contains "$output" 'larger than 256 KiB'
    contains "$output" "cannot mask $WORKSPACE/.env.pipe"
    run -1 "$HELPERS/outer" listener cordon run --best-effort --preset dotenv-masked cat app/.env
    contains "$output" 'masked files are denied'
    lacks "$output" "$SECRET"
}

@test "why and check explain a mask" {
    run -0 cordon why --mask .env read .env
    contains "$output" 'masked read ./.env'
    run -1 cordon why --mask .env write .env
    contains "$output" 'stand-ins would'
    run -0 cordon check --preset dotenv-masked
    contains "$output" 'mask = **/.env '
    printf '[write]\nmask = ./.env\n' >.cordon.ini
    run -2 cordon check
    contains "$output" "'mask'"
}

@test "git sees a tracked file as unchanged, and records no stand-ins" {
    touch -d yesterday .env app/.env
    git init -q && git add -A && git commit -qm one
    echo PORT=1 >.env.development
    silently masked -c 'git add -A && git commit -qam two && git status --short'
    [[ -z $output ]]
    touch .env
    run -128 masked git commit -am three
    contains "$output" "git may not stage $WORKSPACE/.env"
    run ! masked git stash
    git diff --quiet HEAD && is_intact && [[ -z $(git stash list) ]]
    touch -d '2 days ago' .env && echo PORT=2 >.env.development
    silently masked -c 'git update-index --assume-unchanged .env && git commit -qam three && git status --short'
    [[ -z $output ]]
    git show HEAD:.env | cmp - "$SCRATCH/original"
}

@test "from inside, a mask does not pass for a denial" {
    run -0 cordon run --mask .env -- cordon run --mask .env cat .env
    is_masked_copy "$output"
    run -125 cordon run --mask .env -- cordon run --deny read=./.env cat .env
    contains "$output" 'cannot add'
}

@test "a run in a container says that masked files are denied" {
    [ -e "$BUILD/lib/cordon/cordon-guest" ] || skip 'this build has no guest to put in a container'
    CORDON_ENGINE=/bin/false run -125 cordon run --container image --mask .env true
    contains "$output" 'masked files are denied'
}

@test "a name that is also injected has the same stand-in in the file as in the environment" {
    local token=dummy-0123456789abcdefghij
    echo "ACME=$token" >.env
    ACME=$token run -0 --separate-stderr masked --secret ACME=acme.test -c 'cat .env; echo "ACME=$ACME"'
    [[ ${lines[0]} == "${lines[1]}" && ${#lines[0]} -eq $((5 + ${#token})) ]]
    lacks "$output" "$token"
}
