#!/usr/bin/env bats
# The limits on journals, pruning, and freeing their space.

load undo

journalled() { cordon undo --list --json | jq -r '[.runs[].argv[-1]] | join(" ")'; }

@test "a file that is too large to save is named at once, and the undo owns up to it" {
    head -c 100000 /dev/urandom >large
    echo old >small
    run -0 cordon run --limit undo-file=10K -c 'echo new | tee large small >/dev/null; echo after >&2'
    contains "${lines[0]}" "/large, so its change cannot be undone"
    contains "${lines[0]}" undo-file
    [ "${lines[1]}" = after ]
    cordon log --json | jq -e '.undo == "incomplete"'
    run -2 cordon undo
    contains "$output" "./large  (could not be saved)"
    [ "$(cat small)" = old ]
}

@test "deleting such a file needs no copy" {
    head -c 100000 /dev/urandom >large
    before=$(snapshot)
    silently cordon run --limit undo-file=10K rm large
    silently cordon undo
    is_as "$before"
}

@test "pruning takes the bulky before the small, in any workspace, and never the latest run" {
    touch small
    head -c 600000 /dev/urandom | tee bulky "$SIBLING/bulky" >/dev/null
    head -c 2000000 /dev/urandom >huge
    cordon run --limit undo-size=1M rm small
    (cd "$SIBLING" && cordon run --limit undo-size=1M rm bulky)
    cordon run --limit undo-size=1M rm bulky
    [ "$(journalled)" = "small bulky" ]
    [ -z "$(cd "$SIBLING" && journalled)" ]
    pruned=$(last_run)
    cordon run --limit undo-size=1M rm huge
    [ "$(journalled)" = huge ]
    run -1 cordon undo "$pruned"
    contains "$output" pruned
    silently cordon undo
    [ -s huge ]
}

@test "older journals are pruned while a long run is still going" {
    head -c 50M /dev/zero | tee first >second
    head -c 30M /dev/zero >third
    cordon run rm first
    old=$(journal_of "$(last_run)")
    [ -d "$old" ]
    cordon run --limit undo-size=100M -c ": >second; : >third; test ! -e '$old'"
}

@test "--list shows the space in use, and --clear frees it" {
    head -c 3000000 /dev/urandom >large
    cordon run rm large
    (cd "$SIBLING" && cordon run rm file)
    silently cordon undo --list
    contains "${lines[1]}" "2.9 MB"
    contains "${lines[2]}" "of 2.0 GB in all"
    silently cordon undo --clear --workspace "$SIBLING"
    [ "$(journalled)" = large ]
    silently cordon undo --clear
    contains "$output" "Freed 2.9 MB"
    [ -z "$(find ~/.local/state/cordon/undo -type f)" ]
    run -1 cordon undo
}
