# Shared by the tests of undo, redo and diff.
# shellcheck shell=bash

load scratch

# Prints all that undo must restore of a tree, but times.
snapshot() {
    (
        cd "${1:-$WORKSPACE}" || exit
        find . -printf '%y %m %p -> %l\n' | LC_ALL=C sort
        find . -type f -print0 | LC_ALL=C sort -z | xargs -0r cksum
    )
}

is_as() { diff <(echo "$1") <(snapshot "${2:-}"); }

last_run() { cordon log --json | jq -rs '.[-1].run'; }

journal_of() { echo "$HOME"/.local/state/cordon/undo/*/*-"$1"; }

# A repository with thirty sources and an ignored secret.
make_project() {
    local i
    mkdir -p src/deep
    for i in {1..30}; do echo "source $i" >"src/$i.c"; done
    echo deep >src/deep/file
    echo 'TOKEN=dummy' >.env
    echo .env >.gitignore
    git init -q
    git add .
    git commit -qm first
}

# Runs a shell command with a terminal as its standard streams.
on_terminal() { script -qec "$1" /dev/null </dev/null; }
