#!/usr/bin/env bats
# `cordon watch` on a terminal, answered by keys.
# shellcheck disable=SC2088

load watch

screen() { tmux -f /dev/null -S "$SCRATCH/tmux" "$@"; }
on_screen() { screen capture-pane -p -J | grep -qE "$1"; }
shows() { eventually on_screen "$1" || ! screen capture-pane -p; }

open_watcher() {
    need tmux
    screen new-session -d -x 120 -y 80 'PS1="outer> " bash --norc --noprofile' 3>&-
    shows 'outer>'
    screen send-keys "cordon watch --ask $*" Enter
    shows '^Watching'
}

teardown() {
    screen kill-server 2>/dev/null
    end_job "${JOB:-}"
    scratch_teardown
}

@test "one key answers, but none that was typed ahead or pasted" {
    open_watcher
    screen send-keys a
    begin cordon run -c 'touch ~/first; touch ~/second; touch ~/third'
    shows '^Allow write ~/first\?  \[o\]nce  \[s\]ession  \[a\]lways  \[n\]o'
    screen send-keys -l 'a pasted sentence'
    sleep 0.1
    [[ ! -e ~/first ]]
    screen send-keys o
    eventually test -e ~/first
    screen send-keys o
    shows '^Allow write ~/second'
    screen send-keys n
    shows '^Allow write ~/third'
    screen send-keys a
    finish 0
    [[ ! -e ~/second && -e ~/third ]]
    shows 'exit 0 .*touch ~/first.* 1 denial'
    screen send-keys C-c
    shows '^(\^C)?outer> *$'
    screen send-keys 'stty -a | grep -o " icanon"' Enter
    shows '^ icanon'
}

@test "after an unanswered question nothing waits, until a key is pressed" {
    open_watcher --wait 1s
    run -1 cordon run -- touch ~/a
    shows 'press any key'
    run -1 cordon run -- touch ~/a
    lacks "$output" waiting
    screen send-keys Space
    eventually eval '! cordon status | grep -q away'
    begin cordon run -- touch ~/b
    shows 'waits to write ~/b'
    screen send-keys C-z
    finish 1
    shows Stopped
}

@test "a key typed while output is stopped answers nothing, and a long name cannot hide its start" {
    open_watcher
    begin cordon run -- touch "$HOME/hidden$(printf '%200s' 'Allow read README')"
    shows 'waits to'
    screen send-keys C-s
    sleep 0.5
    on_screen 'Allow write' || screen send-keys o
    screen send-keys C-q
    shows 'characters long, and starts: write ~/hidden'
    screen send-keys n
    finish 1
}

@test "a key that was meant for a withdrawn question does not answer the next" {
    open_watcher
    begin cordon run -c 'touch ~/harmless & until [ -e swap ]; do sleep 0.05; done; kill -9 $!; touch ~/other'
    shows '^Allow write ~/harmless'
    touch swap
    shows 'waits to write ~/other'
    sleep 0.5
    screen send-keys o
    shows '^Allow write ~/other'
    screen send-keys n
    finish 1
    [[ ! -e ~/other ]]
}
