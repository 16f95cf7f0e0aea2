#!/usr/bin/env bats
# What becomes of a run when one of Cordon's own processes is killed.
# shellcheck disable=SC2016 # the sandbox expands the commands

load scratch

# Sets $child to the first child of a process.
first_child() {
    read -r child _ <"/proc/$1/task/$1/children" || [[ -n $child ]]
}

@test "killing the supervisor before the program is executed ends the run, and says why" {
    need strace
    [[ -e /proc/$$/task/$$/children ]] || skip "this kernel does not list children"
    # Each prctl is delayed, so that the new process has not yet tied its life to the supervisor's.
    # Under --trace its execve then waits for the supervisor.
    strace -f -o /dev/null -e trace=prctl -e inject=prctl:delay_enter=200000 \
        "$BUILD/bin/cordon" run --trace -- touch ran 2>"$SCRATCH/errors" 3>&- &
    local tracer=$! child launcher supervisor
    eventually pgrep -P "$tracer" -x cordon
    launcher=$(pgrep -P "$tracer" -x cordon)
    eventually first_child "$launcher"
    supervisor=$child
    eventually first_child "$supervisor"
    kill -KILL "$supervisor"
    eventually has_ended "$launcher" || { kill -KILL "$child" "$launcher" && false; }
    eventually has_ended "$child"
    contains "$(<"$SCRATCH/errors")" "the supervisor died"
    [[ ! -e ran ]]
}

@test "killing the reporter ends the run, and says why" {
    cordon run -c 'touch ~/denied; echo $PPID $$ >pids; exec sleep 300' 2>"$SCRATCH/errors" 3>&- &
    local launcher=$! supervisor program reporter
    eventually test -s pids
    read -r supervisor program <pids
    reporter=$(pgrep -P "$launcher" | grep -vx "$supervisor")
    kill -KILL "$reporter"
    eventually has_ended "$launcher"
    has_ended "$program"
    contains "$(<"$SCRATCH/errors")" "the reporter died"
}

@test "a stopped launcher delays no denial, and a killed one leaves a complete log" {
    mkfifo go
    cordon run -c 'touch ~/first; echo >ready; read -r _ <go; touch ~/second; echo >done; sleep 300' \
        2>"$SCRATCH/errors" 3>&- &
    local launcher=$!
    eventually test -s ready
    kill -STOP "$launcher"
    echo >go
    eventually test -s "done"
    contains "$(<"$SCRATCH/errors")" "denied write ~/second"
    kill -KILL "$launcher"
    eventually grep -rq '"type":"end"' "$HOME/.local/state/cordon"
}

is_stopped() { grep -q '^State:.T' "/proc/$1/status"; }

@test "a program that is continued before the launcher has stopped does not leave it stopped" {
    mkfifo go
    cordon run -c 'touch ~/denied; echo $PPID $$ >pids; read -r _ <go; kill -STOP $$; exit 7' \
        2>/dev/null 3>&- &
    local launcher=$! supervisor program reporter status=0
    eventually test -s pids
    read -r supervisor program <pids
    reporter=$(pgrep -P "$launcher" | grep -vx "$supervisor")
    # The news of the stop is held up until the program has gone.
    kill -STOP "$reporter"
    echo >go
    eventually is_stopped "$program"
    sleep 0.2 # for the supervisor to see it; if it does not, the test only proves less
    kill -CONT "$program"
    eventually has_ended "$program"
    sleep 0.2
    kill -CONT "$reporter"
    eventually has_ended "$launcher" || { kill -KILL "$launcher" && false; }
    wait "$launcher" || status=$?
    ((status == 7))
}
