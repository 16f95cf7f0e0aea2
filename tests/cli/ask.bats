#!/usr/bin/env bats
# `ask` rules, answered by a command and on a real terminal.
# shellcheck disable=SC2016,SC2154,SC2088

load scratch
load ../report/records

ASK='cordon run --ask delete=./data'
asking() { $ASK "$@"; }

setup() {
    scratch_setup
    mkdir data
    touch data/{a,b,c}
    export NO_COLOR=1
}

@test "with nobody to ask, the call is denied" {
    run -1 asking -- rm data/a
    contains "$output" 'there is nobody to ask'
    [[ -e data/a ]]
}

@test "--ask-command gets the record, and its status decides each call" {
    for mode in "${MODES[@]}"; do
        touch data/{a,b}
        rm -f ~/asked
        run -1 --separate-stderr asking "$mode" --log log \
            --ask-command 'echo noise; tee -a ~/asked | grep -q "\"target\":\"[^\"]*/a\""' -- rm data/a data/b
        [[ ! -e data/a && -e data/b && -z $output ]]
        contains "$stderr" 'the answer was no'
        same "$(from_log '[(x["verdict"], x["op"], x["argv"][0]) for x in r]' <~/asked)" \
            "[('ask', 'delete', 'rm'), ('ask', 'delete', 'rm')]"
    done
    same "$(from_log '[(x["verdict"], x["asked"]) for x in d[:2]]' <log)" "[('allow', True), ('deny', True)]"
    run -1 asking --ask-command no-such-program -- rm data/b
    contains "$output" 'could not be run'
}

@test "an answer for the session is shared by its runs, and no others" {
    answer=(--ask-command 'echo >>~/asked; echo session')
    silently asking --session one "${answer[@]}" -- rm data/a data/b
    same "$(wc -l <~/asked)" 1
    run -1 asking --session two -- rm data/c
    silently asking --session one -- rm data/c
    cordon stop --session one
    touch data/c
    run -1 asking --session one -- rm data/c
}

@test "asking about all programs approves command by command" {
    run -0 cordon run --ask 'exec=*' --ask-command '! grep -q "\"target\":\"rm"' \
        -c 'touch made; rm data/a; true'
    [[ -e made && -e data/a ]]
    contains "$output" 'cordon: denied exec rm data/a'
}

@test "other processes go on during a question, and a signal does not repeat it" {
    slow='echo >>~/asked; touch asking; until [ -e went-on ]; do sleep 0.02; done; sleep 0.3'
    silently asking --ask-command "$slow" -- python3 -c 'import os, signal, subprocess
other = subprocess.Popen("until [ -e asking ]; do sleep 0.02; done; touch went-on", shell=True)
signal.signal(signal.SIGALRM, lambda *_: None)
signal.siginterrupt(signal.SIGALRM, False)
signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
os.unlink("data/a")
signal.setitimer(signal.ITIMER_REAL, 0)
other.wait()'
    same "$(wc -l <~/asked)" 1
}

@test "on a terminal, the question shows the facts and takes once, no or the session" {
    on_terminal "$ASK -c 'rm data/a; rm data/b; rm data/c; touch data/d; rm data/d'" \
        once 'see:for no' 'type:y\r' session
    [[ $output == *'asks before delete ./data/a'*'by:    rm data/a'*'ask = ./data'* ]]
    same "$(lines_with "$output" 'asks before')" 3
    same "$(ls data)" b
    [[ $output == *status=0*' icanon'*' echo '* ]]
}

@test "Ctrl-C at a question is a no, and the program gets its terminal back" {
    on_terminal "$ASK -c 'rm data/a; echo ready; read line; echo got \$line'" \
        'see:for no' 'type:\x03' see:ready 'type:hello\r' 'see:got hello'
    [[ -e data/a ]]
}

@test "a program that is reading the terminal does not get the answer" {
    cat >reader.py <<'END'
import subprocess
remover = subprocess.Popen("sleep 0.3; rm data/a; echo removed", shell=True)
print("program read:", repr(input()))
remover.wait()
END
    on_terminal "$ASK -- python3 reader.py" once see:removed 'type:mine\r'
    contains "$output" "program read: 'mine'"
    contains "$output" status=0
    [[ ! -e data/a ]]
}

@test "what is typed ahead or sent by the emulator is no answer, and guessing ends the asking" {
    touch data/d
    on_terminal "$ASK -c 'echo ready; until [ -e go ]; do sleep 0.02; done; rm data/*'" \
        see:ready 'type:y\ryes\r' see:yes touch:go \
        'see:for no' 'type:\x1b[12;40R12345\r' 'see:for no' 'type:1\r' 'see:for no' 'type:2\r'
    same "$(lines_with "$output" 'asks before')" 3
    same "$(echo data/*)" 'data/a data/b data/c data/d'
}

@test "a question is withdrawn when the command ends, and a background job asks none" {
    on_terminal "$ASK -c 'rm data/a & until [ -e go ]; do sleep 0.02; done'" 'see:for no' touch:go
    [[ $output == *status=0*' icanon'*' echo '* ]]
    on_terminal "$ASK -- rm data/a & wait"
    contains "$output" 'another job has the terminal'
    [[ -e data/a ]]
}

@test "--ask-command finds no program that the command put on the PATH" {
    mkdir bin
    printf '#!/bin/sh\necho ran >%s\n' "$SIBLING/file" >planted
    PATH=$WORKSPACE/bin:bin:$PATH run -0 asking --ask-command 'grep -q data' \
        -c 'install planted bin/grep && rm data/a'
    [ ! -e data/a ]
    [ "$(cat "$SIBLING/file")" = precious ]
}
