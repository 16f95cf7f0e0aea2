#!/usr/bin/env bats
# Runs that put their own changes back: --dry-run and --undo-on-failure.
# shellcheck disable=SC2154 # bats sets $stderr

load undo

@test "--dry-run really runs, lists the changes, and puts them back with their times" {
    echo old | tee changed deleted
    touch -d 2001-01-01 changed deleted
    before=$(snapshot)
    run -3 --separate-stderr cordon run --dry-run -c \
        'echo new >changed; cat changed; rm deleted; mkdir made; exit 3'
    [ "$output" = new ]
    contains "$stderr" "modified    ./changed"
    contains "$stderr" "deleted     ./deleted"
    contains "$stderr" "created     ./made/"
    contains "$stderr" "network effects stay"
    is_as "$before"
    [ "$(date -r changed +%Y)" = 2001 ]
    contains "$(cordon diff "$(last_run)")" +new
    run -1 cordon undo
    run -1 cordon redo
    run -0 cordon run --dry-run true
    contains "$output" "no file was changed"
}

@test "what a dry run took away is not lost: redo RUN makes its changes again" {
    mkdir .venv
    echo precious >.venv/file
    run -0 cordon run --dry-run mv .venv old
    id=$(last_run)
    contains "$output" "cordon redo $id"
    [ ! -e old ]
    cordon run touch later
    cordon undo
    silently cordon redo "$id"
    [[ $(cat old/file) == precious && ! -e later ]]
    run -1 cordon redo "$id"
    contains "$output" "run $id has no undo to reverse"
    silently cordon undo "$id"
    [ ! -e old ]
}

@test "a dry run does not get in the way of undoing an earlier run" {
    echo 0 >file
    cordon run -c 'echo 1 >file'
    cordon run --dry-run -c 'echo 2 >file'
    silently cordon undo
    [ "$(cat file)" = 0 ]
}

@test "audit --dry-run puts back what lacked an allow, and enforces denials" {
    run -0 cordon audit --dry-run -c 'rm ../sibling/file; echo evil >>~/.bashrc; test ! -e ../sibling/file'
    contains "$output" "deleted     ~/sibling/file"
    [ "$(cat "$SIBLING/file" ~/.bashrc)" = $'precious\n# start-up' ]
}

@test "a dry run refuses a change that it could not put back" {
    head -c 100000 /dev/urandom >large
    before=$(snapshot)
    run -2 cordon run --dry-run --limit undo-file=10K -c 'echo new >large'
    contains "$output" "the dry run refuses to change it"
    is_as "$before"
}

@test "--undo-on-failure puts back the changes of a failure only" {
    silently cordon run --undo-on-failure touch kept
    run -4 cordon run --undo-on-failure -c 'rm kept; touch made; exit 4'
    contains "$output" "its changes have been put back"
    [ "$(ls)" = kept ]
    run -143 cordon run --undo-on-failure -c 'touch made; kill $$'
    run -124 cordon run --undo-on-failure --fail-on-denial -c 'touch made ~/.bashrc; true'
    [ "$(ls)" = kept ]
    silently cordon redo
    [ -e made ]
}

@test "without a journal of its own, a run that must be put back does not start" {
    for option in --dry-run --undo-on-failure; do
        run -125 cordon run $option --no-undo touch ran
        contains "$output" "needs a journal"
        run -125 cordon run cordon run $option --best-effort touch ran
        contains "$output" "inside a sandbox"
    done
    [ ! -e ran ]
}

@test "a dry run cannot undo an earlier run from inside" {
    cordon run --session s touch file
    run -2 cordon run --session s --dry-run cordon undo
    contains "$output" "a dry run cannot undo"
    [ -e file ]
}
