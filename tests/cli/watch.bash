# Starts a watcher that prints JSON, and answers its questions.
# shellcheck shell=bash
# shellcheck disable=SC2034,SC2154

load scratch

setup() {
    scratch_setup
    need python3
    export NO_COLOR=1
}

teardown() {
    end_job "${WATCHER:-}"
    end_job "${JOB:-}"
    cordon stop 2>/dev/null
    scratch_teardown
}

start_watcher() {
    : >"$SCRATCH/seen"
    ANSWERED=0
    setsid cordon watch --json --wait 15s "$@" >>"$SCRATCH/seen" 3>&- &
    WATCHER=$!
    eventually grep -q watching "$SCRATCH/seen"
}

# Starts a command in the background, for `finish` to wait for.
begin() {
    "$@" >"$SCRATCH/output" 2>&1 </dev/null 3>&- &
    JOB=$!
}

# Usage: finish STATUS
finish() {
    status=0
    wait "$JOB" || status=$?
    output=$(<"$SCRATCH/output")
    [[ $status == "$1" ]] || ! echo "exit $status: $output"
}

questions() { grep '"type":"question"' "$SCRATCH/seen"; }
count_questions() { questions | wc -l; }
has_new_question() { (($(count_questions) > ANSWERED)); }

# Waits for the next question, and sets QUESTION and ID.
next_question() {
    eventually has_new_question || ! cat "$SCRATCH/output" || return
    QUESTION=$(questions | sed -n "$((ANSWERED + 1))p")
    ANSWERED=$((ANSWERED + 1))
    [[ $QUESTION =~ \"id\":\"([0-9a-f]+)\" ]] && ID=${BASH_REMATCH[1]}
}

reply() { next_question && cordon answer "$ID" "$1"; }
